"""Where a guest's disks are plugged in.

A disk keeps its name in libvirt, such as vda, on every bus, so the calls that grow, copy or migrate one need
not know the bus. libvirt would work out a drive's address from that name, so each is given its own here.
"""

from collections.abc import Iterable
from itertools import count
from xml.etree.ElementTree import Element

from compute.drivers.errors import ImpossibleMachine
from compute.drivers.libvirt.markup import attribute, element
from compute.drivers.machine import Bus, Chipset, Machine

FIXED = (Bus.SATA, Bus.IDE)
"""These take no disk while the guest runs, and nothing read-only but a CD-ROM."""

_IDE_PLACES = 4
_SATA_PORTS = 6
_FIRST_VOLUME_UNIT = 32


def for_cdroms(machine: Machine) -> Bus:
    return machine.cdrom_bus or (Bus.IDE if machine.chipset is Chipset.PC else Bus.SATA)


def of(disk: Element) -> Bus:
    return Bus(attribute(disk, "target", "bus"))


def in_use(description: Element) -> Bus:
    """The one that a domain's disks are on."""
    return next(map(of, description.iterfind("devices/disk[@device='disk']")), Bus.VIRTIO)


def seat(disk: Element, others: Iterable[Element]) -> None:
    """Give a disk an address on its bus that none of the others has."""
    bus = of(disk)
    if bus is Bus.VIRTIO:
        return
    taken = {_place(other) for other in others if of(other) is bus and other.find("address") is not None}
    first = _scsi_unit(attribute(disk, "target", "dev")) if bus is Bus.SCSI else 0
    number = next(number for number in count(first) if _address(bus, number) not in taken)
    if bus is Bus.IDE and number >= _IDE_PLACES:
        raise ImpossibleMachine(
            f"The IDE bus has room for {_IDE_PLACES} disks, of which the config drive is one. "
            "Use fewer disks, or an image with another hw_disk_bus."
        )
    controller, channel, unit = _address(bus, number)
    disk.append(element("address", type="drive", controller=controller, bus=channel, target=0, unit=unit))


def require_hot_plug(bus: Bus) -> None:
    if bus in FIXED:
        raise ImpossibleMachine(
            f"The server's disks are on the {bus.name} bus, which cannot be changed while it runs. "
            "Stop the server first."
        )


def _scsi_unit(name: str) -> int:
    """Each volume's follows from its name, so two that are attached at once never want the same."""
    if not name.startswith("vdv"):
        return 0
    number = 0
    for letter in name.removeprefix("vdv"):
        number = number * 26 + ord(letter) - ord("a") + 1
    return _FIRST_VOLUME_UNIT + number


def _address(bus: Bus, number: int) -> tuple[int, int, int]:
    """Controller, channel and unit."""
    if bus is Bus.IDE:
        return 0, number // 2, number % 2
    if bus is Bus.SATA:
        return number // _SATA_PORTS, 0, number % _SATA_PORTS
    return 0, 0, number


def _place(disk: Element) -> tuple[int, ...]:
    return tuple(int(attribute(disk, "address", part)) for part in ("controller", "bus", "unit"))
