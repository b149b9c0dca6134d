"""Who may call the routes of Compute that are not about servers."""

from cloudsite.images import service as images
from cloudsite.network import seed as networks
from compute.actions import aggregates, flavors, keypairs
from compute.keys import generate
from compute.models import Flavor
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, PUBLIC, READERS, scene
from tests.kit.hosts import enter_worker
from tests.network.building import Neutron

V2 = "/compute/v2.1"


@scene("/compute")
def discovery(cloud):
    return {}


discovery.case("GET ", PUBLIC)
discovery.case("GET /v2.1", PUBLIC)


@scene(V2, version="compute 2.96")
def sizes(admin, member, stranger):
    private = Flavor(flavorid="p", name="private", vcpus=1, memory_mb=1, root_gb=1, is_public=False)
    flavors.create(admin.caller, private)
    flavors.grant(admin.caller, "p", member.project_id)
    flavors.set_extra_specs(admin.caller, "p", {"key": "value"})
    return {"flavor_id": "p", "key": "key", "granted": member.project_id, "other": stranger.project_id}


NEW_FLAVOR = {
    "name": "new",
    "id": "new",
    "description": "A new one.",
    "ram": 512,
    "vcpus": 1,
    "disk": 1,
    "swap": 1,
    "rxtx_factor": 1.5,
    "OS-FLV-EXT-DATA:ephemeral": 1,
    "os-flavor-access:is_public": True,
}
sizes.case("GET /flavors?minRam=1&minDisk=1&is_public=true&sort_key=name&sort_dir=desc&limit=1", EVERYONE)
sizes.case("GET /flavors/detail", EVERYONE)
sizes.case("POST /flavors", ADMINS, {"flavor": NEW_FLAVOR})
sizes.case("GET /flavors/{flavor_id}", READERS, hidden="stranger")
sizes.case("PUT /flavors/{flavor_id}", ADMINS, {"flavor": {"description": "Changed."}})
sizes.case("DELETE /flavors/{flavor_id}", ADMINS)
sizes.case("GET /flavors/{flavor_id}/os-flavor-access", ADMINS)
sizes.case("POST /flavors/{flavor_id}/action", ADMINS, {"addTenantAccess": {"tenant": "{other}"}})
sizes.case("POST /flavors/{flavor_id}/action", ADMINS, {"removeTenantAccess": {"tenant": "{granted}"}})
sizes.case("GET /flavors/{flavor_id}/os-extra_specs", READERS, hidden="stranger")
sizes.case("POST /flavors/{flavor_id}/os-extra_specs", ADMINS, {"extra_specs": {"resources:VCPU": "2"}})
sizes.case("GET /flavors/{flavor_id}/os-extra_specs/{key}", READERS, hidden="stranger")
sizes.case("PUT /flavors/{flavor_id}/os-extra_specs/{key}", ADMINS, {"key": "changed"})
sizes.case("DELETE /flavors/{flavor_id}/os-extra_specs/{key}", ADMINS)


@scene(V2, version="compute 2.96")
def keys(member):
    public_key = generate("ssh", member.user_id).public_key
    keypairs.import_key(member.caller, "laptop", public_key)
    return {"name": "laptop", "owner": member.user_id, "public_key": public_key}


NEW_KEY = {"name": "new", "type": "ssh", "public_key": "{public_key}"}
keys.case("GET /os-keypairs", EVERYONE)
keys.case("GET /os-keypairs?user_id={owner}&marker=laptop&limit=1", "admin member")
keys.case("POST /os-keypairs", "admin member stranger", {"keypair": NEW_KEY})
keys.case("POST /os-keypairs", "admin member", {"keypair": {**NEW_KEY, "user_id": "{owner}"}})
keys.case("GET /os-keypairs/{name}", "member", hidden="admin reader stranger")
keys.case("GET /os-keypairs/{name}?user_id={owner}", "admin member")
keys.case("DELETE /os-keypairs/{name}", "member", hidden="admin stranger")
keys.case("DELETE /os-keypairs/{name}?user_id={owner}", "admin member")


