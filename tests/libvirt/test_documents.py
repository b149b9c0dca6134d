"""What the driver writes for a host or a guest to read. No host is needed."""

import io
import json
import uuid
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import canonicalize, fromstring

import libvirt
import pycdlib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudsite.core.errors import InvalidField
from cloudsite.network.service import FirewallRule, FixedAddress, Interface
from compute.drivers import DriverError, Guest, ImpossibleMachine, Size
from compute.drivers.libvirt import config_drive, domains, filters, ports, uris
from compute.drivers.libvirt.cards import CardSettings
from compute.drivers.libvirt.connection import Refused
from compute.drivers.libvirt.markup import attribute, element, render
from compute.drivers.libvirt.options import BRIDGES, VLANS
from compute.drivers.machine import Bandwidth, Bus, CpuLimits, Machine

GUEST = Guest(uuid.uuid4(), "web", "web-1", "project", Size(1, 64, 1), "image")
V4 = FixedAddress(
    "10.0.0.5", 4, "s4", "10.0.0.0/24", "10.0.0.1", ("10.0.0.2",), (("10.9.0.0/16", "10.0.0.9"),)
)
V6 = FixedAddress("fd00::5", 6, "s6", "fd00::/64", "fd00::1", (), ())
PORT = Interface(
    "p1", "n1", "fa:00:00:00:00:01", "ACTIVE", True, "", 1450, "physnet1", None, (V4, V6), True, ()
)


def read(drive, path):
    iso, content = pycdlib.PyCdlib(), io.BytesIO()
    iso.open_fp(io.BytesIO(drive))
    assert iso.pvd.volume_identifier.strip() == b"config-2"
    iso.get_file_from_iso_fp(content, rr_path=f"/openstack/{path}")
    return content.getvalue()


@given(st.text())
def test_any_text_stays_text_in_xml(text):
    node = fromstring(render(element("a", text, name=text)))
    assert len(node) == 0 and list(node.attrib) == ["name"]
    assert not text.isprintable() or node.get("name") == text


def test_a_config_drive_holds_what_the_server_was_given():
    guest = replace(
        GUEST,
        key_name="mine",
        public_key="ssh-ed25519 AAAA",
        metadata={"colour": 'b"lue'},
        user_data=b"#!/bin/sh\n\xff",
        files={"/etc/../motd": b"hello"},
    )
    drive = config_drive.build(guest, [])
    data = json.loads(read(drive, "latest/meta_data.json"))
    assert (data["uuid"], data["hostname"], data["meta"]) == (str(guest.uuid), "web-1", {"colour": 'b"lue'})
    assert data["public_keys"] == {"mine": "ssh-ed25519 AAAA"}
    assert data["files"] == [{"path": "/etc/../motd", "content_path": "/content/0000"}]
    assert read(drive, "content/0000") == b"hello"
    assert read(drive, "2018-08-27/user_data") == guest.user_data


def test_network_data_is_static_and_has_one_default_route_for_each_ip_version():
    second = replace(PORT, port_id="p2", addresses=(replace(V4, ip="10.0.0.6", routes=()),))
    data = json.loads(read(config_drive.build(GUEST, [PORT, second]), "latest/network_data.json"))
    assert [(link["id"], link["mtu"]) for link in data["links"]] == [("tapp1", 1450), ("tapp2", 1450)]
    assert [(each["type"], each["ip_address"], each["netmask"]) for each in data["networks"]] == [
        ("ipv4", "10.0.0.5", "255.255.255.0"),
        ("ipv6", "fd00::5", "ffff:ffff:ffff:ffff::"),
        ("ipv4", "10.0.0.6", "255.255.255.0"),
    ]
    routes = [[(route["network"], route["gateway"]) for route in each["routes"]] for each in data["networks"]]
    assert routes == [[("0.0.0.0", "10.0.0.1"), ("10.9.0.0", "10.0.0.9")], [("::", "fd00::1")], []]
    assert data["services"] == [{"type": "dns", "address": "10.0.0.2"}]


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("slaac", "ipv6_slaac"),
        ("dhcpv6-stateless", "ipv6_dhcpv6-stateless"),
        ("dhcpv6-stateful", "ipv6_dhcpv6-stateful"),
        (None, "ipv6"),
    ],
)
def test_network_data_on_ovn_leaves_to_the_guest_what_it_can_get_by_itself(mode, kind):
    leased = replace(V4, mode="dhcp")
    port = replace(
        PORT, addresses=(leased, replace(leased, ip="10.0.0.6", routes=()), replace(V6, mode=mode))
    )

    def networks(on_ovn):
        drive = config_drive.build(GUEST, [port], on_ovn=on_ovn)
        return json.loads(read(drive, "latest/network_data.json"))["networks"]

    assert [each["type"] for each in networks(False)] == ["ipv4", "ipv4", "ipv6"]
    first, second, third = networks(True)
    assert (first["type"], third["type"]) == ("ipv4_dhcp", kind)
    assert (second["type"], second["ip_address"], second["routes"]) == ("ipv4", "10.0.0.6", [])


