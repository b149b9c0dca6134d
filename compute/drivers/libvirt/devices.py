"""A machine's controllers, and its devices other than disks and cards."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from compute.drivers.libvirt import buses
from compute.drivers.libvirt.markup import element
from compute.drivers.machine import Bus, Chipset, Machine, NicModel, RandomDevice, Watchdog

SPARE_PORTS = 12
"""How many disks and cards a running q35 guest can be given, at least. Each port slows its firmware."""

_OWN_PORTS = 4
"""For the SCSI controller, the agent's channel, the random device and the bridge."""
_EXPRESS_CARDS = (NicModel.VIRTIO, NicModel.E1000E)
_AGENT = "org.qemu.guest_agent.0"


def controllers(machine: Machine, plugged: Sequence[Element]) -> Iterator[Element]:
    """`plugged` holds every disk and card. No PCI controller can be added while the guest runs."""
    drives = [buses.of(each) for each in plugged if each.tag == "disk"]
    if machine.chipset is Chipset.PC:
        # The first bus has room for 27 disks and cards, and the bridge for 31 more.
        models = ["pci-root", "pci-bridge"]
    else:
        used = drives.count(Bus.VIRTIO) + sum(each.tag == "interface" for each in plugged)
        models = ["pcie-root", *["pcie-root-port"] * (_OWN_PORTS + used + SPARE_PORTS)]
        if machine.nic_model not in _EXPRESS_CARDS or machine.watchdog is not Watchdog.DISABLED:
            models.append("pcie-to-pci-bridge")
    for index, model in enumerate(models):
        yield element("controller", type="pci", index=index, model=model)
    if Bus.SCSI in drives:
        yield element("controller", type="scsi", index=0, model="virtio-scsi")


def others(machine: Machine) -> Iterator[Element]:
    yield element("video", element("model", type=machine.video_model))
    if machine.random_device:
        yield _random(machine.random_device)
    if machine.guest_agent:
        # With no path, each host that runs the guest picks its own for the socket.
        yield element("channel", element("target", type="virtio", name=_AGENT), type="unix")
    if machine.watchdog is not Watchdog.DISABLED:
        yield element("watchdog", model="i6300esb", action=machine.watchdog)
    yield element("controller", type="usb", model="none")
    yield element("memballoon", model="none")


def _random(device: RandomDevice) -> Element:
    rate = element("rate", bytes=device.rate_bytes, period=device.rate_period or None)
    source = element("backend", "/dev/urandom", model="random")
    return element("rng", rate if device.rate_bytes else None, source, model="virtio")