@scene(V2, version="compute 2.53")
def machines(admin, hosts):
    enter_worker()
    host = hosts["cell1-host1"]
    rack, empty = (aggregates.create(admin.caller, name) for name in ("rack", "empty"))
    aggregates.add_host(admin.caller, str(rack.pk), host.name)
    return {
        "service_id": host.service_uuid,
        "hypervisor_id": host.uuid,
        "pattern": "host",
        "aggregate_id": rack.pk,
        "empty": empty.pk,
    }


FIRST = "compute 2.1"
DISABLE = {"status": "disabled", "disabled_reason": "Repairs.", "forced_down": True}
NAMED = {"host": "cell1-host1", "binary": "nova-compute"}
machines.case("GET /os-services?binary=nova-compute&host=cell1-host1", ADMINS)
machines.case("PUT /os-services/{service_id}", ADMINS, DISABLE)
machines.case("PUT /os-services/{service_id}", ADMINS, NAMED, version=FIRST, service_id="disable")
machines.case("DELETE /os-services/{service_id}", ADMINS)
machines.case("GET /os-hosts", ADMINS, version=FIRST)
machines.case("GET /os-hypervisors?limit=1&marker={hypervisor_id}", ADMINS)
machines.case("GET /os-hypervisors/detail?hypervisor_hostname_pattern=host&with_servers=true", ADMINS)
machines.case("GET /os-hypervisors/statistics", ADMINS)
machines.case("GET /os-hypervisors/{hypervisor_id}", ADMINS)
machines.case("GET /os-hypervisors/{hypervisor_id}/uptime", ADMINS)
machines.case("GET /os-hypervisors/{pattern}/search", ADMINS, version=FIRST)
machines.case("GET /os-hypervisors/{pattern}/servers", ADMINS, version=FIRST)
machines.case("GET /os-availability-zone", EVERYONE)
machines.case("GET /os-availability-zone/detail", ADMINS)
machines.case("GET /os-aggregates", ADMINS)
machines.case("POST /os-aggregates", ADMINS, {"aggregate": {"name": "new", "availability_zone": "east"}})
machines.case("GET /os-aggregates/{aggregate_id}", ADMINS)
machines.case(
    "PUT /os-aggregates/{aggregate_id}", ADMINS, {"aggregate": {"name": "a", "availability_zone": "b"}}
)
machines.case("DELETE /os-aggregates/{aggregate_id}", ADMINS, aggregate_id="{empty}")
machines.case("POST /os-aggregates/{aggregate_id}/action", ADMINS, {"add_host": {"host": "cell2-host1"}})
machines.case("POST /os-aggregates/{aggregate_id}/action", ADMINS, {"remove_host": {"host": "cell1-host1"}})
machines.case("POST /os-aggregates/{aggregate_id}/action", ADMINS, {"set_metadata": {"metadata": {"a": "b"}}})
machines.case("POST /os-aggregates/{aggregate_id}/images", ADMINS, status=400, version="compute 2.81")


@scene(V2, version="compute 2.1")
def allowances(member):
    return {"project_id": member.project_id, "user": member.user_id, "class_name": "default"}


PERIOD = "?start=2020-01-01T00:00:00&end=2021-01-01T00:00:00"
allowances.case("GET /limits", EVERYONE)
allowances.case("GET /limits?tenant_id={project_id}", READERS)
allowances.case("GET /os-quota-sets/{project_id}", READERS)
allowances.case("GET /os-quota-sets/{project_id}/detail?user_id={user}", READERS)
allowances.case("GET /os-quota-sets/{project_id}/defaults", EVERYONE)
allowances.case(
    "PUT /os-quota-sets/{project_id}?user_id={user}", ADMINS, {"quota_set": {"ram": 1, "force": True}}
)
allowances.case("DELETE /os-quota-sets/{project_id}", ADMINS)
allowances.case("GET /os-quota-class-sets/{class_name}", ADMINS)
allowances.case("PUT /os-quota-class-sets/{class_name}", ADMINS, {"quota_class_set": {"cores": 1}})
allowances.case(f"GET /os-simple-tenant-usage{PERIOD}&detailed=1", ADMINS)
allowances.case(f"GET /os-simple-tenant-usage/{{project_id}}{PERIOD}", READERS)
allowances.case("GET /extensions", EVERYONE)
allowances.case("GET /extensions/{alias}", EVERYONE, alias="os-keypairs")
for method in ("GET", "POST", "PUT", "DELETE"):
    allowances.case(f"{method} /os-assisted-volume-snapshots", EVERYONE, status=400)


