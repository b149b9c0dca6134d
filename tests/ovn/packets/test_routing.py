"""Routers: between subnets, to the outside, and floating IPs."""

import socket

import pytest

from tests.kit.waiting import eventually
from tests.ovn.lab import OUTSIDE
from tests.ovn.packets.site import allow, at, gateway_ip
from tests.ovn.packets.traffic import Conversation, blocked, passes, ping, tcp, udp

pytestmark = pytest.mark.packets


def test_a_router_joins_its_subnets_while_it_is_up_and_has_them(neutron, site):
    left, right = neutron.subnet("10.0.1.0/24"), neutron.subnet("10.0.2.0/24")
    router = neutron.router(None, left)
    interface = neutron.port(right, fixed_ips=at("10.0.2.9"))
    neutron.update("subnet", right, host_routes=[{"destination": left["cidr"], "nexthop": "10.0.2.9"}])
    neutron.act(router, "add_router_interface", port_id=interface["id"])
    one, other = site.boot(neutron.port(left), neutron.port(right))
    across = tcp(one, other, other.ip, 22)

    assert passes(ping(one, "10.0.1.1")) and passes(across) == one.ip
    neutron.update("router", router, admin_state_up=False)
    site.apply()
    assert blocked(across)
    neutron.update("router", router, admin_state_up=True)
    site.apply()
    assert passes(across)
    neutron.act(router, "remove_router_interface", subnet_id=right["id"])
    site.apply()
    assert blocked(across, ping(other, "10.0.2.9"))


def test_an_extra_route_leads_to_a_guest_and_what_is_behind_it_goes_out(neutron, public, site):
    left, right = neutron.subnet("10.0.1.0/24"), neutron.subnet("10.0.2.0/24")
    router = neutron.router(public, left, right)
    behind = [{"ip_address": "172.16.0.0/16"}]
    client, appliance = site.boot(neutron.port(left), neutron.port(right, allowed_address_pairs=behind))
    appliance.run("ip", "address", "add", "172.16.0.9/32", "dev", "lo")
    onward = tcp(client, appliance, "172.16.0.9", 80)
    outward = udp(appliance, site.outside, OUTSIDE, 7, source=("172.16.0.9", 0))

    neutron.update("router", router, routes=[{"destination": "172.16.0.0/16", "nexthop": appliance.ip}])
    site.apply()
    assert passes(onward) == client.ip
    assert passes(outward) == gateway_ip(router)
    neutron.update("router", router, routes=[])
    site.apply()
    assert blocked(onward, outward)


def test_guests_go_out_as_their_router_unless_snat_is_off(neutron, neighbour, operator, public, site):
    ours, theirs = neutron.subnet("10.0.0.0/24"), neighbour.subnet("10.0.0.0/24")
    router, their_router = neutron.router(public, ours), neighbour.router(public, theirs)
    one, other, foreign = site.boot(neutron.port(ours), neutron.port(ours), neighbour.port(theirs))

    for guest, its_router in ((one, router), (other, router), (foreign, their_router)):
        assert passes(tcp(guest, site.outside, OUTSIDE, 80)) == gateway_ip(its_router)
    assert passes(ping(site.outside, gateway_ip(router)))
    with site.outside.having("address", "198.51.100.1/32", "dev", "lo"):
        assert passes(ping(one, "198.51.100.1"))

    operator.update(
        "router", router, external_gateway_info={"network_id": public["id"], "enable_snat": False}
    )
    site.apply()
    with site.outside.having("route", "10.0.0.0/24", "via", gateway_ip(router)):
        assert passes(tcp(one, site.outside, OUTSIDE, 80)) == one.ip
        neutron.update("router", router, external_gateway_info={})
        site.apply()
        assert blocked(udp(one, site.outside, OUTSIDE, 7), udp(other, site.outside, OUTSIDE, 8))


