"""Give volumes to a guest, and take them away.

A running guest has two descriptions: the live one, and the saved one from which it will next start. A volume
enters both in one call, and leaves the saved one only when the guest has let go of it.
"""

import logging
from collections.abc import Callable, Sequence
from uuid import UUID
from xml.etree.ElementTree import Element, fromstring

import libvirt

from cloudsite.volumes.service import CephAccess, Disk
from compute.drivers.errors import DriverError
from compute.drivers.libvirt import buses, ceph_keys, volume_copies, volume_devices
from compute.drivers.libvirt.causes import in_plain_words
from compute.drivers.libvirt.connection import Refused, Remote, tolerating
from compute.drivers.libvirt.markup import attribute, render
from compute.drivers.machine import Bus
from compute.drivers.protocol import GuestVolume

log = logging.getLogger(__name__)

_LIVE, _SAVED = libvirt.VIR_DOMAIN_AFFECT_LIVE, libvirt.VIR_DOMAIN_AFFECT_CONFIG


class Volumes:
    """Those of one host's guests."""

    def __init__(self, connection: Remote, uri: str) -> None:
        self._connection = connection
        self._uri = uri

    def prepare(self, guest: UUID, disks: Sequence[Disk], bus: Bus = Bus.VIRTIO) -> list[Element]:
        """Give the host each volume's key, and return its device."""
        devices = [volume_devices.device(disk, self._uri, bus) for disk in disks]
        for disk in disks:
            if isinstance(disk.access, CephAccess):
                ceph_keys.give(self._connection, guest, disk.attachment_id, disk.access)
        return devices

    def attach(self, guest: UUID, domain: Remote, disk: Disk) -> None:
        live, saved = _live(domain), _saved(domain)
        if live is None and disk.attachment_id not in saved and domain.hasManagedSaveImage():
            raise DriverError("A suspended guest cannot be given a volume.")
        for attachment, other in saved.items():
            if attachment != disk.attachment_id and _stands_in_the_way(other, disk):
                self._drop_stale(guest, domain, attachment)
        description = fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE))
        bus = buses.in_use(description)
        scopes = 0 if disk.attachment_id in saved else _SAVED
        if live is not None and disk.attachment_id not in live:
            buses.require_hot_plug(bus)
            scopes |= _LIVE
        (device,) = self.prepare(guest, [disk], bus)
        if scopes:
            itself = volume_devices.volumes_in(description).get(disk.attachment_id)
            buses.seat(device, (each for each in description.iterfind("devices/disk") if each is not itself))
            with in_plain_words():
                domain.attachDeviceFlags(render(device), scopes)

    def detach(self, domain: Remote | None, disk: Disk) -> bool:
        """Whether the guest is without it now."""
        if domain and not _lets_go(domain, disk):
            return False
        if isinstance(disk.access, CephAccess):
            ceph_keys.remove(self._connection, disk.attachment_id)
        if domain is None:
            return True
        # This also waits for an attach that the host is still working on, which the last look then sees.
        _unsave(domain, disk.attachment_id)
        return disk.attachment_id not in (_live(domain) or {})

    def grow(self, domain: Remote, disk: Disk) -> None:
        if disk.attachment_id not in (_live(domain) or {}):
            if domain.hasManagedSaveImage():
                raise DriverError("A suspended guest cannot be told of a new size.")
            return
        if disk.read_only:
            raise DriverError("A running guest cannot be told the new size of a read-only volume.")
        target = volume_devices.target(disk)
        if disk.size >= domain.blockInfo(target)[0]:  # QEMU would cut the disk down to a smaller size.
            volume_copies.stop(domain, disk)
            domain.blockResize(target, disk.size, libvirt.VIR_DOMAIN_BLOCK_RESIZE_BYTES)

    def refresh(self, guest: UUID, domain: Remote, held: Callable[[UUID], list[Disk]]) -> None:
        """Before a start: renew the keys, and drop each volume that the server no longer has.

        A late worker can still write one into the saved description, where nothing opens it to find out.
        """
        if domain.isActive() or not (saved := _saved(domain)):
            return
        disks = [disk for disk in held(guest) if disk.attachment_id in saved]
        if stale := saved.keys() - {disk.attachment_id for disk in disks}:
            if domain.hasManagedSaveImage():
                raise DriverError("The suspended guest has a volume that is no longer its own. Reboot it.")
            for attachment in stale:
                self._drop_stale(guest, domain, attachment)
        self.prepare(guest, disks)

    def release(self, guest: UUID) -> None:
        """Remove what a guest that has gone left behind."""
        ceph_keys.remove_all(self._connection, guest)

    def _drop_stale(self, guest: UUID, domain: Remote, attachment: UUID) -> None:
        log.warning("Guest %s still had the disk of attachment %s, which has ended.", guest, attachment)
        with tolerating(libvirt.VIR_ERR_NO_SUPPORT):
            ceph_keys.remove(self._connection, attachment)
        _unsave(domain, attachment)


def held_by(domain: Remote, saved: Element) -> frozenset[GuestVolume]:
    """The volumes that it has now, or will have by its `saved` description."""
    devices = volume_devices.volumes_in(saved) | (_live(domain) or {})
    return frozenset(volume_devices.read(*each) for each in devices.items())


def _lets_go(domain: Remote, disk: Disk) -> bool:
    live = _live(domain)
    if live is None:  # A suspended guest's saved memory has its disks.
        return not (domain.hasManagedSaveImage() and disk.attachment_id in _saved(domain))
    if disk.attachment_id not in live:
        return True
    buses.require_hot_plug(buses.of(live[disk.attachment_id]))
    # A paused guest would hear the request whenever it next ran, long after the caller has given up.
    if domain.state()[0] == libvirt.VIR_DOMAIN_PAUSED:
        return False
    # Refused if it was asked before, has just gone or stopped, or a copy has just begun.
    with tolerating(
        libvirt.VIR_ERR_INTERNAL_ERROR,
        libvirt.VIR_ERR_DEVICE_MISSING,
        libvirt.VIR_ERR_OPERATION_INVALID,
        libvirt.VIR_ERR_OPERATION_UNSUPPORTED,
    ):
        volume_copies.stop(domain, disk)
        domain.detachDeviceAlias(volume_devices.alias(disk.attachment_id), _LIVE)
    return disk.attachment_id not in (_live(domain) or {})


def _stands_in_the_way(device: Element, disk: Disk) -> bool:
    """No two attachments have one volume, nor one device of a server. So that one has ended."""
    same_place = attribute(device, "target", "dev") == volume_devices.target(disk)
    return same_place or volume_devices.volume_id(device) == disk.volume_id


def _unsave(domain: Remote, attachment: UUID) -> None:
    try:
        domain.detachDeviceAlias(volume_devices.alias(attachment), _SAVED)
    except Refused as error:
        # No code of its own says that the disk was not there.
        if error.number == libvirt.VIR_ERR_OPERATION_TIMEOUT or attachment in _saved(domain):
            raise


def _live(domain: Remote) -> dict[UUID, Element] | None:
    """None unless it runs or is paused."""
    description = fromstring(domain.XMLDesc())
    return volume_devices.volumes_in(description) if "id" in description.attrib else None


def _saved(domain: Remote) -> dict[UUID, Element]:
    return volume_devices.volumes_in(fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE)))
