"""Every extra spec and image property that bears on a guest's hardware, and what becomes of each.

A key that is in no table here, and in none of the `_NAMESPACES`, only describes.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from cloudsite.core.values import BOOLEANS
from compute.drivers.machine import Watchdog

ANYTHING = "(?s:.*)"
_POSITIVE = "0*[1-9][0-9]{0,8}"
_FALSE = "|".join(BOOLEANS.false)
_BOOLEAN = f"(?i:{'|'.join(BOOLEANS.true)}|{_FALSE})"
_CPU_SET = r"\^?[0-9]+((-[0-9]+)?(,\^?[0-9]+(-[0-9]+)?)*)"
_X86 = "x86[_-]64|amd64|x64|i[3-6]86|x86(_32p?)?"


class Source(StrEnum):
    FLAVOR = "flavor"
    IMAGE = "image"


@dataclass(frozen=True, slots=True)
class Key:
    """One setting, under its name in a flavor and in an image. It has none where it cannot be set."""

    flavor: str = ""
    image: str = ""
    syntax: str = ANYTHING
    """What the flavors' API takes as its value."""

    def name_in(self, source: Source) -> str:
        return self.flavor if source is Source.FLAVOR else self.image


@dataclass(frozen=True, slots=True)
class Fixed(Key):
    """A setting in which guests have no choice. Its names are patterns."""

    fact: str = ""
    """What is so instead, for the refusal."""
    passes: str = ""
    """A pattern for the values, in lower case, that ask for just that."""


def _hw(name: str, syntax: str) -> Key:
    return Key(f"hw:{name}", f"hw_{name}", syntax)


def _fixed_hw(names: str, syntax: str, fact: str, passes: str = "") -> Fixed:
    return Fixed(f"hw:({names})", f"hw_({names})", syntax, fact, passes)


FIRMWARE = Key(image="hw_firmware_type")
SECURE_BOOT = Key("os:secure_boot", "os_secure_boot")
MACHINE_TYPE = Key(image="hw_machine_type")
DISK_BUS = Key(image="hw_disk_bus")
CDROM_BUS = Key(image="hw_cdrom_bus")
NIC_MODEL = Key(image="hw_vif_model")
MULTIQUEUE = _hw("vif_multiqueue_enabled", _BOOLEAN)
VIDEO_MODEL = Key(image="hw_video_model")
GUEST_AGENT = Key(image="hw_qemu_guest_agent")
WATCHDOG = _hw("watchdog_action", "|".join(Watchdog))
RNG_ALLOWED = Key("hw_rng:allowed")
RNG_BYTES = Key("hw_rng:rate_bytes")
RNG_PERIOD = Key("hw_rng:rate_period")
CPU_SHARES = Key("quota:cpu_shares")
CPU_PERIOD = Key("quota:cpu_period")
CPU_QUOTA = Key("quota:cpu_quota")
TOPOLOGY = tuple(_hw(f"cpu_{level}", _POSITIVE) for level in ("sockets", "cores", "threads"))
MAX_TOPOLOGY = tuple(_hw(f"cpu_max_{level}", _POSITIVE) for level in ("sockets", "cores", "threads"))
DISK_BYTES = tuple(Key(f"quota:disk_{kind}_bytes_sec") for kind in ("read", "write", "total"))
DISK_IOPS = tuple(Key(f"quota:disk_{kind}_iops_sec") for kind in ("read", "write", "total"))
INBOUND = tuple(Key(f"quota:vif_inbound_{kind}") for kind in ("average", "peak", "burst"))
OUTBOUND = tuple(Key(f"quota:vif_outbound_{kind}") for kind in ("average", "peak", "burst"))

CARRIED_OUT = (
    *(FIRMWARE, SECURE_BOOT, MACHINE_TYPE, DISK_BUS, CDROM_BUS, NIC_MODEL, MULTIQUEUE, VIDEO_MODEL),
    *(GUEST_AGENT, WATCHDOG, RNG_ALLOWED, RNG_BYTES, RNG_PERIOD, CPU_SHARES, CPU_PERIOD, CPU_QUOTA),
    *(*TOPOLOGY, *MAX_TOPOLOGY, *DISK_BYTES, *DISK_IOPS, *INBOUND, *OUTBOUND),
)

_UNPINNED = "Guests share their host's CPUs, and are not pinned to any."
_NO_NUMA = "Guests are not placed on NUMA nodes."
_NO_DEVICES = "Guests are given none of their host's devices."
_UNENCRYPTED = "Guests' memory and local disks are not encrypted."
_NOT_OFFERED = "Guests cannot be given that."

