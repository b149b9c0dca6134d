"""Rescue mode: a guest boots another image, with its own disks and volumes beside that.

The rescue has its own disk, config drive and UEFI variables, in the guest's folder. The domain's saved
description is replaced, so a host's reboot does not end it. Each disk keeps its name in libvirt, so a volume
can still be grown and copied.
"""

from collections.abc import Callable
from dataclasses import replace
from xml.etree.ElementTree import Element, register_namespace

import libvirt

from compute.drivers.errors import DriverError, HostUnreachable
from compute.drivers.libvirt import buses, config_drive, disks, domains, image_cache, machines
from compute.drivers.libvirt.causes import in_plain_words
from compute.drivers.libvirt.connection import Remote, tolerating
from compute.drivers.libvirt.hypervisor import Hypervisor
from compute.drivers.libvirt.markup import element, render
from compute.drivers.libvirt.storage import Directory
from compute.drivers.protocol import Guest, Rescue

_DISK = disks.Disk("rescue.qcow2", "sda")
"""Its name ranks with vda, so that it can come before the guest's root disk."""
_ISO = replace(disks.INSTALLER, file="rescue.iso")
_CONFIG_DRIVE = replace(disks.CONFIG_DRIVE, file="rescue-config.iso")
_VARIABLES = "rescue-variables.fd"
_FILES = (_DISK.file, _ISO.file, _CONFIG_DRIVE.file, _VARIABLES)
_ALIAS = "ua-rescue"
_PURPOSE = "rescue"
_NAMESPACE = "urn:cloudsite:rescue"
register_namespace("rescue", _NAMESPACE)


def is_on(domain: Remote) -> bool:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN_METADATA):
        return bool(domain.metadata(libvirt.VIR_DOMAIN_METADATA_ELEMENT, _NAMESPACE))
    return False


@in_plain_words()
def enter(host: Hypervisor, guest: Guest, rescue: Rescue) -> Remote:
    """Make a stopped guest's rescue afresh, and return the domain that will boot it."""
    folder, guest = host.folders.get(guest.uuid), replace(guest, machine=rescue.machine)
    machines.check(guest)
    image = host.catalog.image(replace(guest, image_id=rescue.image_id, size=replace(guest.size, root_gb=0)))
    _clear(folder)
    if image.disk_format == "iso":
        folder.write(_ISO.file, image_cache.chunks(image))
    else:
        disks.overlay(folder, _DISK, image, purpose=_PURPOSE)
    drive = config_drive.build(guest, host.interfaces_of(guest), on_ovn=host.ports.on_ovn)
    folder.write(_CONFIG_DRIVE.file, [drive])

    boot_device = _device(folder, _ISO if image.disk_format == "iso" else _DISK, rescue)
    own = [disk for disk in disks.present(folder) if disk.writable]
    description = host.describe(guest, folder, local=[*own, _CONFIG_DRIVE], extra=[boot_device])
    _boot_only(description, boot_device)
    if rescue.on_usb:
        _move_to_usb(description, boot_device)
    for variables in description.iterfind("os/nvram"):
        variables.text = f"{folder.path}/{_VARIABLES}"
    for metadata in description.iterfind("metadata"):
        metadata.append(element(f"{{{_NAMESPACE}}}rescue", image=image.id))
    domain: Remote = host.connection.defineXML(render(description))
    return domain


def leave(host: Hypervisor, guest: Guest, then: Callable[[Remote], None]) -> None:
    """Describe the guest as itself, and do this with it. If that is refused, the rescue is kept."""
    domain, folder = host.get(guest.uuid), host.folders.get(guest.uuid)
    if is_on(domain):
        before = domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE | libvirt.VIR_DOMAIN_XML_SECURE)
        domains.halt(domain)
        try:
            then(host.define(guest, folder))
        except HostUnreachable:
            raise
        except DriverError:
            host.connection.defineXML(before)
            raise
    else:
        then(domain)
    _clear(folder)


def _clear(folder: Directory) -> None:
    for name in set(_FILES).intersection(folder.names()):
        folder.delete(name)
    image_cache.release(folder, _PURPOSE)


def _device(folder: Directory, disk: disks.Disk, rescue: Rescue) -> Element:
    machine = rescue.machine
    if rescue.as_cdrom or disk is _ISO:
        machine = replace(machine, cdrom_bus=rescue.bus or buses.for_cdroms(machine))
        device = disks.device(folder, replace(disk, target=_ISO.target), machine)
        if disk.writable:
            device.append(element("readonly"))
    else:
        device = disks.device(folder, disk, replace(machine, disk_bus=rescue.bus or machine.disk_bus))
    device.append(element("alias", name=_ALIAS))  # libvirt would give sda and vda the same.
    return device


def _boot_only(description: Element, device: Element) -> None:
    """It also comes first on its bus, where a system that names its root by position looks for it."""
    for parent in (*description.iterfind("os"), *description.iterfind("devices/disk")):
        for order in parent.findall("boot"):
            parent.remove(order)
    device.append(element("boot", order=1))
    for devices in description.iterfind("devices"):
        devices.remove(device)
        devices.insert(0, device)


def _move_to_usb(description: Element, device: Element) -> None:
    for target in device.iterfind("target"):
        target.set("bus", "usb")
    for address in device.findall("address"):
        device.remove(address)
    for controller in description.iterfind("devices/controller[@type='usb']"):
        controller.set("model", "qemu-xhci")
