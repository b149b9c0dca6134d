from cloudsite.network.seed import seed, seed_public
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
discovery.case("GET /v2.0/service-providers", EVERYONE)


@scene("/network/v2.0")
def resources(member, routing):
    neutron = Neutron(member)
    subnet, group = neutron.subnet(), neutron.create("security_group", name="web")
    shared, public = seed().id, str(seed_public().id)
    things = {
        "network": subnet["network_id"],
        "subnet": subnet["id"],
        "port": neutron.create("port", network_id=str(shared))["id"],
        "security_group": group["id"],
        "subnetpool": neutron.create("subnetpool", prefixes=["172.16.0.0/16"])["id"],
        "router": neutron.router()["id"],
        "floatingip": neutron.floating_ip({"id": public})["id"],
    }
    for kind, thing in things.items():
        neutron.api.put(f"/{kind.replace('_', '-')}s/{thing}/tags/blue", status=201)
    return {f"{kind}_id": thing for kind, thing in things.items()} | {
        "security_group_rule_id": group["security_group_rules"][0]["id"],
        "shared": shared,
        "public": public,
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
    "subnetpool": {"prefixes": ["172.16.0.0/12"], "max_prefixlen": 28, "default_quota": 512},
    "router": {"admin_state_up": False, "external_gateway_info": {"network_id": "{public}"}, "routes": []},
    "floatingip": {"port_id": None},
}

for kind in (*CHANGES, "security_group_rule"):
    collection = f"/{kind.replace('_', '-')}s"
    item = f"{collection}/{{{kind}_id}}"
    resources.case(f"GET {collection}?limit=5&sort_key=id&sort_dir=asc&revision_number=1", EVERYONE)
    resources.case(f"GET {item}", READERS, hidden="stranger")
    resources.case(f"DELETE {item}", MEMBERS, hidden="stranger")
    if kind in CHANGES:
        naming = {"description": "Changed."} if kind == "floatingip" else NAMING
        resources.case(f"PUT {item}", MEMBERS, {kind: naming | CHANGES[kind]}, hidden="stranger")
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

GATEWAY = {"network_id": "{public}"}
ON_PUBLIC = {"floating_network_id": "{public}"}
EXTRAS = {
    "network_id": "{network_id}",
    "allowed_address_pairs": [{"ip_address": "10.1.0.0/16", "mac_address": "02:00:00:00:00:01"}],
    "extra_dhcp_opts": [{"opt_name": "bootfile-name", "opt_value": "pxelinux.0", "ip_version": 4}],
}
SLAAC = {"network_id": "{network_id}", "ip_version": 6, "cidr": "fd00::/64", "ipv6_ra_mode": "slaac"}

resources.case("POST /ports", MEMBERS, {"port": EXTRAS}, hidden="stranger")
resources.case(
    "POST /ports", ADMINS, {"port": ON_SHARED | {"allowed_address_pairs": [{"ip_address": "10.0.0.7"}]}}
)
resources.case("POST /ports", ADMINS, {"port": ON_SHARED | {"device_owner": "network:dhcp"}})
resources.case("POST /subnets", MEMBERS, {"subnet": SLAAC}, hidden="stranger")
resources.case(
    "POST /subnetpools", WRITERS, {"subnetpool": {"prefixes": ["10.8.0.0/16"], "min_prefixlen": 24}}
)
resources.case("POST /subnetpools", ADMINS, {"subnetpool": {"prefixes": ["10.8.0.0/16"], "shared": True}})
resources.case("POST /routers", WRITERS, {"router": {"external_gateway_info": GATEWAY}})
resources.case(
    "POST /routers", ADMINS, {"router": {"external_gateway_info": GATEWAY | {"enable_snat": False}}}
)
resources.case(
    "POST /routers",
    ADMINS,
    {"router": {"external_gateway_info": GATEWAY | {"external_fixed_ips": [{"ip_address": "172.24.4.99"}]}}},
)
resources.case("POST /floatingips", WRITERS, {"floatingip": ON_PUBLIC})
resources.case(
    "POST /floatingips", ADMINS, {"floatingip": ON_PUBLIC | {"floating_ip_address": "172.24.4.99"}}
)
resources.case("GET /auto-allocated-topology/{project_id}", MEMBERS)
resources.case("DELETE /auto-allocated-topology/{project_id}", MEMBERS)


@scene("/network/v2.0/routers/{router_id}")
def routed(member, routing):
    neutron = Neutron(member)
    joined, apart = neutron.subnet(), neutron.subnet("192.168.1.0/24")
    return {"router_id": neutron.router(None, joined)["id"], "joined": joined["id"], "apart": apart["id"]}


ROUTES = {"router": {"routes": [{"destination": "10.9.0.0/16", "nexthop": "192.168.0.9"}]}}

routed.case("PUT /add_router_interface", MEMBERS, {"subnet_id": "{apart}"}, hidden="stranger")
routed.case("PUT /remove_router_interface", MEMBERS, {"subnet_id": "{joined}"}, hidden="stranger")
routed.case("PUT /add_extraroutes", MEMBERS, ROUTES, hidden="stranger")
routed.case("PUT /remove_extraroutes", MEMBERS, ROUTES, hidden="stranger")
