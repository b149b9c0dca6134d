"""Copy one instant of a volume in a directory while its guest runs.

QEMU mirrors the disk into the target. Once the mirror is ready each write goes to both, and ending it leaves
the target at that instant. A backup job would do too, but it allocates every hole of a thin volume, and
nothing says whose job it was once it is over.

A mirror names its target in the domain's description. How it ended is kept in the running domain's metadata,
in a record for each target, so any worker can go on and none can mistake another copy for its own.
"""

from urllib.parse import quote
from xml.etree.ElementTree import Element, fromstring

import libvirt

from cloudsite.volumes.service import DirectoryAccess, Disk
from compute.drivers.errors import DriverError
from compute.drivers.libvirt import volume_devices
from compute.drivers.libvirt.connection import Remote, tolerating
from compute.drivers.libvirt.markup import attribute, element, render

RECORDS_KEPT = 64
"""For a guest. A copy whose record is dropped before its worker has read it is made again."""

_NAMESPACE = "urn:cloudsite:copy:"
_BEGUN, _WHOLE = "begun", "whole"
_FLAGS = (
    libvirt.VIR_DOMAIN_BLOCK_COPY_REUSE_EXT
    | libvirt.VIR_DOMAIN_BLOCK_COPY_TRANSIENT_JOB
    | libvirt.VIR_DOMAIN_BLOCK_COPY_SYNCHRONOUS_WRITES  # Or a busy guest could outrun the copy for ever.
)


def advance(domain: Remote, disk: Disk, target: str, uri: str) -> bool:
    """True once the target is whole."""
    if not isinstance(disk.access, DirectoryAccess):
        raise DriverError("A host copies only volumes that are in a directory.")
    if not domain.isActive():
        raise DriverError("The guest stopped while its volume was being copied.")
    if domain.jobStats().get("operation") == libvirt.VIR_DOMAIN_JOB_OPERATION_MIGRATION_OUT:
        return False
    file = volume_devices.path(disk.access, target)
    description = fromstring(domain.XMLDesc())
    device = volume_devices.volumes_in(description).get(disk.attachment_id)
    if device is not None and device.find("mirror") is not None:
        if attribute(device, "mirror", "ready") != "yes":
            return False
        _end(domain, device)  # Also if it is another's, whose worker may be dead.
        return _file(device) == file
    records = _records(description)
    if records.get(_namespace(file)) == _WHOLE:
        return True
    if _namespace(file) in records:
        raise DriverError("The host failed to copy the volume. Its back end may be full.")
    if device is None:
        raise DriverError(f"The guest does not have volume {disk.volume_id}. Detach it, or reboot hard.")
    for namespace in list(records)[:-RECORDS_KEPT]:
        _record(domain, namespace, None)
    destination = render(volume_devices.raw_disk(disk.access, target, uri))
    with tolerating(libvirt.VIR_ERR_BLOCK_COPY_ACTIVE):  # Another copy was quicker, so this one waits.
        domain.blockCopy(volume_devices.target(disk), destination, {}, _FLAGS)
        _record(domain, _namespace(file), _BEGUN)
    return False


def stop(domain: Remote, only: Disk | None = None) -> None:
    """End the guest's copies, or those of one volume. One that is not whole begins again if it is asked for.

    libvirt will not migrate or save a guest, nor detach or grow a disk, while there is a mirror.
    """
    for attachment, device in volume_devices.volumes_in(fromstring(domain.XMLDesc())).items():
        if device.find("mirror") is not None and (only is None or only.attachment_id == attachment):
            _end(domain, device)


def _end(domain: Remote, device: Element) -> None:
    """The record comes first, so that a mirror which is gone and still "begun" has failed."""
    ready = attribute(device, "mirror", "ready") == "yes"
    _record(domain, _namespace(_file(device)), _WHOLE if ready else None)
    # It has just ended.
    with tolerating(libvirt.VIR_ERR_INVALID_ARG):
        domain.blockJobAbort(attribute(device, "target", "dev"))


def _file(device: Element) -> str:
    return attribute(device, "mirror/source", "file")


def _namespace(file: str) -> str:
    """libvirt replaces all the metadata of one namespace at once, so each record has its own."""
    return _NAMESPACE + quote(file.rpartition("/")[2])


def _records(description: Element) -> dict[str, str | None]:
    """The oldest first."""
    tagged = {each.tag[1:].partition("}")[0]: each.text for each in description.iterfind("metadata/*")}
    return {namespace: state for namespace, state in tagged.items() if namespace.startswith(_NAMESPACE)}


def _record(domain: Remote, namespace: str, state: str | None) -> None:
    content, prefix = (render(element("copy", state)), "copy") if state else (None, None)
    live = libvirt.VIR_DOMAIN_AFFECT_LIVE
    domain.setMetadata(libvirt.VIR_DOMAIN_METADATA_ELEMENT, content, prefix, namespace, live)