FIXED = (
    Fixed(image="(hw_|hw_emulation_)?architecture", fact="Every host runs x86 guests only.", passes=_X86),
    Fixed(image="hypervisor_type|img_hv_type", fact="Every host runs QEMU or KVM.", passes="qemu|kvm"),
    Fixed(
        image="hypervisor_version_requires|img_hv_requested_version",
        fact="Hosts are not chosen by version. Require a trait instead.",
    ),
    Fixed(image="(hw_)?vm_mode", fact="Guests are fully virtualised: hvm.", passes="hvm|hv|baremetal"),
    Fixed(
        image="kernel_id|ramdisk_id|os_command_line",
        fact="Guests boot by the loader on their own disk.",
        passes="nokernel",
    ),
    Fixed(image="hw_scsi_model", fact="The SCSI controller is virtio-scsi.", passes="virtio-scsi"),
    Fixed(image="hw_rng_model", fact="The random device is virtio.", passes="virtio"),
    Fixed(image="hw_firmware_stateless", fact="UEFI guests keep their variables.", passes=_FALSE),
    Fixed(image="hw_time_hpet", fact="Guests have QEMU's own timers."),
    Fixed(image="hw_video_ram", fact="A video card has its model's usual memory."),
    Fixed(image="os_require_quiesce", fact="A snapshot does not freeze file systems.", passes=_FALSE),
    # These ask nothing of a boot: one is a ceiling on hw_video_ram, and the others are for a rescue.
    Fixed("hw_video:ram_max_mb", "hw_rescue_(bus|device)", passes=ANYTHING),
    Fixed("(hw:)?hide_hypervisor_id", "img_hide_hypervisor_id", _BOOLEAN, _NOT_OFFERED, _FALSE),
    Fixed("(pci_passthrough|accel):.*", fact=_NO_DEVICES),
    Fixed("capabilities:.*", fact="Hosts are chosen by traits and aggregates. Use one of those instead."),
    Fixed("resources[a-zA-Z0-9_-]{0,64}:PCPU", fact=_UNPINNED, passes="0+"),
    _fixed_hw("cpu_policy", "shared|dedicated|mixed", _UNPINNED, "shared"),
    _fixed_hw("cpu_thread_policy", "prefer|isolate|require", _UNPINNED, "prefer"),
    _fixed_hw("emulator_threads_policy", "isolate|share", _UNPINNED),
    _fixed_hw("cpu_(dedicated|realtime)_mask", _CPU_SET, _UNPINNED),
    _fixed_hw("cpu_realtime", _BOOLEAN, _UNPINNED, _FALSE),
    _fixed_hw(r"numa_nodes|numa_mem\.[0-9]+", _POSITIVE, _NO_NUMA),
    _fixed_hw(r"numa_cpus\.[0-9]+", _CPU_SET, _NO_NUMA),
    _fixed_hw("pci_numa_affinity_policy", "required|preferred|legacy|socket", _NO_DEVICES),
    _fixed_hw(
        "mem_page_size",
        "large|small|any|[0-9]+([kKMGT]i?)?(b|bit|B)?",
        "Guests have their host's ordinary pages.",
        "small|any",
    ),
    _fixed_hw("serial_port_count", _POSITIVE, "Guests have one serial port.", "0*1"),
    _fixed_hw("mem_encryption|ephemeral_encryption", _BOOLEAN, _UNENCRYPTED, _FALSE),
    _fixed_hw("ephemeral_encryption_format", ANYTHING, _UNENCRYPTED),
    _fixed_hw("boot_menu|pmu|locked_memory|virtio_packed_ring", _BOOLEAN, _NOT_OFFERED, _FALSE),
    _fixed_hw("maxphysaddr_bits", _POSITIVE, _NOT_OFFERED),
    _fixed_hw("maxphysaddr_mode|viommu_model|pmem", ANYTHING, _NOT_OFFERED),
    _fixed_hw("tpm_model|tpm_version", ANYTHING, "Guests have no TPM."),
)

AGGREGATE_PREFIX = "aggregate_instance_extra_specs:"
_NAMESPACES = ("hw:", "hw_", "quota:")


def _index(source: Source) -> tuple[re.Pattern[str], list[Key]]:
    """One pattern for all of a source's names, since every key of every boot is looked up."""
    known = [key for key in (*CARRIED_OUT, *FIXED) if key.name_in(source)]
    return re.compile("|".join(f"(?P<k{n}>{key.name_in(source)})" for n, key in enumerate(known))), known


_INDEXES = {source: _index(source) for source in Source}


@lru_cache(maxsize=1024)
def find(source: Source, name: str) -> Key | None:
    pattern, known = _INDEXES[source]
    match = pattern.fullmatch(name)
    return known[int(str(match.lastgroup)[1:])] if match else None


def is_about_hardware(name: str) -> bool:
    """Whether it means more than a description, in a flavor or in an image."""
    return name.startswith((*_NAMESPACES, AGGREGATE_PREFIX)) or any(find(each, name) for each in Source)
