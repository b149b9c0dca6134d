"""What Cloudsite tells a hypervisor, and what it hears back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from uuid import UUID

from compute.states import Power


class Capability(Enum):
    """Something that the hosts of one driver do, and those of another may not."""

    RUNS_GUESTS = auto()
    """Its guests are machines that people use."""
    FILTERS_PACKETS = auto()
    """It must be given each change to a security group."""
    REBOOTS = auto()
    """It may restart, which stops its guests and can change what `describe` says."""


@dataclass(frozen=True, slots=True)
class HostSpec:
    """A host, as Cloudsite has it on record."""

    name: str
    uuid: UUID
    cell: str
    driver: str
    uri: str = field(repr=False)
    vcpus: int
    memory_mb: int
    disk_gb: int
    hypervisor_type: str
    enforces_security_groups: bool | None


@dataclass(frozen=True, slots=True)
class HostFacts:
    vcpus: int
    memory_mb: int
    disk_gb: int
    hypervisor_type: str
    hypervisor_version: int
    address: str = "127.0.0.1"
    traits: frozenset[str] = frozenset()
    cpu_info: Mapping[str, object] = field(default_factory=dict)
    enforces_security_groups: bool = True
    warnings: tuple[str, ...] = ()
    """What the host cannot do, such as enforce security groups, in words for its operator."""


@dataclass(frozen=True, slots=True)
class Size:
    vcpus: int
    memory_mb: int
    root_gb: int
    """Zero for the image's own size."""
    ephemeral_gb: int = 0
    swap_mb: int = 0


@dataclass(frozen=True, slots=True)
class Guest:
    """All that a host needs to build one server. A driver asks for the image and the ports by id."""

    uuid: UUID
    name: str
    hostname: str
    project_id: str
    size: Size
    image_id: str
    port_ids: tuple[str, ...] = ()
    availability_zone: str | None = None
    launch_index: int = 0
    key_name: str | None = None
    public_key: str | None = None
    admin_password: str | None = field(default=None, repr=False)
    metadata: Mapping[str, str] = field(default_factory=dict)
    user_data: bytes = field(default=b"", repr=False)
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Files to inject, by their path in the guest."""


@dataclass(frozen=True, slots=True)
class Observed:
    """A guest as its host sees it."""

    uuid: UUID
    power: Power
    """UNKNOWN for the remains of a guest, such as the disks that a failed boot left."""
    lost_power: bool = False
    """It did not stop by itself, nor because it was asked to: its host went down under it."""
    arriving: bool = False
    """A live migration is still bringing it, so its disks may be half copied. It shows as paused."""

    @property
    def is_whole(self) -> bool:
        return self.power != Power.UNKNOWN and not self.arriving


@dataclass(frozen=True, slots=True)
class Hardware:
    """What a guest has been given, as its host describes it."""

    vcpus: int
    memory_mb: int
    port_ids: frozenset[str]
    name: str
    root_gb: int | None = None
    """None if the host cannot tell."""


@dataclass(frozen=True, slots=True)
class Inventory:
    """One host's guests."""

    guests: list[Observed] = field(default_factory=list)
    hardware: dict[UUID, Hardware] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A copy of a guest's root disk, in a file on this machine."""

    path: Path
    disk_format: str


class Phase(Enum):
    IDLE = auto()
    """The host knows of none: it has not begun, or was aborted."""
    RUNNING = auto()
    COMPLETED = auto()
    """The guest is on the destination, and gone from the source."""
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class MigrationProgress:
    """Sizes are in bytes. In every phase but COMPLETED, the guest is on the source."""

    phase: Phase
    memory_total: int = 0
    memory_processed: int = 0
    memory_remaining: int = 0
    disk_total: int = 0
    disk_processed: int = 0
    disk_remaining: int = 0
    error: str = ""
