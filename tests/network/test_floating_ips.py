import pytest

from cloudsite.network.models import Address
from cloudsite.network.seed import seed_public
from tests.kit.compute import compute, delete, show
from tests.network.building import ips


@pytest.fixture
def subnet(neutron):
    return neutron.subnet()


@pytest.fixture
def router(neutron, outside, subnet):
    return neutron.router(outside, subnet)


def test_it_is_associated_moved_and_released(neutron, outside, subnet, router):
    first, second = neutron.port(subnet), neutron.port(subnet)
    floating = neutron.floating_ip(outside)
    assert (floating["status"], floating["port_details"]) == ("DOWN", None)
    for port in (first, second):
        now = neutron.update("floatingip", floating, port_id=port["id"])
        assert (now["fixed_ip_address"], now["router_id"], now["status"]) == (
            *ips(port),
            router["id"],
            "ACTIVE",
        )
        assert now["port_details"]["mac_address"] == port["mac_address"]
    assert neutron.update("floatingip", floating, description="web")["port_id"] == second["id"]
    assert neutron.list("floatingip", f"port_id={first['id']}") == []
    assert neutron.update("floatingip", floating, port_id=None)["router_id"] is None
    neutron.delete("floatingip", floating)
    assert neutron.floating_ip(outside)["floating_ip_address"] == floating["floating_ip_address"]


def test_what_it_depends_on_stays_while_it_is_associated(neutron, outside, subnet, router):
    port = neutron.port(subnet)
    floating = neutron.floating_ip(outside, port)
    neutron.update("router", router, 409, external_gateway_info=None)
    neutron.act(router, "remove_router_interface", 409, subnet_id=subnet["id"])
    neutron.update("port", port, 409, fixed_ips=[])
    assert neutron.floating_ip(outside, port, status=409)["type"] == "FloatingIPPortAlreadyAssociated"
    neutron.delete("port", port)
    assert neutron.show("floatingip", floating)["status"] == "DOWN"
    neutron.act(router, "remove_router_interface", subnet_id=subnet["id"])
    neutron.delete("router", router)


def test_a_request_that_cannot_work_takes_no_address(neutron, operator, outside, subnet, router):
    unrouted = neutron.port(neutron.subnet("10.5.0.0/24"))
    twice = neutron.port(subnet, fixed_ips=[{"subnet_id": subnet["id"]}] * 2)
    (interface,) = neutron.list("port", f"device_id={router['id']}")
    held = Address.objects.exclude(port=None).count()
    assert (
        neutron.floating_ip(outside, unrouted, status=404)["type"] == "ExternalGatewayForFloatingIPNotFound"
    )
    assert "several" in neutron.floating_ip(outside, twice, status=400)["message"]
    neutron.floating_ip(outside, twice, status=400, fixed_ip_address="192.168.0.200")
    neutron.floating_ip(outside, status=400, fixed_ip_address="192.168.0.2")
    neutron.floating_ip(outside, interface, status=400)
    neutron.floating_ip({"id": subnet["network_id"]}, status=400)
    assert (
        "another project"
        in operator.floating_ip(outside, twice, status=400, fixed_ip_address=ips(twice)[0])["message"]
    )
    gateway = router["external_gateway_info"]["external_fixed_ips"][0]["ip_address"]
    operator.floating_ip(outside, status=409, floating_ip_address=gateway)
    assert Address.objects.exclude(port=None).count() == held
    assert (
        neutron.floating_ip(outside, twice, fixed_ip_address=ips(twice)[1])["fixed_ip_address"]
        == ips(twice)[1]
    )


def test_a_gateway_that_came_before_the_external_subnet_gets_an_address_from_it(
    neutron, operator, routing, subnet
):
    outside = operator.create("network", **{"router:external": True})
    overlapping = neutron.subnet("203.0.113.0/25")
    routers = [neutron.router(outside, each) for each in (subnet, overlapping)]
    for cidr in ("203.0.113.0/24", "198.51.100.0/24"):
        operator.subnet(cidr, outside)
    gateways = [neutron.show("router", each)["external_gateway_info"] for each in routers]
    held = [[each["ip_address"] for each in gateway["external_fixed_ips"]] for gateway in gateways]
    assert held == [["203.0.113.2"], ["198.51.100.2"]]


def test_it_needs_a_gateway_that_has_an_ipv4_address(neutron, operator, routing):
    outside = operator.create("network", **{"router:external": True})
    subnet = neutron.subnet("203.0.113.0/25")
    neutron.router(outside, subnet)
    operator.subnet("203.0.113.0/24", outside)
    neutron.floating_ip(outside, neutron.port(subnet), status=404)


def test_quotas_bound_floating_ips_and_routers(neutron, operator, outside):
    operator.api.put(f"/quotas/{neutron.project_id}", {"quota": {"floatingip": 1, "router": 1}}, status=200)
    for status in (201, 409):
        neutron.floating_ip(outside, status=status)
        neutron.router(status=status)


def test_unused_ones_go_with_their_network(neutron, operator, outside):
    floating = neutron.floating_ip(outside)
    (holder,) = operator.list("port", f"device_id={floating['id']}")
    operator.delete("port", holder, 409)
    operator.delete("network", outside)
    assert neutron.list("floatingip") == []


def test_a_server_shows_its_floating_address_and_gives_it_up_when_deleted(member, neutron, routing, boot):
    server, public = boot(member), {"id": str(seed_public().id)}
    (port,) = neutron.list("port", f"device_id={server}")
    floating = neutron.floating_ip(public, port)
    ip = floating["floating_ip_address"]
    listed = [
        (each["addr"], each["OS-EXT-IPS:type"]) for each in show(member, server)["addresses"]["private"]
    ]
    assert listed == [(*ips(port), "fixed"), (ip, "floating")]
    assert [each["id"] for each in compute(member).get(f"/servers?ip={ip}").json()["servers"]] == [server]
    delete(member, server)
    assert neutron.show("floatingip", floating)["port_id"] is None


def test_a_change_can_depend_on_its_revision(neutron, outside):
    subnet = neutron.subnet()
    neutron.router(outside, subnet)
    path = f"/floatingips/{neutron.floating_ip(outside, neutron.port(subnet))['id']}"
    first = {"If-Match": "revision_number=1"}
    neutron.api.put(path, {"floatingip": {"port_id": None}}, headers=first, status=200)
    neutron.api.delete(path, headers=first, status=412)
