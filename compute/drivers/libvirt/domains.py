"""A guest as libvirt describes it, and how to tell ours from everyone else's."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePosixPath
from uuid import UUID
from xml.etree.ElementTree import Element, fromstring, register_namespace

import libvirt

from compute.drivers.libvirt import buses, console, devices, disks, firmware, ports, volume_devices, volumes
from compute.drivers.libvirt.cards import CardSettings
from compute.drivers.libvirt.connection import Refused, Remote, tolerating
from compute.drivers.libvirt.markup import attribute, element
from compute.drivers.libvirt.options import CPU_MODEL
from compute.drivers.libvirt.storage import Directory
from compute.drivers.machine import Bus, CpuLimits, Machine, Topology
from compute.drivers.protocol import Guest, Hardware, Observed
from compute.states import Power

ARCHITECTURE = "x86_64"
MACHINE = "pc"
"""For probes and measurements."""
KVM, EMULATION = "kvm", "qemu"
PROBE_FLAGS = libvirt.VIR_DOMAIN_START_PAUSED | libvirt.VIR_DOMAIN_START_AUTODESTROY
"""A probe never runs, and ends with its connection, should this process die first."""

_NAMESPACE = "urn:cloudsite:guest"
_MARK = f"{{{_NAMESPACE}}}guest"
register_namespace("cloudsite", _NAMESPACE)


def definition(
    guest: Guest,
    owner: UUID,
    kind: str,
    folder: Directory,
    plugged: Sequence[Element],
    local: Sequence[disks.Disk] | None = None,
) -> Element:
    """`plugged` holds its cards and volumes. Its machine must be one that `machines.settle` returned."""
    machine, card_settings = guest.machine, CardSettings.of(guest)
    mark = element(_MARK, owner=owner, name=guest.name, project=guest.project_id)
    log = element("log", file=console.path(folder, console.generation(folder)), append="on")
    plugged = [*(disks.device(folder, disk, machine) for disk in local or disks.present(folder)), *plugged]
    drives = sorted((each for each in plugged if each.tag == "disk"), key=_target)
    if machine.disk_bus is not Bus.VIRTIO:  # Or else the installer is alone on its bus.
        for drive in drives:
            buses.seat(drive, drives)
    for card in (each for each in plugged if each.tag == "interface"):
        card_settings.apply(card)
    return element(
        "domain",
        element("name", f"cloudsite-{guest.uuid}"),
        element("uuid", str(guest.uuid)),
        element("metadata", mark, card_settings.record()),
        element("memory", guest.size.memory_mb, unit="MiB"),
        element("vcpu", guest.size.vcpus),
        cpu_tuning(machine.cpu_limits),
        cpu(kind, machine.topology),
        firmware.system(machine, folder.path, board(machine), *_boot_order(drives)),
        element("features", element("acpi"), element("apic"), firmware.protection(machine)),
        element("clock", offset="utc"),
        # A guest that put itself to sleep could not be woken through the API.
        element("pm", element("suspend-to-mem", enabled="no"), element("suspend-to-disk", enabled="no")),
        element(
            "devices",
            *plugged,
            *devices.controllers(machine, plugged),
            element("serial", log, type="pty"),
            *devices.others(machine),
        ),
        type=kind,
    )


def _boot_order(drives: Sequence[Element]) -> list[Element]:
    """The root disk, and then the installer. Returns what says so in `os`, unless the drives must."""
    if sum(drive.get("device") == "cdrom" for drive in drives) < 2:
        return [element("boot", dev="hd"), element("boot", dev="cdrom")]
    # libvirt would try only one CD-ROM, which may be the config drive.
    first_disk = next(drive for drive in drives if drive.get("device") == "disk")
    installer = next(drive for drive in drives if _target(drive) == disks.INSTALLER.target)
    for order, drive in enumerate((first_disk, installer), 1):
        drive.append(element("boot", order=order))
    return []


def _target(drive: Element) -> str:
    return attribute(drive, "target", "dev")


def probe(device: Element, uuid: UUID) -> Element:
    """An empty machine, which shows whether the host can give a guest this device."""
    return element(
        "domain",
        element("name", f"cloudsite-probe-{uuid.hex[:8]}"),
        element("uuid", str(uuid)),
        element("memory", 8, unit="MiB"),
        element("os", element("type", "hvm", arch=ARCHITECTURE, machine=MACHINE)),
        element("devices", device),
        type=EMULATION,
    )


def board(machine: Machine) -> Element:
    return element("type", "hvm", arch=ARCHITECTURE, machine=machine.version or machine.chipset)


def cpu(kind: str, topology: Topology | None = None) -> Element:
    shape = element("topology", **asdict(topology)) if topology else None
    if CPU_MODEL.value:
        return element("cpu", element("model", CPU_MODEL.value, fallback="forbid"), shape, mode="custom")
    return element("cpu", shape, mode="host-model" if kind == KVM else "maximum")


def cpu_tuning(limits: CpuLimits) -> Element | None:
    parts = [element(name, value) for name, value in asdict(limits).items() if value]
    return element("cputune", *parts) if parts else None


def rehouse(description: Element, owner: UUID, folder: Directory, log: str) -> None:
    """Change a domain's description into the one that it will have on another host."""
    for mark in description.iterfind(f"metadata/{_MARK}"):
        mark.set("owner", str(owner))
    firmware.rehouse(description, folder)
    shared = volume_devices.volumes_in(description).values()
    for disk in description.iterfind("devices/disk"):
        if disk in shared:
            continue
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
    in_post_copy = (libvirt.VIR_DOMAIN_RUNNING_POSTCOPY, libvirt.VIR_DOMAIN_RUNNING_POSTCOPY_FAILED)
    return Observed(
        guest, Power.RUNNING, arriving=state == libvirt.VIR_DOMAIN_RUNNING and reason in in_post_copy
    )


def hardware(domain: Remote) -> Hardware:
    """As it will next start. A running guest may cling to a card that was detached."""
    saved = fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE))
    name = next((mark.get("name", "") for mark in saved.iterfind(f"metadata/{_MARK}")), "")
    vcpus, memory_kb = (int(saved.findtext(tag, "0")) for tag in ("vcpu", "memory"))
    cards = frozenset(ports.cards_in(saved))
    return Hardware(vcpus, memory_kb // 1024, cards, name, volumes=volumes.held_by(domain, saved))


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
            # The variables go with the folder, which another host may be using.
            domain.undefineFlags(libvirt.VIR_DOMAIN_UNDEFINE_KEEP_NVRAM)
        except Refused:
            # A migration that is just ending may have undefined it, and libvirt is about to drop it.
            if domain.isPersistent() or domain.isActive():
                raise
