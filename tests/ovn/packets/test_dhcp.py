"""What a guest learns by DHCP."""

import socket
import struct

import pytest

from tests.network.building import ips
from tests.ovn.packets.site import allow
from tests.ovn.packets.traffic import blocked, mac, passes, ping, receive, udp

pytestmark = pytest.mark.packets


def options(given):
    return [{"opt_name": name, "opt_value": value} for name, value in given.items()]


def test_a_lease_has_the_address_name_servers_routes_and_mtu_and_follows_changes(neutron, site):
    routes = [{"destination": "172.16.0.0/16", "nexthop": "10.0.0.9"}]
    subnet = neutron.subnet("10.0.0.0/24", dns_nameservers=["10.0.0.54", "10.0.0.53"], host_routes=routes)
    (guest,) = site.plug(port := neutron.port(subnet))

    lease = guest.dhcp()
    assert (lease["ip"], lease["mask"], lease["router"]) == (*ips(port), "24", "10.0.0.1")
    assert (lease["dns"], lease["mtu"]) == ("10.0.0.54 10.0.0.53", "1442")
    routes = {route["dst"]: route.get("gateway") for route in guest.show("route")}
    assert routes == {"default": "10.0.0.1", "10.0.0.0/24": None, "172.16.0.0/16": "10.0.0.9"}

    neutron.update("subnet", subnet, dns_nameservers=[], host_routes=[], gateway_ip=None)
    neutron.update("network", {"id": subnet["network_id"]}, mtu=1300)
    neutron.update("port", port, fixed_ips=[{"ip_address": "10.0.0.77"}])
    site.apply()
    lease = guest.dhcp()
    assert (lease["ip"], lease["mtu"]) == ("10.0.0.77", "1300")
    assert not {"dns", "router", "staticroutes"} & lease.keys()

    neutron.update("subnet", subnet, enable_dhcp=False)
    site.apply()
    assert not guest.dhcp(tries=1)


def test_extra_options_reach_their_port_alone_and_follow_the_subnet(neutron, site):
    subnet = neutron.subnet(dns_nameservers=["192.168.0.53"])
    extra = {
        "ntp-server": "192.168.0.7,192.168.0.8",
        "domain-name": "example.org",
        "domain-search": "example.org,example.net",
        "hostname": "web",
        "mtu": "1400",
        "lease-time": "600",
        "tftp-server": "boot.example.org",
        "bootfile-name": "pxelinux.0",
        "classless-static-route": "172.16.0.0/16,192.168.0.9",
    }
    special, plain = site.plug(neutron.port(subnet, extra_dhcp_opts=options(extra)), neutron.port(subnet))
    neutron.update("subnet", subnet, dns_nameservers=["192.168.0.54"])
    site.apply()

    expected = {
        "ntpsrv": "192.168.0.7 192.168.0.8",
        "domain": "example.org",
        "search": "example.org example.net",
        "hostname": "web",
        "mtu": "1400",
        "lease": "600",
        "tftp": "boot.example.org",
        "bootfile": "pxelinux.0",
        "staticroutes": "172.16.0.0/16 192.168.0.9",
    }
    assert special.dhcp().items() >= {**expected, "dns": "192.168.0.54"}.items()
    lease = plain.dhcp()
    assert lease["dns"] == "192.168.0.54" and not lease.items() & expected.items()

    neutron.update("port", special.port, extra_dhcp_opts=options(dict.fromkeys(extra)))
    site.apply()
    assert special.dhcp() == {**lease, "ip": ips(special.port)[0]}


def test_a_guest_whose_groups_allow_nothing_renews_its_lease_and_sends_nothing_else(neutron, site):
    neutron.router(None, subnet := neutron.subnet())
    allow(neutron)
    guest, other = site.boot(neutron.port(subnet), neutron.port(subnet))
    disguised = udp(guest, other, other.ip, 67, source=(guest.ip, 68))
    assert passes(disguised)

    neutron.update("port", guest.port, security_groups=[])
    site.apply()
    assert passes(renewal(guest, guest.dhcp()["serverid"]))
    assert blocked(disguised)


def test_ovn_takes_every_option_at_its_largest(neutron, site):
    addresses, text = ",".join(["1.1.1.1"] * 32), "t" * 255
    values = {"3": "192.168.0.9", "23": "255", "26": "65535", "51": "4294967295", "119": ",".join("a" * 85)}
    values |= dict.fromkeys(("6", "7", "42", "121", "150"), addresses)
    values |= dict.fromkeys(("12", "66", "67", "210", "252"), text)
    values["15"] = ".".join(["d" * 62] * 4)
    subnet = neutron.subnet(dns_nameservers=["2001:db8::53", "192.168.0.53"])
    neutron.port(subnet, status=400, extra_dhcp_opts=options({"119": ",".join("a" * 86)}))
    (guest,) = site.boot(neutron.port(subnet))
    assert guest.dhcp()["dns"] == "192.168.0.53"

    for some in (list(values)[start::4] for start in range(4)):
        given = {code: values[code] if code in some else None for code in values}
        neutron.update("port", guest.port, extra_dhcp_opts=options(given))
        site.apply()
        assert passes(renewal(guest, "255.255.255.255")).keys() >= set(map(int, some))


def test_hostile_text_stays_text_and_all_else_keeps_working(neutron, site):
    hostile = "x\"); drop; /* \\ ' || 1 == 1 $a @b {"
    subnet = neutron.subnet(network=neutron.create("network", name=hostile), name=hostile)
    group = neutron.create("security_group", name=hostile, description=hostile)
    allow(neutron, group, protocol="icmp", description=hostile)
    neutron.router(None, subnet, name=hostile)
    for value in ('a"b', "a\nb", "a\\"):
        neutron.port(subnet, status=400, extra_dhcp_opts=options({"bootfile-name": value}))
    allow(neutron, group, status=400, protocol="vrrp", port_range_min=1, port_range_max=2)
    allow(neutron, group, status=400, protocol="dccp", port_range_min=1, port_range_max=2)
    allow(neutron, group, status=400, remote_ip_prefix="10.0.0.0/8 || 1")
    text = "a); drop; /* {b}, $c = @d // '"
    fields = {"name": hostile, "device_id": hostile, "security_groups": [group["id"]]}
    extra = options({"bootfile-name": text, "tftp-server": text, "wpad": text, "path-prefix": text})

    one, other = site.boot(neutron.port(subnet, extra_dhcp_opts=extra, **fields), neutron.port(subnet))

    lease = one.dhcp()
    assert lease["bootfile"] == lease["wpad"] == text
    assert passes(ping(other, one.ip)) and passes(ping(one, "192.168.0.1"))


def renewal(guest, server):
    """Traffic that asks to keep the guest's lease. It returns the acknowledgement's options, by code."""

    def attempt(seconds):
        request = struct.pack("!4BI4x4s12x", 1, 1, 6, 0, 7, socket.inet_aton(guest.ip))
        request += mac(guest.port["mac_address"]).ljust(208, b"\0") + bytes([99, 130, 83, 99, 53, 1, 3, 255])
        with guest.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            client.bind(("", 68))
            client.sendto(request, (server, 67))
            answer = receive(client, lambda reply: reply[240:243] == bytes([53, 1, 5]), seconds)
        return answer and options_in(answer[0][240:])

    return attempt


def options_in(data):
    found = {}
    while data[0] not in (0, 255):
        found[data[0]], data = data[2 : 2 + data[1]], data[2 + data[1] :]
    return found