def test_a_floating_ip_is_associated_moved_and_released(neutron, public, site):
    subnet = neutron.subnet()
    router = neutron.router(public, subnet)
    allow(neutron, protocol="tcp", port_range_min=22, port_range_max=22)
    one, other = site.boot(neutron.port(subnet), neutron.port(subnet))
    floating = neutron.floating_ip(public, one.port)
    address = floating["floating_ip_address"]

    for holder, bystander in ((one, other), (other, one)):
        neutron.update("floatingip", floating, port_id=holder.port["id"])
        site.apply()
        assert passes(tcp(site.outside, holder, address, 22)) == OUTSIDE
        assert passes(tcp(holder, site.outside, OUTSIDE, 80)) == address
        assert passes(tcp(bystander, site.outside, OUTSIDE, 80)) == gateway_ip(router)
        assert passes(tcp(bystander, holder, address, 22)) == gateway_ip(router)
        assert blocked(tcp(site.outside, bystander, address, 22), tcp(site.outside, holder, address, 23))

    neutron.delete("floatingip", floating)
    site.apply()
    assert blocked(tcp(site.outside, other, address, 22))
    assert passes(tcp(other, site.outside, OUTSIDE, 80)) == gateway_ip(router)


def test_a_released_floating_ip_serves_its_next_project_at_once(neutron, neighbour, operator, public, site):
    ports = []
    for project in (neutron, neighbour):
        project.router(public, subnet := project.subnet())
        allow(project)
        ports.append(project.port(subnet))
    ours, theirs = site.boot(*ports)
    floating = neutron.floating_ip(public, ours.port)
    address = floating["floating_ip_address"]
    site.apply()
    assert passes(tcp(site.outside, ours, address, 22))
    assert passes(tcp(theirs, ours, address, 22))

    neutron.delete("floatingip", floating)
    operator.floating_ip(public, theirs.port, floating_ip_address=address, project_id=neighbour.project_id)
    site.apply()
    assert passes(tcp(site.outside, theirs, address, 22))
    assert passes(tcp(ours, theirs, address, 22))
    assert blocked(udp(site.outside, ours, address, 7))


def test_a_router_serves_vlan_networks(operator, public, site):
    left, right = (
        operator.subnet(cidr, operator.create("network", **{"provider:network_type": "vlan"}))
        for cidr in ("10.0.1.0/24", "10.0.2.0/24")
    )
    router = operator.router(None, left, right)
    allow(operator)
    one, other = site.boot(operator.port(left), operator.port(right))
    assert passes(tcp(one, other, other.ip, 22)) == one.ip

    operator.update("router", router, external_gateway_info={"network_id": public["id"]})
    addresses = [operator.floating_ip(public, guest.port)["floating_ip_address"] for guest in (one, other)]
    site.apply()
    assert passes(tcp(one, other, other.ip, 22)) == one.ip
    for guest, address in zip((one, other), addresses, strict=True):
        assert Conversation(site.outside, guest, address, 22).carries(200_000)


def test_a_sender_of_packets_too_big_for_the_far_side_is_told_its_mtu(neutron, public, site):
    subnet = neutron.subnet()
    neutron.router(public, subnet)
    allow(neutron)
    guests = site.boot(neutron.port(subnet), neutron.port(subnet))
    addresses = [neutron.floating_ip(public, guest.port)["floating_ip_address"] for guest in guests]
    site.apply()

    for mtu in (1442, 1300):
        neutron.update("network", {"id": subnet["network_id"]}, mtu=mtu)
        site.apply()
        for guest, address in zip(guests, addresses, strict=True):
            guest.dhcp()
            assert learned_mtu(site.outside, address, 1500) == mtu
            assert Conversation(site.outside, guest, address, 22).carries(200_000)


def test_a_guest_is_told_the_mtu_of_a_smaller_network_beyond_its_router(neutron, operator, public, site):
    wide, narrow = neutron.subnet("10.0.1.0/24"), neutron.subnet("10.0.2.0/24")
    neutron.router(public, wide, narrow)
    operator.update("network", public, mtu=1400)
    sender, receiver = site.boot(neutron.port(wide), neutron.port(narrow))
    assert learned_mtu(sender, OUTSIDE, 1442) == 1400

    neutron.update("network", {"id": narrow["network_id"]}, mtu=1300)
    site.apply()
    assert learned_mtu(sender, receiver.ip, 1442) == 1300


def learned_mtu(sender, address, size):
    """Send packets of that size, which may not be fragmented, until the sender has learned better."""
    ip_mtu, ip_mtu_discover, probe = 14, 10, 3  # From <linux/in.h>.
    sender.run("ip", "route", "flush", "cache")

    def attempt():
        with sender.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
            out.connect((address, 9))
            if (mtu := out.getsockopt(socket.IPPROTO_IP, ip_mtu)) < size:
                return mtu
            out.setsockopt(socket.IPPROTO_IP, ip_mtu_discover, probe)
            out.send(bytes(size - 28))
        return None

    return eventually(attempt, "word that the packet is too big", seconds=20)
