"""Frames against a port's filter, on a real host. A cable plays the guest, so it can send anything."""

import ipaddress
import itertools
import socket
import struct
import uuid
from contextlib import contextmanager

import pytest

from cloudsite.network import service as networking
from compute.drivers.libvirt import filters
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.markup import element, render
from tests.libvirt.building import give_port, guest_from
from tests.network.building import Neutron, ips
from tests.ovn.namespaces import Namespace

pytestmark = pytest.mark.libvirt

PEER_MAC, VIRTUAL_MAC = "02:00:00:00:00:99", "00:00:5e:00:01:07"
UDP, GRE, ICMPV6, OSPF, VRRP = 17, 47, 58, 89, 112
EVERY_PROTOCOL = socket.htons(3)
_marks = itertools.count()


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return struct.pack("!H", ~total & 0xFFFF)


def frame(mac, source, target, protocol, head=b""):
    """A broadcast frame, unlike any other, whose IP payload begins with `head`."""
    source, target = ipaddress.ip_address(source).packed, ipaddress.ip_address(target).packed
    head = b"\x00\x00\x08\x00" if protocol == GRE else head  # The kernel reads it.
    payload = head + b"mark%028d" % next(_marks)
    if len(source) == 4:
        start = struct.pack("!BBHIBB", 0x45, 0, 20 + len(payload), 0, 255, protocol)
        header = b"\x08\x00" + start + checksum(start + source + target) + source + target
    else:
        header = b"\x86\xdd" + struct.pack("!IHBB", 6 << 28, len(payload), protocol, 255) + source + target
    return b"\xff" * 6 + bytes.fromhex(mac.replace(":", "")) + header + payload


def udp(source_port, target_port):
    return struct.pack("!HHHH", source_port, target_port, 40, 0)


class End:
    """One end of the filtered path."""

    def __init__(self, namespace, device):
        self.socket = namespace.socket(socket.AF_PACKET, socket.SOCK_RAW, EVERY_PROTOCOL)
        self.socket.bind((device, 0))
        self.socket.settimeout(0.15)

    def reaches(self, other, *frames):
        """Whether each frame does. A bridge has forwarded one by the time that it is sent."""
        for each in frames:
            self.socket.send(each)
        heard = []
        try:
            while True:
                heard.append(other.socket.recv(2048))
        except TimeoutError:
            return [each in heard for each in frames]


@pytest.fixture
def filtered(cloud, lab, tmp_path):
    """`with filtered(guest) as (inside, outside)` puts its port's filter between two cables."""
    machine, bench = lab.machines[0], Namespace(tmp_path / "log")
    machine.run("ip", "link", "add", "bench", "up", "type", "bridge", "mcast_snooping", "0")
    for name in ("inside", "outside"):
        cable = f"ip link add {name} up master bench type veth peer name {name} netns {bench.path}"
        machine.run(*cable.split())
        bench.run("ip", "link", "set", name, "up")

    @contextmanager
    def filtering(guest):
        (port,), host = networking.interfaces(str(guest.uuid), with_rules=True), connect(machine.uri)
        defined = host.nwfilterDefineXML(render(filters.definition(guest.uuid, port)))
        binding = element(
            "filterbinding",
            element("owner", element("name", "bench"), element("uuid", str(uuid.uuid4()))),
            element("portdev", name="inside"),
            element("mac", address=port.mac_address),
            element("filterref", filter=filters.name(guest.uuid, port.port_id)),
        )
        bound = host.nwfilterBindingCreateXML(render(binding))
        try:
            yield End(bench, "inside"), End(bench, "outside")
        finally:
            bound.delete()
            defined.undefine()

    yield filtering
    for name in ("inside", "outside", "bench"):
        machine.run("ip", "link", "delete", name)
    bench.close()


@pytest.fixture
def neutron(member):
    return Neutron(member)


def allow(neutron, **fields):
    (group,) = neutron.list("security_group", "name=default")
    neutron.create("security_group_rule", security_group_id=group["id"], **{"direction": "ingress", **fields})


