"""Networks as switches: who is on one, and when."""

import pytest

from tests.kit.waiting import eventually
from tests.ovn.lab import OUTSIDE
from tests.ovn.packets.site import allow, at
from tests.ovn.packets.traffic import (
    BROADCAST,
    Conversation,
    blocked,
    frame,
    passes,
    ping,
    tcp,
    udp,
    udp_frame,
)
from tests.ovn.syncing import one_round

pytestmark = pytest.mark.packets


def test_two_projects_with_equal_ranges_and_addresses_never_meet(neutron, neighbour, site):
    ports = []
    for project in (neutron, neighbour):
        subnet = project.subnet("10.0.0.0/24")
        allow(project)
        for number in (5, 6):
            address = {"fixed_ips": at(f"10.0.0.{number}"), "mac_address": f"fa:16:3e:00:00:0{number}"}
            ports.append(project.port(subnet, **address))
    ours, our_peer, theirs, their_peer = site.boot(*ports)

    assert passes(udp(ours, our_peer, "10.0.0.6", 7)) and passes(udp(theirs, their_peer, "10.0.0.6", 7))
    assert passes(frame(ours, our_peer, broadcast(ours)))
    assert Conversation(ours, our_peer, "10.0.0.6", 22).carries(200_000)
    assert blocked(
        udp(ours, their_peer, "10.0.0.6", 7),
        udp(theirs, our_peer, "10.0.0.6", 7),
        frame(ours, theirs, broadcast(ours)),
        frame(ours, their_peer, broadcast(ours)),
    )


def test_a_flat_network_is_the_physical_one_and_a_vlan_is_tagged_on_it(operator, site):
    flat, vlan = (
        operator.subnet("203.0.113.0/24", operator.create("network", **provider))
        for provider in (
            {"provider:network_type": "flat"},
            {"provider:network_type": "vlan", "provider:segmentation_id": 123},
        )
    )
    allow(operator)
    ports = [operator.port(subnet, fixed_ips=at(f"203.0.113.{n}")) for subnet in (flat, vlan) for n in (5, 6)]
    flat1, flat2, vlan1, vlan2 = site.boot(*ports)

    assert flat1.dhcp()["mtu"] == "1500"
    assert passes(tcp(flat1, site.outside, OUTSIDE, 80)) == flat1.ip
    assert passes(tcp(site.outside, flat2, flat2.ip, 80)) == OUTSIDE
    assert passes(udp(flat1, flat2, flat2.ip, 7)) and passes(udp(vlan1, vlan2, vlan2.ip, 7))
    assert Conversation(vlan1, vlan2, vlan2.ip, 22).carries(200_000)
    assert blocked(ping(vlan1, OUTSIDE), udp(vlan1, flat2, flat2.ip, 7), udp(flat1, vlan2, vlan2.ip, 7))

    def from_the_wire(tag):
        def build(token):
            plain = udp_frame(("02:00:00:00:00:09", OUTSIDE, 7), (BROADCAST, "255.255.255.255", 7), token)
            return plain[:12] + b"\x81\x00" + tag.to_bytes(2) + plain[12:]

        return frame(site.outside, vlan1, build, link="switch")

    assert passes(from_the_wire(123))
    assert blocked(from_the_wire(124))


def test_a_port_or_network_that_is_set_down_carries_nothing(neutron, site):
    subnet = neutron.subnet()
    one, other = site.boot(neutron.port(subnet), neutron.port(subnet))
    both_ways = udp(one, other, other.ip, 7), udp(other, one, one.ip, 7)

    for kind, thing in (("port", one.port), ("network", {"id": subnet["network_id"]})):
        assert all(map(passes, both_ways))
        neutron.update(kind, thing, admin_state_up=False)
        site.apply()
        assert blocked(*both_ways)
        neutron.update(kind, thing, admin_state_up=True)
        site.apply()
    assert all(map(passes, both_ways))

    neutron.delete("port", one.port)
    site.apply()
    assert blocked(*both_ways)


def test_a_port_is_active_while_a_guest_is_on_it(neutron, site):
    port = neutron.port(neutron.subnet())

    def becomes(status):
        return eventually(lambda: one_round() or neutron.show("port", port)["status"] == status, status)

    site.apply()
    assert neutron.show("port", port)["status"] == "DOWN"
    (guest,) = site.plug(port)
    assert becomes("ACTIVE")
    guest.unplug()
    assert becomes("DOWN")


def broadcast(guest):
    source = guest.port["mac_address"], guest.ip, 7
    return lambda token: udp_frame(source, (BROADCAST, "255.255.255.255", 7), token)
