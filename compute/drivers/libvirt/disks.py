"""A guest's local disks: how they are made, grown and copied, and how its domain names them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from xml.etree.ElementTree import Element

import libvirt

from cloudsite.images.service import BootImage
from compute.drivers.errors import DisksMissing, DriverError, UnusableImage
from compute.drivers.libvirt import buses, console, firmware, image_cache
from compute.drivers.libvirt.causes import blaming_image, in_plain_words
from compute.drivers.libvirt.connection import Remote, tolerating
from compute.drivers.libvirt.markup import element, render
from compute.drivers.libvirt.options import COPY_TIMEOUT
from compute.drivers.libvirt.storage import Directory
from compute.drivers.machine import Machine
from compute.drivers.protocol import Guest, Size

_MIB, _GIB = 2**20, 2**30
_EXPORT = "export.qcow2"


@dataclass(frozen=True, slots=True)
class Disk:
    file: str
    target: str
    writable: bool = True
    """A guest writes only to qcow2, so it cannot forge a header that the host would then believe."""


ROOT = Disk("root.qcow2", "vda")
EPHEMERAL = Disk("ephemeral.qcow2", "vdb")
SWAP = Disk("swap.qcow2", "vdc")
# On the bus of the root disk, for which the guest has a driver. A CD-ROM only where it must be, since the
# kernels of some cloud images have no driver for one. It is found by its label.
CONFIG_DRIVE = Disk("config.iso", "vdd", writable=False)
INSTALLER = Disk("installer.iso", "hda", writable=False)


def present(folder: Directory) -> list[Disk]:
    names = folder.names()
    return [disk for disk in (ROOT, EPHEMERAL, SWAP, CONFIG_DRIVE, INSTALLER) if disk.file in names]


@in_plain_words()
def create(folder: Directory, guest: Guest, image: BootImage | None, drive: bytes) -> None:
    """A guest that boots from a volume has no image."""
    if image:
        _create_root(folder, guest.size, image)
    fit(folder, guest)
    folder.write(CONFIG_DRIVE.file, [drive])


def adopt(folder: Directory, guest: Guest) -> None:
    """Check the disks that another host made, and grow those that it had no time to."""
    needed = {CONFIG_DRIVE} if guest.boots_from_volume else {CONFIG_DRIVE, ROOT}
    # Whether a guest is built or copied, its console's log comes after all its disks.
    if not (needed <= set(present(folder)) and console.exists(folder)):
        raise DisksMissing
    fit(folder, guest)


def overlay(folder: Directory, disk: Disk, image: BootImage, capacity: int = 0, purpose: str = "") -> None:
    """Make a disk on the host's copy of an image, by default of the image's size."""
    backing = image_cache.provide(folder, image, purpose)
    try:
        with blaming_image(str(image.id)):
            folder.create_disk(disk.file, capacity or _capacity_for(image), backing)
    except UnusableImage:
        image_cache.discard(folder, backing, purpose)
        raise


@in_plain_words()
def fit(folder: Directory, guest: Guest) -> None:
    """Add and grow disks as its size says. None shrinks or goes."""
    there, size = present(folder), guest.size
    root_gb = 0 if guest.boots_from_volume else size.root_gb
    wanted = {ROOT: root_gb * _GIB, EPHEMERAL: size.ephemeral_gb * _GIB, SWAP: size.swap_mb * _MIB}
    for disk, capacity in wanted.items():
        if disk in there:
            folder.grow(disk.file, capacity)
        elif capacity:
            folder.create_disk(disk.file, capacity)


@in_plain_words()
def copy(source: Directory, destination: Directory) -> None:
    """Copy a stopped guest's disks and UEFI variables. The copies stand alone, as the image may be gone."""
    firmware.copy_variables(source, destination)
    for disk in present(source):
        if disk is ROOT:
            with exported_root(source, running=None) as chunks:
                destination.write(disk.file, chunks)
        else:
            destination.write(disk.file, source.read(disk.file))