@scene(V2, version="compute 2.1")
def proxies(member):
    image_id = images.create_snapshot(member.caller, "snapshot", {"key": "value"})
    return {"image_id": image_id, "network_id": networks.seed().pk}


proxies.case("GET /images?name=snapshot&status=SAVING&minRam=0&changes-since=2020-01-01&limit=1", EVERYONE)
proxies.case("GET /images/detail", EVERYONE)
proxies.case("GET /images/{image_id}", READERS, hidden="stranger")
proxies.case("DELETE /images", EVERYONE, status=404)
proxies.case("DELETE /images/{image_id}", MEMBERS, hidden="stranger")
proxies.case("GET /images/{image_id}/metadata", READERS, hidden="stranger")
for method in ("POST", "PUT", "DELETE"):
    proxies.case(f"{method} /images/{{image_id}}/metadata", EVERYONE, status=400)
proxies.case("GET /os-networks", EVERYONE)
proxies.case("GET /os-networks/{network_id}", EVERYONE)


@scene("/cloudsite/v1")
def operating(hosts, flavors):
    return {"name": "cell1"}


operating.case("GET /capacity?cell=cell1&zone=nova", ADMINS)
operating.case("GET /cells", ADMINS)
operating.case("GET /cells/{name}", ADMINS)
operating.case("PATCH /cells/{name}", ADMINS, {"cell": {"disabled": True}})


@scene(V2, version="compute 2.35")
def network_proxies(member, boot, routing):
    neutron, public = Neutron(member), {"id": str(networks.seed_public().pk)}
    server, group = boot(member), neutron.create("security_group", name="web")
    floating = neutron.floating_ip(public, *neutron.list("port"))
    return {
        "server_id": server,
        "group_id": group["id"],
        "rule_id": group["security_group_rules"][0]["id"],
        "floating_ip_id": floating["id"],
        "floating": floating["floating_ip_address"],
        "fixed": floating["fixed_ip_address"],
    }


GROUP = {"security_group": {"name": "db", "description": "Databases"}}
RULE = {"parent_group_id": "{group_id}", "ip_protocol": "tcp", "from_port": 22, "to_port": "22"}

network_proxies.case("GET /os-security-groups?all_tenants=1&limit=5&offset=1", EVERYONE)
network_proxies.case("POST /os-security-groups", "admin member stranger", GROUP)
network_proxies.case("DELETE /os-security-groups", EVERYONE, status=404)
network_proxies.case("GET /os-floating-ip-pools", EVERYONE)
network_proxies.case("GET /os-floating-ips", EVERYONE)
network_proxies.case("POST /os-floating-ips", "admin member stranger", {"pool": "public"})
for line, allowed, body in (
    ("GET /os-security-groups/{group_id}", READERS, None),
    ("PUT /os-security-groups/{group_id}", MEMBERS, GROUP),
    ("DELETE /os-security-groups/{group_id}", MEMBERS, None),
    ("POST /os-security-group-rules", MEMBERS, {"security_group_rule": RULE | {"cidr": "10.0.0.0/8"}}),
    ("POST /os-security-group-rules", MEMBERS, {"security_group_rule": RULE | {"group_id": "{group_id}"}}),
    ("DELETE /os-security-group-rules/{rule_id}", MEMBERS, None),
    ("GET /os-floating-ips/{floating_ip_id}", READERS, None),
    ("DELETE /os-floating-ips/{floating_ip_id}", MEMBERS, None),
    (
        "POST /servers/{server_id}/action",
        MEMBERS,
        {"addFloatingIp": {"address": "{floating}", "fixed_address": "{fixed}"}},
    ),
    ("POST /servers/{server_id}/action", MEMBERS, {"removeFloatingIp": {"address": "{floating}"}}),
):
    network_proxies.case(line, allowed, body, hidden="stranger")
