"""IPv6: router advertisements, both kinds of DHCPv6, routing and groups."""

import socket
import struct

import pytest

from tests.kit.waiting import eventually
from tests.network.building import ips
from tests.ovn.lab import OUTSIDE_V6
from tests.ovn.packets.site import allow
from tests.ovn.packets.traffic import blocked, icmp_message, mac, passes, ping, receive, tcp, udp

pytestmark = pytest.mark.packets

SOLICIT, REQUEST, INFORMATION_REQUEST = 1, 3, 11
CLIENT_ID, SERVER_ID, IA_NA, IA_ADDRESS, WANTED_OPTIONS, DNS_SERVERS = 1, 2, 3, 5, 6, 23
ROUTER_SOLICITATION, ROUTER_ADVERTISEMENT = 133, 134
MANAGED, OTHER_CONFIGURATION = 0x80, 0x40
NAME_SERVER = "2001:db8::53"


def subnet_in(mode, neutron, cidr="2001:db8:1::/64"):
    return neutron.subnet(
        cidr, ipv6_ra_mode=mode, ipv6_address_mode=mode, dns_nameservers=["192.0.2.53", NAME_SERVER]
    )


def test_slaac_gives_the_ports_address_and_a_way_to_other_subnets_and_outside(
    neutron, operator, public, site
):
    operator.subnet("2001:db8:ffff::/64", public, enable_dhcp=False, gateway_ip=OUTSIDE_V6)
    left, right = subnet_in("slaac", neutron), subnet_in("slaac", neutron, "2001:db8:2::/64")
    router = neutron.router(public, left, right)
    one, other = site.plug(neutron.port(left), neutron.port(right))

    for guest in (one, other):
        assert not advertisement(guest)[5] & (MANAGED | OTHER_CONFIGURATION)
        assert eventually(lambda guest=guest: addresses(guest)) == ips(guest.port)
    assert one.run("cat", "/proc/sys/net/ipv6/conf/eth0/mtu") == "1442"
    assert passes(tcp(one, other, *ips(other.port), 22)) == ips(one.port)[0]

    (gateway,) = (
        ip for ip in ips({"fixed_ips": router["external_gateway_info"]["external_fixed_ips"]}) if ":" in ip
    )
    with (
        site.outside.having("route", left["cidr"], "via", gateway),
        site.outside.having("address", "2001:db8:eeee::1/128", "dev", "lo"),
    ):
        assert passes(tcp(one, site.outside, "2001:db8:eeee::1", 80)) == ips(one.port)[0]
        inward = tcp(site.outside, one, *ips(one.port), 22), ping(site.outside, *ips(one.port))
        rules = [allow(neutron, ethertype="IPv6", protocol=protocol) for protocol in ("tcp", "icmp")]
        site.apply()
        assert all(map(passes, inward))
        for rule in rules:
            neutron.delete("security_group_rule", rule)
        allow(neutron, ethertype="IPv4")
        site.apply()
        assert blocked(*inward)


def test_stateless_dhcpv6_gives_name_servers_and_slaac_the_address(neutron, site):
    neutron.router(None, subnet := subnet_in("dhcpv6-stateless", neutron))
    (guest,) = site.plug(neutron.port(subnet, security_groups=[]))

    assert advertisement(guest)[5] & (MANAGED | OTHER_CONFIGURATION) == OTHER_CONFIGURATION
    assert eventually(lambda: addresses(guest)) == ips(guest.port)
    assert dhcpv6(guest, INFORMATION_REQUEST)[DNS_SERVERS] == packed(NAME_SERVER)


def test_stateful_dhcpv6_gives_the_ports_address_and_its_own_options(neutron, site):
    neutron.router(None, subnet := subnet_in("dhcpv6-stateful", neutron))
    extra = [{"opt_name": "dns-server", "opt_value": "2001:db8::54", "ip_version": 6}]
    guests = site.plug(neutron.port(subnet), neutron.port(subnet, extra_dhcp_opts=extra))

    for guest, name_server in zip(guests, (NAME_SERVER, "2001:db8::54"), strict=True):
        assert advertisement(guest)[5] & MANAGED
        offer = dhcpv6(guest, SOLICIT, {IA_NA: bytes([0, 0, 0, 1]) + bytes(8)})
        reply = dhcpv6(guest, REQUEST, {code: offer[code] for code in (SERVER_ID, IA_NA)})
        assert options_in(reply[IA_NA][12:])[IA_ADDRESS][:16] == packed(*ips(guest.port))
        assert reply[DNS_SERVERS] == packed(name_server)
        assert not addresses(guest)
        guest.run("ip", "address", "add", f"{ips(guest.port)[0]}/128", "dev", "eth0")
    assert passes(ping(guests[0], *ips(guests[1].port)))


