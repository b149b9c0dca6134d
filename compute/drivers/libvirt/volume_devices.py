"""A volume as a disk in a domain's description.

Its format is always stated, since a guest may write any header into it. It is never marked as shareable, so
QEMU locks a directory's file, and no second guest can open it.
"""

from urllib.parse import urlsplit
from uuid import UUID
from xml.etree.ElementTree import Element

from cloudsite.volumes.service import Access, CephAccess, DirectoryAccess, Disk
from compute.drivers.errors import DriverError, ImpossibleMachine
from compute.drivers.libvirt import buses, disks
from compute.drivers.libvirt.markup import attribute, element
from compute.drivers.machine import Bus
from compute.drivers.protocol import GuestVolume

_ALIAS = "ua-volume-"


def device(disk: Disk, uri: str, bus: Bus = Bus.VIRTIO) -> Element:
    """For the host at `uri`. Without its address, which `buses.seat` adds."""
    if disk.read_only and bus in buses.FIXED:
        raise ImpossibleMachine(f"A read-only volume cannot be on the {bus.name} bus, which the server uses.")
    node = raw_disk(disk.access, disk.name, uri, secret=disk.attachment_id)
    node.append(element("target", dev=target(disk), bus=bus))
    node.append(element("serial", str(disk.volume_id)))
    node.append(element("alias", name=alias(disk.attachment_id)))
    if disk.read_only:
        node.append(element("readonly"))
    return node


def raw_disk(access: Access, name: str, uri: str, *, secret: UUID | None = None) -> Element:
    """The part that says where the data is."""
    # Without the host's cache, the two hosts of a live migration agree on what is in it.
    driver = element("driver", name="qemu", type="raw", cache="none", discard="unmap")
    if isinstance(access, CephAccess):
        monitors = (monitor.rpartition(":") for monitor in access.monitors)
        source = element(
            "source",
            *(element("host", name=host.strip("[]"), port=port) for host, _, port in monitors),
            element("auth", element("secret", type="ceph", uuid=secret), username=access.user),
            protocol="rbd",
            name=f"{access.pool}/{name}",
        )
        return element("disk", driver, source, type="network", device="disk")
    if isinstance(access, DirectoryAccess):
        # A system libvirtd would take the file for its guest, and give it to root when that stops, though a
        # guest on another host may have it by then. A session's changes no owner, and refuses this element.
        keep_owner = element("seclabel", model="dac", relabel="no")
        is_system = urlsplit(uri).path == "/system"
        source = element("source", keep_owner if is_system else None, file=path(access, name))
        return element("disk", driver, source, type="file", device="disk")
    raise DriverError("A real guest cannot use a simulated volume.")


def path(access: DirectoryAccess, name: str) -> str:
    return f"{access.path.rstrip('/')}/{name}"


def target(disk: Disk) -> str:
    """libvirt's name for it, which only orders the disks: a guest names them itself.

    /dev/vdb becomes vdvb, which sorts after every local disk, even one that a resize adds later.
    """
    return disks.ROOT.target if disk.is_root else "vdv" + disk.device.removeprefix("/dev/vd")


def alias(attachment: UUID) -> str:
    return f"{_ALIAS}{attachment}"


def volumes_in(description: Element) -> dict[UUID, Element]:
    """By their attachments' ids."""
    named = ((attribute(disk, "alias", "name"), disk) for disk in description.iterfind("devices/disk"))
    return {UUID(name.removeprefix(_ALIAS)): disk for name, disk in named if name.startswith(_ALIAS)}


def volume_id(disk: Element) -> UUID:
    return UUID(disk.findtext("serial"))


def read(attachment: UUID, disk: Element) -> GuestVolume:
    name = attribute(disk, "target", "dev")
    device = f"/dev/{name}" if name == disks.ROOT.target else "/dev/vd" + name.removeprefix("vdv")
    return GuestVolume(volume_id(disk), attachment, device, disk.find("readonly") is not None)
