"""The hardware that a guest sees, apart from its size. `Machine()` is what a guest gets unless it asks."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import os_traits


class Firmware(StrEnum):
    BIOS = "bios"
    UEFI = "uefi"


class SecureBoot(StrEnum):
    DISABLED = "disabled"
    OPTIONAL = "optional"
    """On, if the guest's first host can. It then stays as it began."""
    REQUIRED = "required"


class Chipset(StrEnum):
    PC = "pc"
    Q35 = "q35"


class Bus(StrEnum):
    VIRTIO = "virtio"
    SCSI = "scsi"
    """On a virtio-scsi controller."""
    SATA = "sata"
    IDE = "ide"


class NicModel(StrEnum):
    VIRTIO = "virtio"
    E1000 = "e1000"
    E1000E = "e1000e"
    RTL8139 = "rtl8139"
    VMXNET3 = "vmxnet3"


class VideoModel(StrEnum):
    VGA = "vga"
    CIRRUS = "cirrus"
    BOCHS = "bochs"
    QXL = "qxl"
    VIRTIO = "virtio"
    NONE = "none"


class Watchdog(StrEnum):
    """What happens to a guest that has started its watchdog and stops feeding it."""

    DISABLED = "disabled"
    """It has no such device."""
    RESET = "reset"
    POWEROFF = "poweroff"
    PAUSE = "pause"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Topology:
    """Its product is the guest's number of vCPUs."""

    sockets: int
    cores: int
    threads: int


@dataclass(frozen=True, slots=True)
class DiskLimits:
    """For each local disk. Zero is no limit. A total excludes the read and the write limit of its kind."""

    read_bytes_sec: int = 0
    write_bytes_sec: int = 0
    total_bytes_sec: int = 0
    read_iops_sec: int = 0
    write_iops_sec: int = 0
    total_iops_sec: int = 0


@dataclass(frozen=True, slots=True)
class CpuLimits:
    """Zero leaves one unset. Each vCPU may run for `quota` microseconds in every `period`."""

    shares: int = 0
    period: int = 0
    quota: int = 0


@dataclass(frozen=True, slots=True)
class Bandwidth:
    """For each card, in one direction: KiB a second, and KiB in a burst. Without an `average`, no limit."""

    average: int = 0
    peak: int = 0
    burst: int = 0


@dataclass(frozen=True, slots=True)
class RandomDevice:
    """It gives at most `rate_bytes` in every `rate_period` milliseconds. Zero is no limit."""

    rate_bytes: int = 0
    rate_period: int = 0


@dataclass(frozen=True, slots=True)
class Machine:
    firmware: Firmware = Firmware.BIOS
    secure_boot: SecureBoot = SecureBoot.DISABLED
    chipset: Chipset = Chipset.PC
    version: str = ""
    """QEMU's name for one version of the chipset, such as pc-q35-7.2. Empty for the host's latest."""
    disk_bus: Bus = Bus.VIRTIO
    cdrom_bus: Bus | None = None
    """None for the chipset's own: IDE or SATA."""
    nic_model: NicModel = NicModel.VIRTIO
    multiqueue: bool = False
    """Each virtio card has a queue for every vCPU."""
    video_model: VideoModel = VideoModel.VGA
    topology: Topology | None = None
    """None for one socket to each vCPU."""
    random_device: RandomDevice | None = RandomDevice()
    guest_agent: bool = False
    """It has the channel on which qemu-guest-agent listens."""
    watchdog: Watchdog = Watchdog.DISABLED
    disk_limits: DiskLimits = DiskLimits()
    cpu_limits: CpuLimits = CpuLimits()
    inbound: Bandwidth = Bandwidth()
    outbound: Bandwidth = Bandwidth()

    @property
    def traits(self) -> frozenset[str]:
        """What its host must have, beyond what every host does."""
        return frozenset(self._traits()) - _OF_EVERY_HOST

    def _traits(self) -> Iterator[str]:
        yield trait_of(self.firmware)
        yield trait_of(self.disk_bus)
        yield trait_of(self.cdrom_bus or self.disk_bus)
        yield trait_of(self.nic_model)
        yield trait_of(self.video_model)
        if self.secure_boot is SecureBoot.REQUIRED:
            yield SECURE_BOOT
        if self.cpu_limits != CpuLimits():
            yield CPU_LIMITS


SECURE_BOOT = os_traits.COMPUTE_SECURITY_UEFI_SECURE_BOOT
CPU_LIMITS = "CUSTOM_CPU_LIMITS"
"""Its libvirt has the control group that `CpuLimits` need."""

_PREFIXES: dict[type[StrEnum], str] = {
    Firmware: "COMPUTE_FIRMWARE_",
    Bus: "COMPUTE_STORAGE_BUS_",
    NicModel: "COMPUTE_NET_VIF_MODEL_",
    VideoModel: "COMPUTE_GRAPHICS_MODEL_",
}


def trait_of(part: Firmware | Bus | NicModel | VideoModel) -> str:
    return _PREFIXES[type(part)] + part.name


TRAITS = frozenset(
    [SECURE_BOOT, CPU_LIMITS, *(prefix + part.name for kind, prefix in _PREFIXES.items() for part in kind)]
)
"""Every trait by which a host offers hardware. Its driver reports those that it has."""
_OF_EVERY_HOST = frozenset(Machine()._traits())
