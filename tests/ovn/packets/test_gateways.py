"""What one project can do to another through the external network that their routers share."""

import pytest

from tests.ovn.lab import OUTSIDE
from tests.ovn.packets.site import allow, at, gateway_ip
from tests.ovn.packets.traffic import blocked, passes, tcp, udp

pytestmark = pytest.mark.packets


def set_snat(operator, router, on):
    gateway = {"network_id": router["external_gateway_info"]["network_id"], "enable_snat": on}
    operator.update("router", router, external_gateway_info=gateway)


def test_a_neighbour_can_neither_route_into_a_project_nor_pose_as_it(
    neutron, neighbour, operator, public, site
):
    ours, theirs = neutron.subnet("10.0.0.0/24"), neighbour.subnet("10.9.0.0/24")
    router, their_router = neutron.router(public, ours), neighbour.router(public, theirs)
    through_ours = [
        {"destination": to, "nexthop": gateway_ip(router)} for to in ("10.0.0.0/24", "198.51.100.0/24")
    ]
    neighbour.update("router", their_router, routes=through_ours)
    allow(neutron)
    ports = neutron.port(ours, fixed_ips=at("10.0.0.5")), neighbour.port(theirs, port_security_enabled=False)
    victim, intruder = site.boot(*ports)
    floating = neutron.floating_ip(public, victim.port)["floating_ip_address"]
    direct = udp(intruder, victim, victim.ip, 7)
    relayed = udp(intruder, site.outside, "198.51.100.1", 7)
    as_a_stranger = udp(intruder, victim, victim.ip, 8, source=("10.1.0.6", 0))
    as_a_member = udp(intruder, victim, victim.ip, 9, source=("10.0.0.6", 0))
    as_an_outsider = udp(intruder, site.outside, OUTSIDE, 8, source=("203.0.113.99", 0))
    intruder.shell("for ip in 10.0.0.6 10.1.0.6 203.0.113.99; do ip address add $ip/32 dev lo; done")

    with site.outside.having("address", "198.51.100.1/32", "dev", "lo"):
        for each in (router, their_router):
            set_snat(operator, each, False)
        site.apply()
        assert all(map(passes, (direct, relayed, as_a_stranger, as_an_outsider)))
        assert blocked(as_a_member)

        set_snat(operator, router, True)
        site.apply()
        assert passes(udp(intruder, victim, floating, 7)) == intruder.ip
        assert blocked(direct, relayed, as_a_stranger, as_a_member)

        set_snat(operator, their_router, True)
        site.apply()
        assert passes(udp(intruder, victim, floating, 7)) == gateway_ip(their_router)
        assert blocked(as_an_outsider)


def test_a_guest_on_the_external_network_reaches_floating_ips_and_no_fixed_ones(
    neutron, operator, public, site
):
    """Its groups make that network's switch stateful, which changes how OVN applies every ACL there."""
    subnet = neutron.subnet()
    router = neutron.router(public, subnet)
    outer = operator.update("subnet", {"id": public["subnets"][0]}, enable_dhcp=True)
    allow(neutron)
    allow(operator)
    *visitors, inside = site.boot(operator.port(outer), operator.port(outer), neutron.port(subnet))
    floating = neutron.floating_ip(public, inside.port)["floating_ip_address"]
    set_snat(operator, router, False)
    site.apply()
    direct = [udp(visitor, inside, inside.ip, port) for port, visitor in enumerate(visitors, 7)]
    for visitor in visitors:
        visitor.run("ip", "route", "add", subnet["cidr"], "via", gateway_ip(router))
    assert all(map(passes, direct))

    set_snat(operator, router, True)
    site.apply()
    for visitor in visitors:
        assert passes(tcp(visitor, inside, floating, 22)) == visitor.ip
        assert passes(tcp(inside, visitor, visitor.ip, 22)) == floating
    assert blocked(*direct)
