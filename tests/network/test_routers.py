"""Routers: their gateways, interfaces and routes, and the network that is made for `auto`."""

from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from cloudsite.network.models import Network, Port, Router
from cloudsite.network.seed import seed_public
from tests.kit.compute import compute, show
from tests.network.building import Neutron, ips

ADD, REMOVE = "add_router_interface", "remove_router_interface"


def route(destination, nexthop):
    return {"destination": destination, "nexthop": nexthop}


def aliases(neutron):
    return {each["alias"] for each in neutron.list("extension")}


def test_a_cloud_with_only_bridges_refuses_what_they_cannot_carry(neutron, operator):
    outside, subnet = operator.external(), neutron.subnet()
    refusals = [
        neutron.create("router", 400),
        neutron.floating_ip(outside, status=400),
        operator.create("network", 400, **{"provider:network_type": "geneve"}),
        neutron.subnet("fd00::/64", status=400, ipv6_ra_mode="slaac"),
        neutron.port(subnet, status=400, extra_dhcp_opts=[{"opt_name": "mtu", "opt_value": "1400"}]),
    ]
    assert all("needs OVN" in each["message"] for each in refusals)
    assert neutron.list("router") == neutron.list("floatingip") == []
    assert "router" not in aliases(neutron)


def test_routers_wait_until_the_upgrade_is_final(neutron, routing):
    assert "router" in aliases(neutron)
    CloudRelease.objects.update(finalized=2)
    members.refresh()
    assert "upgrade" in neutron.create("router", 409)["message"]


def test_a_tunnelled_network_has_no_segment_and_a_smaller_mtu(operator, routing):
    geneve = {"provider:network_type": "geneve"}
    for network in (operator.create("network", **geneve) for _ in range(2)):
        assert (network["mtu"], network["provider:physical_network"]) == (1442, None)
    assert "1442" in operator.update("network", network, 400, mtu=1500)["message"]
    operator.create("network", 400, **geneve, **{"provider:segmentation_id": 5})


def test_a_gateway_takes_an_address_that_members_cannot_touch(neutron, operator, outside):
    router = neutron.router(outside)
    gateway = router["external_gateway_info"]
    assert (gateway["enable_snat"], gateway["external_fixed_ips"][0]["ip_address"]) == (True, "203.0.113.2")
    assert neutron.list("port") == []
    (port,) = operator.list("port", f"device_id={router['id']}")
    assert (port["device_owner"], port["status"]) == ("network:router_gateway", "ACTIVE")
    operator.delete("port", port, 409)
    operator.update("port", port, 409, device_id="mine")
    operator.update("network", outside, 409, **{"router:external": False})
    operator.delete("network", outside, 409)
    # Clients send back what they read.
    assert neutron.update("router", router, external_gateway_info=gateway)["external_gateway_info"] == gateway
    assert neutron.update("router", router, external_gateway_info={})["external_gateway_info"] is None
    operator.delete("network", outside)


def test_a_gateway_must_be_on_an_external_network_that_overlaps_no_interface(neutron, outside):
    inside = neutron.subnet("203.0.113.0/25")
    refused = neutron.router({"id": inside["network_id"]}, status=400)
    assert "not an external network" in refused["message"]
    assert not Router.objects.exists()
    router = neutron.router(None, inside)
    refused = neutron.update("router", router, 400, external_gateway_info={"network_id": outside["id"]})
    assert "overlaps" in refused["message"]


def test_an_operator_turns_snat_off_and_chooses_the_gateways_address(operator, outside):
    router = operator.router(outside)
    wanted = {
        "network_id": outside["id"],
        "enable_snat": False,
        "external_fixed_ips": [{"ip_address": "203.0.113.9"}],
    }
    gateway = operator.update("router", router, external_gateway_info=wanted)["external_gateway_info"]
    assert (gateway["enable_snat"], ips({"fixed_ips": gateway["external_fixed_ips"]})) == (
        False,
        ["203.0.113.9"],
    )


def test_an_interface_holds_its_subnets_gateway_until_it_is_removed(neutron, routing):
    subnet, router = neutron.subnet(), neutron.router()
    port = {"id": neutron.act(router, ADD, subnet_id=subnet["id"])["port_id"]}
    assert ips(neutron.show("port", port)) == ["192.168.0.1"]
    neutron.act(router, ADD, 400, subnet_id=subnet["id"])
    assert (
        neutron.act(neutron.router(), ADD, 409, subnet_id=subnet["id"])["type"] == "IpAddressAlreadyAllocated"
    )
    neutron.update("subnet", subnet, name="still editable")
    neutron.update("subnet", subnet, 409, gateway_ip=None)
    for kind, thing in (("port", port), ("subnet", subnet), ("router", router)):
        neutron.delete(kind, thing, 409)
    assert neutron.act(router, REMOVE, subnet_id=subnet["id"])["port_id"] == port["id"]
    neutron.act(router, REMOVE, 404, subnet_id=subnet["id"])
    neutron.delete("router", router)
    neutron.delete("subnet", subnet)
    assert not Port.objects.exists()