def prepare_to_receive(
    source: Directory, destination: Directory, find_image: Callable[[], BootImage]
) -> bool:
    """Make the empty disks that a live migration fills. Returns whether only changes need be sent."""
    # QEMU sends the variables too, but writes them down only once the guest runs, and it may be paused.
    firmware.copy_variables(source, destination)
    there = present(source)
    backed_by = source.describe(ROOT.file).findtext("backingStore/path", "") if ROOT in there else ""
    backing = image_cache.twin(destination, backed_by, find_image) if backed_by else None
    for disk in there:
        if disk.writable:
            destination.create_disk(disk.file, source.capacity(disk.file), backing if disk is ROOT else None)
        else:  # QEMU does not send these.
            destination.write(disk.file, source.read(disk.file))
    return backing is not None


@contextmanager
def exported_root(folder: Directory, running: Remote | None) -> Iterator[Iterator[bytes]]:
    """The root disk at this moment, as a qcow2 file that stands alone. A `running` domain runs on."""
    if ROOT not in present(folder):
        raise DriverError("The guest boots from a volume, and has no local root disk to copy.")
    if running:
        _wait_for_job(running)  # A worker that died may have left one.
    if _EXPORT in folder.names():
        folder.delete(_EXPORT)
    try:
        if running:
            _back_up(folder, running)
        else:
            folder.flatten(ROOT.file, into=_EXPORT)
        yield folder.read(_EXPORT)
    finally:
        with suppress(DriverError):
            folder.delete(_EXPORT)


def device(folder: Directory, disk: Disk, machine: Machine) -> Element:
    """Without its address, which `buses.seat` adds."""
    is_installer = disk.target == INSTALLER.target
    bus = buses.for_cdroms(machine) if is_installer else machine.disk_bus
    limits = [element(name, value) for name, value in asdict(machine.disk_limits).items() if value]
    if disk.writable:
        # Without the host's cache, hosts that share the file always agree on what is in it.
        driver = element("driver", name="qemu", type="qcow2", cache="none", discard="unmap")
    else:
        driver = element("driver", name="qemu", type="raw", cache="none")
    return element(
        "disk",
        driver,
        element("source", file=f"{folder.path}/{disk.file}"),
        element("target", dev=disk.target, bus=bus),
        None if disk.writable else element("readonly"),
        element("iotune", *limits) if limits else None,
        type="file",
        device="cdrom" if is_installer or (bus in buses.FIXED and not disk.writable) else "disk",
    )


def _create_root(folder: Directory, size: Size, image: BootImage) -> None:
    if image.disk_format == "iso":
        folder.write(INSTALLER.file, image_cache.chunks(image))
        folder.create_disk(ROOT.file, size.root_gb * _GIB or _capacity_for(image))
    else:
        overlay(folder, ROOT, image, size.root_gb * _GIB)


def _capacity_for(image: BootImage) -> int:
    return max(-(-image.virtual_size // _MIB), 1) * _MIB


def _back_up(folder: Directory, domain: Remote) -> None:
    folder.create_disk(_EXPORT, folder.capacity(ROOT.file))
    target = element("target", file=f"{folder.path}/{_EXPORT}")
    root = element("disk", target, element("driver", type="qcow2"), name=ROOT.target, type="file")
    backup = element("domainbackup", element("disks", root))
    domain.backupBegin(render(backup), None, libvirt.VIR_DOMAIN_BACKUP_BEGIN_REUSE_EXTERNAL)
    _wait_for_job(domain)
    outcome = domain.jobStats(libvirt.VIR_DOMAIN_JOB_STATS_COMPLETED)
    if outcome["type"] != libvirt.VIR_DOMAIN_JOB_COMPLETED:
        raise DriverError(f"The host failed to copy the disk: {outcome.get('errmsg', 'it was interrupted')}.")


def _wait_for_job(domain: Remote) -> None:
    gives_up_at = time.monotonic() + COPY_TIMEOUT.value
    while domain.jobStats()["type"] != libvirt.VIR_DOMAIN_JOB_NONE:
        if time.monotonic() > gives_up_at:
            with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):
                domain.abortJob()
            raise DriverError(f"The host did not copy the disk within {COPY_TIMEOUT.value:g} s.")
        time.sleep(0.2)