def test_a_guest_can_forge_no_ipv6_address_or_dhcp_server(neutron, site):
    neutron.router(None, subnet := subnet_in("slaac", neutron))
    allow(neutron, ethertype="IPv6")
    forger, victim = site.plug(neutron.port(subnet, port_security_enabled=False), neutron.port(subnet))
    for guest in (forger, victim):
        advertisement(guest)
    forger.run("ip", "address", "add", "2001:db8:1::99/128", "dev", "eth0")
    (own,), (target,) = ips(forger.port), ips(victim.port)

    forgeries = [
        udp(forger, victim, target, 7, source=("2001:db8:1::99", 0)),
        udp(forger, victim, target, 546, source=(own, 547)),
    ]
    assert all(map(passes, forgeries))
    neutron.update(
        "port", forger.port, port_security_enabled=True, security_groups=victim.port["security_groups"]
    )
    site.apply()
    assert passes(udp(forger, victim, target, 7, source=(own, 0)))
    for forgery in forgeries:
        assert blocked(forgery)


def test_a_guest_with_only_ipv4_cannot_pose_as_an_ipv6_router(neutron, site):
    subnet = neutron.subnet()
    forger, victim = site.plug(*(neutron.port(subnet, port_security_enabled=False) for _ in range(2)))

    def rogue_router(seconds):
        with icmpv6(forger) as out, icmpv6(victim) as into:
            message = icmp_message(ROUTER_ADVERTISEMENT, 0, bytes(8))
            out.sendto(message, ("ff02::1", 0))
            return receive(into, lambda data: data[4:] == message[4:], seconds)

    assert passes(rogue_router)
    neutron.update("port", forger.port, port_security_enabled=True)
    site.apply()
    assert blocked(rogue_router)


def addresses(guest):
    (link,) = guest.show("address", "show", "eth0")
    return [each["local"] for each in link["addr_info"] if each["scope"] == "global"]


def packed(address):
    return socket.inet_pton(socket.AF_INET6, address)


def on_link(guest, *kind):
    opened = guest.socket(socket.AF_INET6, *kind)
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
    return opened


def icmpv6(guest):
    raw = on_link(guest, socket.SOCK_RAW, socket.IPPROTO_ICMPV6)
    raw.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
    return raw


def advertisement(guest):
    """Ask for one now. The guest's kernel, which would ask in some seconds, acts on the answer."""

    def attempt(seconds):
        with icmpv6(guest) as raw:
            raw.sendto(bytes([ROUTER_SOLICITATION]) + bytes(7), ("ff02::2", 0))
            return receive(raw, lambda data: data[0] == ROUTER_ADVERTISEMENT, seconds)

    return passes(attempt)[0]


def dhcpv6(guest, kind, options=None):
    """The options in the answer to a message (RFC 8415)."""
    identity = struct.pack("!HH", 3, 1) + mac(guest.port["mac_address"])
    options = {CLIENT_ID: identity, WANTED_OPTIONS: DNS_SERVERS.to_bytes(2), **(options or {})}
    header = bytes([kind, 0, 0, kind])
    body = b"".join(struct.pack("!HH", code, len(value)) + value for code, value in options.items())

    def attempt(seconds):
        with on_link(guest, socket.SOCK_DGRAM) as client:
            client.bind(("::", 546))
            client.sendto(header + body, ("ff02::1:2", 547))
            return receive(client, lambda data: data[1:4] == header[1:], seconds)

    return options_in(passes(attempt)[0][4:])


def options_in(data):
    found = {}
    while data:
        code, length = struct.unpack_from("!HH", data)
        found[code], data = data[4 : 4 + length], data[4 + length :]
    return found
