"""Read how a rescue image asks to be attached."""

from cloudsite.images.service import BootImage
from compute.drivers import Rescue
from compute.drivers.machine import Bus, Chipset, Machine
from compute.hardware.keys import Key
from compute.hardware.settings import Settings

BUS = Key(image="hw_rescue_bus")
DEVICE = Key(image="hw_rescue_device")
_USB = "usb"


def rescue_for(image: BootImage, machine: Machine) -> Rescue:
    """Raises a `BadRequest` that names a key which cannot be honoured."""
    settings, is_iso = Settings({}, image.properties), image.disk_format == "iso"
    devices = {"cdrom": True} if is_iso else {"disk": False, "cdrom": True}
    as_cdrom = settings.choice(DEVICE, devices, is_iso)
    buses: dict[str, Bus | None] = {bus.value: bus for bus in Bus} | {_USB: None}
    if as_cdrom:
        del buses[Bus.VIRTIO]
    if machine.chipset is Chipset.Q35:
        del buses[Bus.IDE]
    bus = settings.choice(BUS, buses, None)
    return Rescue(image.id, machine, bus, on_usb=bool(settings.get(BUS)) and not bus, as_cdrom=as_cdrom)
