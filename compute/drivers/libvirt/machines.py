"""Which machines can be built: at all, and on one host."""

import logging
import math
from dataclasses import replace

from compute.drivers.errors import DriverError, ImpossibleMachine
from compute.drivers.libvirt import firmware, host_hardware
from compute.drivers.libvirt.cards import CardSettings
from compute.drivers.libvirt.connection import Remote
from compute.drivers.libvirt.storage import Directory
from compute.drivers.machine import Bandwidth, Bus, Chipset, CpuLimits, Firmware, Machine, SecureBoot
from compute.drivers.protocol import Guest

log = logging.getLogger(__name__)

UEFI_MEMORY_MB = 48
"""OVMF starts a boot loader in this much, and crashes in 32 MiB."""
_SOME_LIMIT = Bandwidth(average=1024)


def check(guest: Guest) -> None:
    """Raise `ImpossibleMachine` if no host could build it."""
    machine, vcpus = guest.machine, guest.size.vcpus
    on_q35 = machine.chipset is Chipset.Q35
    if machine.secure_boot is SecureBoot.REQUIRED and not (machine.firmware is Firmware.UEFI and on_q35):
        raise ImpossibleMachine("Secure boot needs UEFI firmware and the q35 chipset.")
    if machine.firmware is Firmware.UEFI and guest.size.memory_mb < UEFI_MEMORY_MB:
        raise ImpossibleMachine(f"UEFI needs a flavor with at least {UEFI_MEMORY_MB} MiB of memory.")
    if on_q35 and Bus.IDE in (machine.disk_bus, machine.cdrom_bus):
        raise ImpossibleMachine("The q35 chipset has no IDE bus. Use SATA.")
    if machine.cdrom_bus is Bus.VIRTIO:
        raise ImpossibleMachine("A CD-ROM cannot be on the virtio bus. Use SCSI.")
    if machine.version and ("q35" in machine.version) != on_q35:
        raise ImpossibleMachine(
            f"The machine type {machine.version} is not of the {machine.chipset} chipset."
        )
    if (shape := machine.topology) and math.prod((shape.sockets, shape.cores, shape.threads)) != vcpus:
        raise ImpossibleMachine(
            f"{shape.sockets} sockets, {shape.cores} cores and {shape.threads} threads "
            f"do not make {vcpus} vCPUs."
        )


def settle(connection: Remote, kind: str, machine: Machine, folder: Directory) -> Machine:
    """The machine with nothing left optional. Raises if the host lacks its version or its firmware."""
    if machine.version:
        host_hardware.abilities(connection, kind, machine.version)
    if machine.firmware is Firmware.BIOS:
        return replace(machine, secure_boot=SecureBoot.DISABLED)
    secure, plain = (
        replace(machine, secure_boot=each) for each in (SecureBoot.REQUIRED, SecureBoot.DISABLED)
    )
    if machine.secure_boot is SecureBoot.OPTIONAL:
        is_secure = firmware.began_secure(folder)
        if is_secure is None:
            is_secure = host_hardware.has_firmware(connection, kind, secure)
        machine = secure if is_secure else plain
    if not host_hardware.has_firmware(connection, kind, machine):
        needed = "secure boot" if machine == secure else "UEFI"
        raise DriverError(f"The host has no firmware for {needed}. An operator must install ovmf on it.")
    return machine


def require_limits(connection: Remote, machine: Machine, *, on_ovn: bool) -> None:
    """libvirt would ignore some limits that its host cannot apply, and Open vSwitch would ignore all."""
    if machine.cpu_limits != CpuLimits() and not host_hardware.limits_cpu(connection):
        raise DriverError("The host cannot limit a guest's CPU: its libvirt has no control group for that.")
    for way, limit, settings in [
        ("inbound", machine.inbound, CardSettings(inbound=_SOME_LIMIT)),
        ("outbound", machine.outbound, CardSettings(outbound=_SOME_LIMIT)),
    ]:
        if not (limit.average and (refusal := host_hardware.why_no_bandwidth_limit(connection, settings))):
            continue
        # Open vSwitch needs only the queue that libvirt makes first, htb, and not the sfq that comes next.
        if on_ovn and " sfq " in refusal:
            continue
        log.warning("A host cannot limit %s traffic. %s", way, refusal)
        raise DriverError(
            f"The host cannot limit a guest's {way} traffic. "
            "It needs qemu:///system, and the kernel's modules for traffic control."
        )