def test_address_pairs_may_be_sent_from_and_are_no_members_of_their_groups(neutron, member, image, filtered):
    subnet = neutron.subnet()
    guest, other = (give_port(member, guest_from(image), subnet["network_id"]) for _ in range(2))
    anywhere = [{"ip_address": "0.0.0.0/0"}]
    (peer,) = ips(neutron.update("port", {"id": other.port_ids[0]}, allowed_address_pairs=anywhere))

    before = networking.firewall_versions([str(guest.uuid)])
    pairs = [{"ip_address": "10.7.0.0/24"}, {"ip_address": "fd07::7", "mac_address": VIRTUAL_MAC}]
    port = neutron.update("port", {"id": guest.port_ids[0]}, allowed_address_pairs=pairs)
    assert networking.firewall_versions([str(guest.uuid)]) != before
    mac, (own,) = port["mac_address"], ips(port)
    senders = [(mac, own), (mac, "10.7.0.9"), (VIRTUAL_MAC, "fd07::7")]
    forgers = [(mac, "10.7.1.9"), (mac, "fd07::7"), (VIRTUAL_MAC, own), (PEER_MAC, own)]
    with filtered(guest) as (inside, outside):
        sent = [frame(*each, "fd09::9" if ":" in each[1] else "10.9.0.9", GRE) for each in senders + forgers]
        assert inside.reaches(outside, *sent) == [True] * 3 + [False] * 4
        arriving = [frame(PEER_MAC, source, own, UDP, udp(5, 5)) for source in (peer, "10.8.1.3")]
        assert outside.reaches(inside, *arriving) == [True, False]


@pytest.mark.parametrize(("ethertype", "prefix"), [("IPv4", "10.{}.0.{}"), ("IPv6", "fd0{}::{}")])
def test_a_rule_for_a_protocol_that_iptables_is_not_told_of_opens_only_that(
    neutron, member, image, filtered, ethertype, prefix
):
    length = 24 if ethertype == "IPv4" else 64
    subnet = neutron.subnet(f"{prefix.format(1, 0)}/{length}")
    guest = give_port(member, guest_from(image), subnet["network_id"])
    for rule in neutron.list("security_group_rule", "direction=egress"):
        neutron.delete("security_group_rule", rule)
    remote = {"ethertype": ethertype, "remote_ip_prefix": f"{prefix.format(7, 0)}/{length}"}
    allow(neutron, protocol="vrrp", **remote)
    allow(neutron, protocol="udp", port_range_min=53, port_range_max=53, **remote)
    allow(neutron, protocol="gre", direction="egress", **remote)

    port = neutron.show("port", {"id": guest.port_ids[0]})
    mac, (own,), near, far = port["mac_address"], ips(port), prefix.format(7, 9), prefix.format(8, 9)
    with filtered(guest) as (inside, outside):
        arriving = [(near, VRRP, b""), (near, UDP, udp(5, 53))]
        arriving += [(far, VRRP, b""), (near, OSPF, b""), (near, UDP, udp(5, 54))]
        frames = [frame(PEER_MAC, source, own, *rest) for source, *rest in arriving]
        assert outside.reaches(inside, *frames) == [True, True, False, False, False]
        leaving = [(own, near, GRE), (own, far, GRE), (own, near, OSPF), (own, near, UDP, udp(6, 6))]
        frames = [frame(mac, *each) for each in (*leaving, (far, near, GRE))]
        assert inside.reaches(outside, *frames) == [True, False, False, False, False]


def test_a_physical_router_can_serve_a_subnet_that_is_added_later(neutron, member, image, filtered):
    network = {"id": neutron.subnet()["network_id"]}
    guest = give_port(member, guest_from(image), network["id"])
    before = networking.firewall_versions([str(guest.uuid)])
    neutron.subnet("fd01::/64", network, ipv6_address_mode="dhcpv6-stateless")
    assert networking.firewall_versions([str(guest.uuid)]) != before

    port = neutron.show("port", {"id": guest.port_ids[0]})
    mac, (own,) = port["mac_address"], [ip for ip in ips(port) if ":" in ip]
    link_local, advertisement = own.replace("fd01", "fe80"), bytes([134, 0, 0, 0])
    with filtered(guest) as (inside, outside):
        arriving = [
            frame(PEER_MAC, "fe80::1", "ff02::1", ICMPV6, advertisement),
            frame(PEER_MAC, "fe80::1", link_local, UDP, udp(547, 546)),
            frame(PEER_MAC, "fe80::1", link_local, UDP, udp(547, 22)),
        ]
        assert outside.reaches(inside, *arriving) == [True, True, False]
        leaving = [
            frame(mac, link_local, "ff02::1:2", UDP, udp(546, 547)),
            frame(mac, own, "fd09::9", UDP, udp(5, 5)),
            frame(mac, link_local, "ff02::1", ICMPV6, advertisement),
        ]
        assert inside.reaches(outside, *leaving) == [True, True, False]
