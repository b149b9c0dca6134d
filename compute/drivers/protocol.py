"""What Cloudsite needs of a hypervisor: what it tells one, what it hears back, and the calls."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Protocol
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
    """What a host says of itself. Each is kept in the `Host` field of the same name, if there is one."""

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
    """What the host cannot do, in words for its operator."""
    hostname: str | None = None
    bridge_warnings: tuple[str, ...] = ()
    """More of them, such as that it cannot enforce security groups, which do not concern a host on OVN."""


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


class Driver(Protocol):
    """One host. Each call is safe to repeat, returns within a bounded time, and runs outside transactions.

    Any call may raise `HostUnreachable` or another `DriverError`. One that needs its guest to exist raises
    `NoSuchGuest`. A guest that Cloudsite did not create is neither listed nor touched.
    """

    def describe(self) -> HostFacts:
        """Measure the host. Raises a `DriverError` that says what is missing if it cannot run guests."""

    def check_open_vswitch(self) -> None:
        """Raise a `DriverError` that says what is missing, unless it can plug a guest into OVN."""

    def ping(self) -> None:
        """The cheapest proof that the host answers."""

    def guests(self) -> list[Observed]:
        """With the remains of guests too, so that they can be destroyed."""

    def hardware(self) -> dict[UUID, Hardware]:
        """Of each guest. It costs more than `guests`, and only an audit asks."""

    def observe(self, guest: UUID) -> Observed | None: ...

    def spawn(self, guest: Guest, *, paused: bool = False) -> None:
        """Create the guest and run it. A failure half-way leaves only what `destroy` removes.

        A `paused` one has its cards plugged in, and waits for `start`. A repeat never pauses one that runs.
        After a `HostUnreachable` the guest may be running, unless that is a `NotBegun`.
        """

    def destroy(self, guest: UUID) -> None:
        """Remove whatever there is of the guest, its disks too."""

    def start(self, guest: UUID) -> None: ...

    def shut_down(self, guest: UUID) -> None:
        """Ask the guest to stop, and return at once. It may take its time, or take no notice."""

    def power_off(self, guest: UUID) -> None: ...

    def reboot(self, guest: Guest) -> None:
        """Cut the power, whatever the guest's state, and run it again from the same disks."""

    def pause(self, guest: UUID) -> None: ...

    def unpause(self, guest: UUID) -> None: ...

    def suspend(self, guest: UUID) -> None:
        """Save the guest's memory to the host's disk, and stop it."""

    def resume(self, guest: UUID) -> None: ...

    def console_log(self, guest: UUID) -> str: ...

    def attach_port(self, guest: UUID, port_id: str) -> None: ...

    def detach_port(self, guest: UUID, port_id: str) -> None: ...

    def apply_security_rules(self, guest: Guest) -> None:
        """Enforce the present rules of each of the guest's ports, also in the midst of other work on it."""

    def snapshot(self, guest: UUID, directory: Path) -> Snapshot:
        """Copy the root disk into `directory`, standing alone, and leave the guest as it was."""

    def resize(self, guest: Guest) -> None:
        """Give a stopped guest `guest.size`. It stays stopped, and its disk never shrinks."""

    def copy_to(self, guest: Guest, destination: HostSpec) -> None:
        """Make a stopped copy of a stopped guest, with its disks, on another host. The original stays."""

    def start_migration(self, guest: Guest, destination: HostSpec) -> None:
        """Begin to move a running or paused guest, and return as soon as it is under way.

        Unless it completes, call `destroy` on the destination afterwards.
        """

    def poll_migration(self, guest: UUID, destination: HostSpec) -> MigrationProgress:
        """Asks the hosts, so it is right also in a process that did not start the migration."""

    def abort_migration(self, guest: UUID) -> None:
        """Ask for the migration to stop. It may complete first: poll to learn which."""

    def force_migration(self, guest: UUID) -> None:
        """Pause the guest for as long as the migration needs to complete."""


class Backend(Protocol):
    """One kind of hypervisor: what its hosts can do, and what it knows of a whole cell without calling each.

    By default it has every capability and knows nothing, so each of its hosts is visited.
    """

    capabilities: frozenset[Capability] = frozenset(Capability)

    def driver(self, host: HostSpec) -> Driver:
        """Cheap: a driver connects on its first call."""

    def hosts_to_ping(self, cell: str) -> set[str] | None:
        """The names of those that might not answer. None stands for all."""
        return None

    def hosts_to_sync(self, cell: str) -> set[str] | None:
        """The names of those whose guests might differ from their servers. None stands for all."""
        return None

    def inventories(
        self, cell: str, hosts: Collection[str], only: Collection[str] | None
    ) -> dict[str, Inventory]:
        """Of those hosts that need not be asked. With `only`, other guests' hardware may be left out."""
        return {}