def test_a_port_without_port_security_has_no_rules():
    assert filters.definition(GUEST.uuid, replace(PORT, port_security=False)).findall("rule") == []


@pytest.mark.parametrize("protocol_and_ports", [(0, None, None), (33, 80, 80), (136, 80, 80)])
def test_a_rule_that_libvirt_cannot_express_opens_nothing_and_is_logged(protocol_and_ports, caplog):
    port = replace(PORT, rules=(FirewallRule("ingress", 4, *protocol_and_ports, None),))
    assert render(filters.definition(GUEST.uuid, port)) == render(filters.definition(GUEST.uuid, PORT))
    assert "cannot express" in caplog.text


def test_a_port_joins_the_bridge_of_its_physical_network_and_vlan(set_option):
    def joined(**changes):
        card = ports.card_for(replace(PORT, **changes))
        return attribute(card, "source", "bridge"), attribute(card, "vlan/tag", "id")

    set_option(BRIDGES, "physnet1=br0, storage=br1")
    assert joined() == ("br0", "")
    assert joined(physical_network="storage", vlan=7) == ("br1v7", "")
    set_option(VLANS, "tags")
    assert joined(vlan=7) == ("br0", "7")
    with pytest.raises(DriverError, match="CLOUDSITE_LIBVIRT_BRIDGES"):
        joined(physical_network="other")
    with pytest.raises(DriverError, match="tunnelled, and the host is not on OVN"):
        joined(physical_network="")


@pytest.mark.parametrize(
    ("uri", "migration"),
    [
        ("qemu:///system", None),
        ("qemu+unix:///session?socket=/run/sock", None),
        ("qemu+ssh://root@node1.example:2222/system", "tcp://node1.example"),
        ("qemu+tls://[fd00::1]/system", "tcp://[fd00::1]"),
    ],
)
def test_memory_is_sent_to_the_host_that_the_uri_names(uri, migration):
    uris.check(uri)
    assert uris.migration_uri(uri) == migration


@pytest.mark.parametrize(
    "uri", ["", "node1", "xen:///system", "qemu+tcp://node1/system", "qemu+ssh:///system", "qemu://[/system"]
)
def test_other_uris_are_refused(uri):
    with pytest.raises(InvalidField, match="qemu:///system"):
        uris.check(uri)


class Folder:
    path = "/guest"

    def names(self):
        return ["config.iso", "installer.iso", "root.qcow2"]


def test_a_guest_that_asks_for_nothing_has_the_machine_that_it_always_had():
    owner = uuid.uuid4()
    domain = domains.definition(GUEST, owner, domains.KVM, Folder(), [ports.card_for(PORT)])
    expected = Path(__file__).with_name("usual-domain.xml").read_text().format(guest=GUEST.uuid, owner=owner)
    assert canonicalize(render(domain)) == canonicalize(expected, strip_text=True)


def test_limits_reach_the_domain_and_a_card_that_is_attached_later():
    limits = {
        "inbound": Bandwidth(100, 200, 300),
        "outbound": Bandwidth(50),
        "cpu_limits": CpuLimits(2, 0, 5000),
    }
    guest = replace(GUEST, machine=Machine(**limits))
    domain = domains.definition(guest, uuid.uuid4(), domains.KVM, Folder(), [ports.card_for(PORT)])
    assert {each.tag: each.text for each in domain.find("cputune")} == {"shares": "2", "quota": "5000"}
    later = ports.card_for(PORT)
    CardSettings.recorded_in(fromstring(render(domain))).apply(later)
    for card in (domain.find("devices/interface"), later):
        assert {each.tag: each.attrib for each in card.find("bandwidth")} == {
            "inbound": {"average": "100", "peak": "200", "burst": "300"},
            "outbound": {"average": "50"},
        }


def test_on_ovn_the_inbound_average_is_the_peak_too_since_only_that_is_enforced():
    CardSettings(inbound=Bandwidth(100, 200)).apply(card := ports.ovs_card_for(PORT))
    assert card.find("bandwidth/inbound").attrib == {"average": "100", "peak": "100"}


def test_a_fifth_disk_on_ide_is_refused():
    guest = replace(GUEST, machine=Machine(disk_bus=Bus.IDE))
    volumes = [
        element("disk", element("target", dev=name, bus="ide"), device="disk") for name in ("vdvb", "vdvc")
    ]
    with pytest.raises(ImpossibleMachine, match="room for 4 disks"):
        domains.definition(guest, uuid.uuid4(), domains.KVM, Folder(), volumes)


def test_an_error_of_libvirts_shows_no_directory_of_the_host():
    error = libvirt.libvirtError("")  # It takes its words from the thread's last error, if there was one.
    error.args = ("Could not open '/var/lib/x.1/root.qcow2' for qemu:///system, nor /srv/a/b: I/O",)
    assert Refused(error).message.endswith("Could not open 'root.qcow2' for qemu:///system, nor b: I/O")
