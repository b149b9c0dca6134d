"""The hardware that a host can give its guests.

libvirt's capabilities tell some of it. For the rest it is asked to start an empty machine, which never runs.
"""

from collections.abc import Iterator
from uuid import uuid4
from weakref import WeakKeyDictionary
from xml.etree.ElementTree import Element, fromstring

import libvirt

from compute.drivers.errors import DriverError
from compute.drivers.libvirt import domains, firmware
from compute.drivers.libvirt.cards import CardSettings
from compute.drivers.libvirt.connection import Refused, Remote
from compute.drivers.libvirt.markup import element, render
from compute.drivers.machine import (
    CPU_LIMITS,
    SECURE_BOOT,
    Bus,
    Chipset,
    CpuLimits,
    Firmware,
    Machine,
    NicModel,
    SecureBoot,
    VideoModel,
    trait_of,
)

_answers: WeakKeyDictionary[object, dict[str, str | None]] = WeakKeyDictionary()
"""By connection, since what they depend on changes only with a restart of libvirtd."""


def traits(connection: Remote, kind: str) -> Iterator[str]:
    """Those of `machine.TRAITS` that it has."""
    offered = abilities(connection, kind, Chipset.PC)
    buses = {each.text for each in offered.iterfind("devices/disk/enum[@name='bus']/value")}
    screens = {each.text for each in offered.iterfind("devices/video/enum[@name='modelType']/value")}
    yield trait_of(Firmware.BIOS)
    yield from (trait_of(bus) for bus in Bus if bus in buses)
    yield from (trait_of(model) for model in VideoModel if model in screens)
    yield from map(trait_of, _nic_models(connection))
    uefi = Machine(firmware=Firmware.UEFI, chipset=Chipset.Q35)
    if has_firmware(connection, kind, uefi):
        yield trait_of(Firmware.UEFI)
    if has_firmware(connection, kind, Machine(uefi.firmware, SecureBoot.REQUIRED, uefi.chipset)):
        yield SECURE_BOOT
    if limits_cpu(connection):
        yield CPU_LIMITS


def abilities(connection: Remote, kind: str, machine_type: str) -> Element:
    """Its domain capabilities."""
    try:
        return fromstring(
            connection.getDomainCapabilities(None, domains.ARCHITECTURE, str(machine_type), kind)
        )
    except Refused as error:
        if error.number == libvirt.VIR_ERR_INVALID_ARG:
            raise DriverError(f"The host's QEMU has no machine type {machine_type}.") from error
        raise


def has_firmware(connection: Remote, kind: str, machine: Machine) -> bool:
    """The capabilities do not tell whether a firmware has keys, so libvirt is asked to choose one."""
    description = element(
        "domain",
        element("name", "cloudsite-probe"),
        element("memory", 8, unit="MiB"),
        firmware.system(machine, "/nonexistent", domains.board(machine)),
        element("features", element("acpi"), firmware.protection(machine)),
        type=kind,
    )
    try:
        connection.domainXMLToNative("qemu-argv", render(description))
    except Refused:
        return False
    return True


def limits_cpu(connection: Remote) -> bool:
    """Without the control group libvirt refuses a quota, but takes shares and ignores them."""
    return not _refusal(connection, domains.cpu_tuning(CpuLimits(quota=10**6, period=10**6)))


def why_no_bandwidth_limit(connection: Remote, settings: CardSettings) -> str | None:
    """libvirt's error, if it cannot put these limits on a tap device."""
    card = element("interface", element("model"), element("rom", enabled="no"), type="ethernet")
    settings.apply(card)
    return _refusal(connection, None, card)


def _nic_models(connection: Remote) -> list[NicModel]:
    def has(*models: NicModel) -> bool:
        no_rom = element("rom", enabled="no")
        cards = (element("interface", element("model", type=each), no_rom, type="user") for each in models)
        return not _refusal(connection, None, *cards)

    if has(*NicModel):
        return list(NicModel)
    return [model for model in NicModel if model is NicModel.VIRTIO or has(model)]


def _refusal(connection: Remote, setting: Element | None, *devices: Element) -> str | None:
    """Why the host will not start a machine with this setting and these devices. None if it will."""
    known = _answers.setdefault(connection.identity, {})
    question = render(element("question", setting, *devices))
    if question not in known:
        probe = domains.probe(element("memballoon", model="none"), uuid4())
        probe.findall("devices")[0].extend(devices)
        if setting is not None:
            probe.append(setting)
        try:
            connection.createXML(render(probe), domains.PROBE_FLAGS).destroy()
        except Refused as error:
            if error.number != libvirt.VIR_ERR_CONFIG_UNSUPPORTED:
                return error.message  # It may pass, as when a kernel module is installed.
            known[question] = error.message
        else:
            known[question] = None
    return known[question]
