"""A guest as libvirt describes it, and how to tell ours from everyone else's."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from uuid import UUID
from xml.etree.ElementTree import Element, fromstring, register_namespace

import libvirt

from compute.drivers.libvirt import console, disks, ports
from compute.drivers.libvirt.connection import Refused, Remote, tolerating
from compute.drivers.libvirt.markup import element
from compute.drivers.libvirt.options import CPU_MODEL
from compute.drivers.libvirt.storage import Directory
from compute.drivers.protocol import Guest, Hardware, Observed
from compute.states import Power

ARCHITECTURE = "x86_64"
MACHINE = "pc"
"""Unlike q35, it has free slots for the cards that are attached later."""
KVM, EMULATION = "kvm", "qemu"

_NAMESPACE = "urn:cloudsite:guest"
_MARK = f"{{{_NAMESPACE}}}guest"
register_namespace("cloudsite", _NAMESPACE)


def definition(guest: Guest, owner: UUID, kind: str, folder: Directory, cards: Sequence[Element]) -> Element:
    mark = element(_MARK, owner=owner, name=guest.name, project=guest.project_id)
    system = element("type", "hvm", arch=ARCHITECTURE, machine=MACHINE)
    log = element("log", file=console.path(folder, console.generation(folder)), append="on")
    return element(
        "domain",
        element("name", f"cloudsite-{guest.uuid}"),
        element("uuid", str(guest.uuid)),
        element("metadata", mark),
        element("memory", guest.size.memory_mb, unit="MiB"),
        element("vcpu", guest.size.vcpus),
        cpu(kind),
        element("os", system, element("boot", dev="hd"), element("boot", dev="cdrom")),
        element("features", element("acpi"), element("apic")),
        element("clock", offset="utc"),
        # A guest that put itself to sleep could not be woken through the API.
        element("pm", element("suspend-to-mem", enabled="no"), element("suspend-to-disk", enabled="no")),
        element(
            "devices",
            *(disks.device(folder, disk) for disk in disks.present(folder)),
            *cards,
            element("serial", log, type="pty"),
            element("video", element("model", type="vga")),  # Some boot loaders hang without one.
            element("rng", element("backend", "/dev/urandom", model="random"), model="virtio"),
            element("controller", type="usb", model="none"),
            element("memballoon", model="none"),
        ),
        type=kind,
    )


def cpu(kind: str) -> Element:
    if CPU_MODEL.value:
        return element("cpu", element("model", CPU_MODEL.value, fallback="forbid"), mode="custom")
    return element("cpu", mode="host-model" if kind == KVM else "maximum")


def rehouse(description: Element, owner: UUID, folder: Directory, log: str) -> None:
    """Change a domain's description into the one that it will have on another host."""
    for mark in description.iterfind(f"metadata/{_MARK}"):
        mark.set("owner", str(owner))
    for disk in description.iterfind("devices/disk"):
        for source in disk.iterfind("source[@file]"):
            source.set("file", f"{folder.path}/{PurePosixPath(source.attrib['file']).name}")
        for backing in disk.findall("backingStore"):
            disk.remove(backing)  # The other host reads its own from the disk.
    for each in description.iterfind("devices/*/log"):
        each.set("file", log)


def find(connection: Remote, guest: UUID, owner: UUID) -> Remote | None:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        domain: Remote = connection.lookupByUUIDString(str(guest))
        if is_owned(domain, owner):
            return domain
    return None


def is_owned(domain: Remote, owner: UUID) -> bool:
    """The mark names the host's record, so two clouds on one machine leave each other's guests alone."""
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN_METADATA):
        mark = fromstring(domain.metadata(libvirt.VIR_DOMAIN_METADATA_ELEMENT, _NAMESPACE))
        return mark.get("owner") == str(owner)
    return False


def observe(domain: Remote) -> Observed:
    guest = UUID(domain.UUIDString())
    state, reason = domain.state()
    if state == libvirt.VIR_DOMAIN_SHUTOFF:
        if domain.hasManagedSaveImage():
            return Observed(guest, Power.SUSPENDED)
        # libvirt knows why a guest stopped only if it was there to see it.
        return Observed(guest, Power.SHUTDOWN, lost_power=reason == libvirt.VIR_DOMAIN_SHUTOFF_UNKNOWN)
    if state == libvirt.VIR_DOMAIN_CRASHED:
        return Observed(guest, Power.CRASHED)
    if state == libvirt.VIR_DOMAIN_PAUSED and reason != libvirt.VIR_DOMAIN_PAUSED_SHUTTING_DOWN:
        return Observed(guest, Power.PAUSED, arriving=not domain.isPersistent())
    return Observed(guest, Power.RUNNING)


def hardware(domain: Remote) -> Hardware:
    """As it will next start. A running guest may cling to a card that was detached."""
    saved = fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE))
    name = next((mark.get("name", "") for mark in saved.iterfind(f"metadata/{_MARK}")), "")
    vcpus, memory_kb = (int(saved.findtext(tag, "0")) for tag in ("vcpu", "memory"))
    return Hardware(vcpus, memory_kb // 1024, frozenset(ports.cards_in(saved)), name)


def halt(domain: Remote) -> None:
    """Cut the power, and forget any saved memory."""
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):  # One that was still arriving goes altogether when it stops.
        with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):
            domain.destroy()
        if domain.hasManagedSaveImage():
            domain.managedSaveRemove()


def undefine(domain: Remote) -> None:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        try:
            domain.undefine()
        except Refused:
            # A migration that is just ending may have undefined it, and libvirt is about to drop it.
            if domain.isPersistent() or domain.isActive():
                raise
