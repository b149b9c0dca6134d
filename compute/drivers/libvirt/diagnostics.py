"""A running guest's counters, as its host has kept them since its QEMU began."""

from xml.etree.ElementTree import fromstring

import libvirt

from compute.drivers.errors import NoCounters
from compute.drivers.libvirt.connection import Remote, tolerating
from compute.drivers.libvirt.markup import attribute
from compute.drivers.protocol import CardCounters, Diagnostics, DiskCounters

_JUST_UNPLUGGED = libvirt.VIR_ERR_INVALID_ARG


def read(domain: Remote) -> Diagnostics:
    with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):  # It has just stopped.
        if domain.state()[0] == libvirt.VIR_DOMAIN_RUNNING:
            return _read(domain)
    raise NoCounters


def _read(domain: Remote) -> Diagnostics:
    description = fromstring(domain.XMLDesc())
    disks, cards = [], []
    for disk in description.iterfind("devices/disk"):
        with tolerating(_JUST_UNPLUGGED):
            name = attribute(disk, "target", "dev")
            disks.append(DiskCounters(name, *map(_known, domain.blockStats(name))))
    for card in description.iterfind("devices/interface"):
        with tolerating(_JUST_UNPLUGGED):
            name, mac = attribute(card, "target", "dev"), attribute(card, "mac", "address")
            counters = domain.interfaceStats(name) if name else ()
            cards.append(CardCounters(name or mac, mac, *map(_known, counters)))
    return Diagnostics(
        hypervisor=description.attrib["type"],
        memory_kb=int(description.findtext("memory", "0")),
        resident_kb=domain.memoryStats().get("rss"),
        cpu_times=[nanoseconds for _, _, nanoseconds, _ in domain.vcpus()[0]],
        disks=disks,
        cards=cards,
    )


def _known(counter: int) -> int | None:
    """libvirt gives -1 for what it does not count."""
    return counter if counter >= 0 else None