def test_a_port_becomes_an_interface_and_may_move_within_its_subnet(neutron, routing):
    subnet, router = neutron.subnet(), neutron.router()
    port = neutron.port(subnet)
    assert neutron.act(router, ADD, port_id=port["id"])["subnet_id"] == subnet["id"]
    assert neutron.act(neutron.router(), ADD, 409, port_id=port["id"])["type"] == "PortInUse"
    moved = neutron.update("port", port, fixed_ips=[{"ip_address": "192.168.0.77"}])
    assert (ips(moved), moved["device_id"], moved["security_groups"]) == (["192.168.0.77"], router["id"], [])
    neutron.update("port", port, 409, fixed_ips=[])
    neutron.act(router, REMOVE, port_id=port["id"])
    neutron.show("port", port, 404)


def test_a_member_cannot_put_a_router_on_anothers_shared_subnet(neutron, routing, network):
    router, port = neutron.router(), neutron.create("port", network_id=network)
    neutron.act(router, ADD, 403, subnet_id=port["fixed_ips"][0]["subnet_id"])
    neutron.act(router, ADD, 403, port_id=port["id"])


def test_a_member_cannot_pass_a_port_off_as_part_of_a_router(neutron, operator, routing):
    subnet, theirs = neutron.subnet(), operator.router()
    port = neutron.port(subnet)
    for claim in ({"device_id": theirs["id"]}, {"device_owner": "network:router_interface"}):
        neutron.port(subnet, status=403, **claim)
        neutron.update("port", port, 403, **claim)
    assert neutron.list("port") == [port]


def test_a_route_needs_a_next_hop_on_a_subnet_of_the_router(neutron, routing):
    subnet = neutron.subnet()
    router, good = neutron.router(None, subnet), route("10.1.0.0/16", "192.168.0.9")
    for bad in (
        route("10.1.0.0/16", "10.0.0.1"),
        route("10.1.0.0/16", "192.168.0.1"),
        route("::/0", "192.168.0.9"),
    ):
        neutron.update("router", router, 400, routes=[bad])
    neutron.update("router", router, 400, routes=[good, good])
    for _ in range(2):
        assert neutron.act(router, "add_extraroutes", router={"routes": [good]})["router"]["routes"] == [good]
    assert neutron.act(router, REMOVE, 409, subnet_id=subnet["id"])["type"] == "RouterInterfaceInUseByRoute"
    assert neutron.act(router, "remove_extraroutes", router={"routes": [good]})["router"]["routes"] == []
    neutron.act(router, REMOVE, subnet_id=subnet["id"])


def test_auto_makes_a_routed_network_once_and_a_refused_boot_makes_none(
    member, neutron, outside, boot, order
):
    Network.objects.filter(shared=True).delete()
    compute(member).post("/servers", order(networks="auto", security_groups=[{"name": "nope"}]), status=400)
    assert neutron.list("router") == []
    servers = [boot(member, networks="auto") for _ in range(2)]
    assert all(list(show(member, each)["addresses"]) == ["auto_allocated_network"] for each in servers)
    (router,), (subnet,) = neutron.list("router"), neutron.list("subnet", "router:external=false")
    assert (router["external_gateway_info"]["network_id"], subnet["dns_nameservers"]) == (
        outside["id"],
        ["9.9.9.9"],
    )
    path = f"/auto-allocated-topology/{neutron.project_id}"
    assert neutron.api.get(path).json()["auto_allocated_topology"]["id"] == subnet["network_id"]
    neutron.api.delete(path, status=409)
    assert neutron.list("router") == [router]


def test_an_automatic_network_comes_from_the_default_pools_and_can_be_deleted(neutron, operator, outside):
    for prefix, length in (("10.64.0.0/16", 26), ("fd00:1::/48", 72)):
        operator.create(
            "subnetpool", prefixes=[prefix], default_prefixlen=length, shared=True, is_default=True
        )
    path = f"/auto-allocated-topology/{neutron.project_id}"
    neutron.api.get(f"{path}?fields=dry-run", status=200)
    assert neutron.list("router") == []
    network = neutron.api.get(path, status=200).json()["auto_allocated_topology"]
    cidrs = {each["cidr"] for each in neutron.list("subnet", f"network_id={network['id']}")}
    assert cidrs == {"10.64.0.0/26", "fd00:1::/64"}
    neutron.api.delete(path, status=204)
    assert (
        neutron.list("router")
        == neutron.list("port")
        == neutron.list("network", "router:external=false")
        == []
    )


def test_the_owner_of_the_first_networks_boots_on_private(admin, routing, boot):
    for _ in range(2):
        seed_public(admin.project_id)
    assert len(Neutron(admin).list("router")) == 1
    Neutron(admin).external()
    assert list(show(admin, boot(admin, networks="auto"))["addresses"]) == ["private"]


def test_the_owner_can_prepare_a_port_at_the_gateways_address(neutron, operator, outside):
    subnet, gateway = neutron.subnet(), [{"ip_address": "192.168.0.1"}]
    port = neutron.port(subnet, fixed_ips=gateway)
    neutron.port(subnet, status=409, fixed_ips=gateway)
    assert (
        neutron.act(neutron.router(), "add_router_interface", port_id=port["id"])["subnet_id"] == subnet["id"]
    )
    neutron.port(
        operator.subnet(network=operator.create("network", shared=True)), status=403, fixed_ips=gateway
    )
    operator.create("port", 409, network_id=outside["id"], fixed_ips=[{"ip_address": "203.0.113.1"}])
