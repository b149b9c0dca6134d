from cloudsite.network.seed import seed
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, PUBLIC, READERS, scene
from tests.network.building import Neutron

WRITERS = "admin member stranger"
NAMING = {"name": "new", "description": "Made by a test."}


@scene("/network")
def discovery():
    return {"alias": "quotas"}


discovery.case("GET ", PUBLIC)
discovery.case("GET /v2.0", PUBLIC)
discovery.case("GET /v2.0/extensions", EVERYONE)
discovery.case("GET /v2.0/extensions/{alias}", EVERYONE)
discovery.case("GET /v2.0/routers", EVERYONE)
discovery.case("POST /v2.0/routers", EVERYONE, status=400)


@scene("/network/v2.0")
def resources(member):
    neutron = Neutron(member)
    subnet, group = neutron.subnet(), neutron.create("security_group", name="web")
    shared = seed().id
    things = {
        "network": subnet["network_id"],
        "subnet": subnet["id"],
        "port": neutron.create("port", network_id=str(shared))["id"],
        "security_group": group["id"],
    }
    for kind, thing in things.items():
        neutron.api.put(f"/{kind.replace('_', '-')}s/{thing}/tags/blue", status=201)
    return {f"{kind}_id": thing for kind, thing in things.items()} | {
        "security_group_rule_id": group["security_group_rules"][0]["id"],
        "shared": shared,
        "project_id": member.project_id,
        "tag": "blue",
    }


LAYOUT = {
    "gateway_ip": "192.168.0.1",
    "allocation_pools": [{"start": "192.168.0.10", "end": "192.168.0.20"}],
    "dns_nameservers": ["192.168.0.2"],
    "host_routes": [{"destination": "172.16.0.0/12", "nexthop": "192.168.0.3"}],
}
CHANGES = {
    "network": {"mtu": 1400, "admin_state_up": False},
    "subnet": LAYOUT,
    "port": {"fixed_ips": [{"ip_address": "10.0.0.9"}], "security_groups": ["{security_group_id}"]},
    "security_group": {},
}

for kind in (*CHANGES, "security_group_rule"):
    collection = f"/{kind.replace('_', '-')}s"
    item = f"{collection}/{{{kind}_id}}"
    resources.case(f"GET {collection}?limit=5&sort_key=id&sort_dir=asc&revision_number=1", EVERYONE)
    resources.case(f"GET {item}", READERS, hidden="stranger")
    resources.case(f"DELETE {item}", MEMBERS, hidden="stranger")
    if kind in CHANGES:
        resources.case(f"PUT {item}", MEMBERS, {kind: NAMING | CHANGES[kind]}, hidden="stranger")
        resources.case(f"PUT {item}/tags", MEMBERS, {"tags": ["red"]}, hidden="stranger")
        resources.case(f"PUT {item}/tags/{{tag}}", MEMBERS, hidden="stranger")
        for tags in (f"{item}/tags", f"{item}/tags/{{tag}}"):
            resources.case(f"GET {tags}", READERS, hidden="stranger")
            resources.case(f"DELETE {tags}", MEMBERS, hidden="stranger")

SUBNET = {"network_id": "{network_id}", "cidr": "192.168.1.0/24", "ip_version": 4}
RULE = {
    "security_group_id": "{security_group_id}",
    "direction": "ingress",
    "ethertype": "IPv4",
    "protocol": "tcp",
    "port_range_min": 22,
    "port_range_max": 22,
    "remote_ip_prefix": "10.0.0.0/8",
}
VLAN = {"provider:network_type": "vlan", "provider:physical_network": "p", "provider:segmentation_id": 7}
ON_SHARED = {"network_id": "{shared}"}

resources.case("POST /networks", WRITERS, {"network": NAMING})
resources.case("POST /networks", MEMBERS, {"network": {"project_id": "{project_id}"}})
resources.case("POST /networks", ADMINS, {"network": {"shared": True}})
resources.case("POST /networks", ADMINS, {"network": VLAN})
resources.case("GET /networks/{network_id}", EVERYONE, network_id="{shared}")
resources.case("PUT /networks/{network_id}", ADMINS, {"network": NAMING}, network_id="{shared}")
resources.case("PUT /networks/{network_id}", ADMINS, {"network": {"shared": True}}, hidden="stranger")
resources.case("POST /subnets", MEMBERS, {"subnet": SUBNET}, hidden="stranger")
resources.case("POST /subnets", ADMINS, {"subnet": SUBNET | ON_SHARED})
resources.case("POST /ports", WRITERS, {"port": ON_SHARED | NAMING})
resources.case("POST /ports", MEMBERS, {"port": {"network_id": "{network_id}"}}, hidden="stranger")
resources.case("POST /ports", ADMINS, {"port": ON_SHARED | {"binding:host_id": "host1"}})
resources.case("POST /ports", ADMINS, {"port": ON_SHARED | {"mac_address": "02:00:00:00:00:01"}})
resources.case("POST /ports", ADMINS, {"port": ON_SHARED | {"port_security_enabled": False}})
resources.case("POST /security-groups", WRITERS, {"security_group": NAMING})
resources.case("POST /security-group-rules", MEMBERS, {"security_group_rule": RULE}, hidden="stranger")
resources.case("GET /quotas", ADMINS)
for view in ("", "/default", "/details"):
    resources.case("GET /quotas/{project_id}" + view, READERS)
resources.case("PUT /quotas/{project_id}", ADMINS, {"quota": {"port": 5, "force": True}})
resources.case("DELETE /quotas/{project_id}", ADMINS)
