"""Which addresses a guest may use."""

import pytest

from tests.ovn.lab import OUTSIDE
from tests.ovn.packets.site import allow, at
from tests.ovn.packets.traffic import BROADCAST, arp_frame, blocked, frame, passes, tcp, udp, udp_frame

pytestmark = pytest.mark.packets

OTHER_MAC = "fa:16:3e:99:99:99"


def datagram(sender, receiver, *, mac=None, ip=None, ports=(7, 7)):
    source = mac or sender.port["mac_address"], ip or sender.ip, ports[0]
    destination = receiver.port["mac_address"], receiver.ip, ports[1]
    return frame(sender, receiver, lambda token: udp_frame(source, destination, token))


def arp_claim(sender, receiver, ip):
    ends = sender.port["mac_address"], ip, receiver.port["mac_address"], receiver.ip
    return frame(sender, receiver, lambda token: arp_frame(*ends, token))


def test_forged_addresses_and_rogue_dhcp_pass_only_with_port_security_off(neutron, site):
    subnet = neutron.subnet()
    allow(neutron)
    forger, victim = site.boot(neutron.port(subnet, port_security_enabled=False), neutron.port(subnet))
    offer = (forger.port["mac_address"], forger.ip, 67), (BROADCAST, "255.255.255.255", 68)
    forgeries = [
        datagram(forger, victim, mac=OTHER_MAC),
        datagram(forger, victim, ip="192.168.0.99"),
        arp_claim(forger, victim, "192.168.0.99"),
        datagram(forger, victim, ports=(67, 68)),
        frame(forger, victim, lambda token: udp_frame(*offer, token)),
    ]
    assert all(map(passes, forgeries))

    neutron.update(
        "port", forger.port, port_security_enabled=True, security_groups=victim.port["security_groups"]
    )
    site.apply()
    assert passes(datagram(forger, victim)) and passes(arp_claim(forger, victim, forger.ip))
    for forgery in forgeries:
        assert blocked(forgery)


def test_a_port_without_security_receives_anything_for_any_address(neutron, site):
    subnet = neutron.subnet()
    sender, open_guest = site.boot(neutron.port(subnet), neutron.port(subnet, port_security_enabled=False))
    open_guest.shell(f"ip link set eth0 address {OTHER_MAC}; ip address add 192.168.0.99/24 dev eth0")
    assert passes(tcp(sender, open_guest, "192.168.0.99", 22))


def test_an_address_pair_allows_its_own_addresses_and_no_others(neutron, site):
    subnet = neutron.subnet()
    allow(neutron)
    pairs = [{"ip_address": "172.16.0.0/24"}, {"ip_address": "192.168.0.99", "mac_address": OTHER_MAC}]
    sender, receiver = site.boot(neutron.port(subnet, allowed_address_pairs=pairs), neutron.port(subnet))
    paired = [
        datagram(sender, receiver, ip="172.16.0.9"),
        datagram(sender, receiver, ip="192.168.0.99", mac=OTHER_MAC),
    ]
    assert all(map(passes, paired))
    assert blocked(datagram(sender, receiver, ip="172.16.1.9"), datagram(sender, receiver, mac=OTHER_MAC))

    sender.shell(f"ip link set eth0 address {OTHER_MAC}; ip address add 192.168.0.99/24 dev eth0")
    assert passes(udp(receiver, sender, "192.168.0.99", 7))

    neutron.update("port", sender.port, allowed_address_pairs=[{"ip_address": "0.0.0.0/0"}])
    site.apply()
    assert passes(datagram(sender, receiver, ip="198.51.100.9"))

    neutron.update("port", sender.port, allowed_address_pairs=[])
    site.apply()
    assert blocked(*paired)


def test_a_shared_address_and_its_floating_ip_go_to_the_guest_that_announces_it(neutron, public, site):
    subnet, shared = neutron.subnet(), "192.168.0.99"
    neutron.router(public, subnet)
    allow(neutron)
    floating = neutron.floating_ip(public, neutron.port(subnet, fixed_ips=at(shared)))["floating_ip_address"]
    pairs = {"allowed_address_pairs": [{"ip_address": shared}]}
    *servers, client = site.boot(
        neutron.port(subnet, **pairs), neutron.port(subnet, **pairs), neutron.port(subnet)
    )

    for server in servers:
        with server.having("address", f"{shared}/32", "dev", "eth0"):
            server.announce(shared)
            assert passes(tcp(client, server, shared, 80)) == client.ip
            assert passes(tcp(site.outside, server, floating, 80)) == OUTSIDE
