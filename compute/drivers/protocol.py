"""What Cloudsite needs of a hypervisor: what it tells one, what it hears back, and the calls."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from socket import socket
from typing import Protocol
from uuid import UUID

from cloudsite.volumes.service import Access, Disk
from compute.drivers.machine import Bus, Machine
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
    migration_address: str | None = None
    separates_vlans: bool | None = None
    allows_unprotected: bool | None = None
    storage_id: str | None = None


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
    separates_vlans: bool = True
    warnings: tuple[str, ...] = ()
    """What the host cannot do, in words for its operator."""
    hostname: str | None = None
    bridge_warnings: tuple[str, ...] = ()
    """More of them, such as that it cannot enforce security groups, which do not concern a host on OVN."""
    storage_id: str | None = None
    """Names the storage of its guests' own disks. Hosts give the same one only if they share that."""
    machine_uuid: UUID | None = None
    """The system's, from its firmware. Its BMC reports the same."""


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
    """Empty if it boots from a volume, and then it has no local root disk."""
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
    volumes: tuple[Disk, ...] = ()
    machine: Machine = field(default_factory=Machine)
    lives_here: bool = False
    """It is rebuilt on the host that it has. So it keeps its ports, even if that would refuse new ones."""
    uefi_variables: bytes = field(default=b"", repr=False)
    """For a spawn: what `Driver.uefi_variables` gave for its earlier guest."""
    disks_from: HostSpec | None = None
    """For a spawn: a fenced host with the same `storage_id`, whose disks it takes over. It needs no image."""

    @property
    def boots_from_volume(self) -> bool:
        return not self.image_id


@dataclass(frozen=True, slots=True)
class Rescue:
    """The image that a guest boots in place of its own disks, and the hardware that it has meanwhile."""

    image_id: str
    machine: Machine = field(default_factory=Machine)
    bus: Bus | None = None
    """For that image. None for the machine's own."""
    on_usb: bool = False
    as_cdrom: bool = False


@dataclass(frozen=True, slots=True)
class Observed:
    """A guest as its host sees it."""

    uuid: UUID
    power: Power
    """UNKNOWN for the remains of a guest, such as the disks that a failed boot left."""
    lost_power: bool = False
    """It did not stop by itself, nor because it was asked to: its host went down under it."""
    arriving: bool = False
    """A live migration is still bringing it: it is paused with half its disks, or runs on half its memory."""
    rescued: bool = False

    @property
    def is_whole(self) -> bool:
        return self.power != Power.UNKNOWN and not self.arriving


@dataclass(frozen=True, slots=True)
class GuestVolume:
    """Enough of a `Disk` to write its attachment again."""

    volume_id: UUID
    attachment_id: UUID
    device: str
    read_only: bool


@dataclass(frozen=True, slots=True)
class Hardware:
    """What a guest has been given, as its host describes it."""

    vcpus: int
    memory_mb: int
    port_ids: frozenset[str]
    name: str
    root_gb: int | None = None
    """None if the host cannot tell."""
    volumes: frozenset[GuestVolume] = frozenset()
    """Those that it has now, or would have at its next start."""
    rescued: bool = False

    @property
    def volume_ids(self) -> frozenset[UUID]:
        return frozenset(each.volume_id for each in self.volumes)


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


@dataclass(frozen=True, slots=True)
class DiskCounters:
    name: str
    read_requests: int | None = None
    read_bytes: int | None = None
    write_requests: int | None = None
    write_bytes: int | None = None
    errors_count: int | None = None


@dataclass(frozen=True, slots=True)
class CardCounters:
    """As the guest sees them: `rx` is what it has received."""

    name: str
    mac_address: str | None = None
    rx_octets: int | None = None
    rx_packets: int | None = None
    rx_errors: int | None = None
    rx_drop: int | None = None
    tx_octets: int | None = None
    tx_packets: int | None = None
    tx_errors: int | None = None
    tx_drop: int | None = None


@dataclass(frozen=True, slots=True)
class Diagnostics:
    """A running guest's counters. One that its host does not keep is None."""

    hypervisor: str
    memory_kb: int
    resident_kb: int | None
    cpu_times: list[int | None]
    """Nanoseconds, for each vCPU."""
    disks: list[DiskCounters]
    cards: list[CardCounters]


class Phase(Enum):
    IDLE = auto()
    """The host knows of none: it has not begun, or was aborted."""
    RUNNING = auto()
    COMPLETED = auto()
    """The guest is on the destination, and gone from the source."""
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class MigrationProgress:
    """Sizes are in bytes. Until COMPLETED or `post_copy`, the guest is on the source."""

    phase: Phase
    memory_total: int = 0
    memory_processed: int = 0
    memory_remaining: int = 0
    disk_total: int = 0
    disk_processed: int = 0
    disk_remaining: int = 0
    error: str = ""
    throttle: int = 0
    """The percentage of the guest's CPU time that the host withholds, so that the copy can catch up."""
    post_copy: bool = False
    """It has switched: the guest runs on the destination, and fetches its memory from the source."""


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

    def stopped_for_shutdown(self, guest: UUID) -> bool:
        """Whether the host has stopped the guest on its way down. Once back, it reports `lost_power`."""

    def spawn(self, guest: Guest, *, paused: bool = False) -> None:
        """Create the guest and run it. A failure half-way leaves only what `destroy` removes.

        A `paused` one has its cards plugged in, and waits for `start`. A repeat never pauses one that runs.
        After a `HostUnreachable` the guest may be running, unless that is a `NotBegun`.
        With `disks_from` it raises `DisksMissing` if they are not there. No `destroy` here then removes them
        while that host has its own guest, and none there removes them from under this one.
        """

    def destroy(self, guest: UUID) -> None:
        """Remove whatever there is of the guest, its local disks too. Its volumes are left as they are."""

    def start(self, guest: UUID) -> None: ...

    def shut_down(self, guest: UUID) -> None:
        """Ask the guest to stop, and return at once. It may take its time, or take no notice."""

    def power_off(self, guest: UUID) -> None: ...

    def reboot(self, guest: Guest) -> None:
        """Cut the power, whatever the guest's state, and run it again from the same disks.

        It ends a rescue.
        """

    def rescue(self, guest: Guest, rescue: Rescue) -> None:
        """Run a stopped guest from a fresh copy of that image and a new config drive, beside its own disks.

        It stays in rescue mode through stops and starts. After a failure, `unrescue` removes what was made.
        """

    def unrescue(self, guest: Guest, *, run: bool = True) -> None:
        """Cut a rescue's power, and remove all of it. If the guest will not `run`, the rescue is kept."""

    def diagnostics(self, guest: UUID) -> Diagnostics:
        """Raises `NoCounters` for one that is stopped, paused or suspended."""

    def pause(self, guest: UUID) -> None: ...

    def unpause(self, guest: UUID) -> None: ...

    def suspend(self, guest: UUID) -> None:
        """Save the guest's memory to the host's disk, and stop it."""

    def resume(self, guest: UUID) -> None: ...

    def console_log(self, guest: UUID) -> str: ...

    def check_screen(self, guest: UUID) -> None:
        """Raise `NoConsole`, with the reason, unless the guest has a screen that can be opened."""

    def open_screen(self, guest: UUID) -> socket:
        """RFB 3.8, past its security handshake, so that ClientInit is next. Closing it frees everything."""

    def open_serial(self, guest: UUID) -> socket:
        """The guest's first serial port, which it may take from an earlier caller. Unread output is lost."""

    def attach_port(self, guest: UUID, port_id: str) -> None: ...

    def detach_port(self, guest: UUID, port_id: str) -> None: ...

    def check_storage(self, access: Access, probe: str) -> None:
        """Raise a `DriverError` that says what is missing, unless a guest here can write that small disk."""

    def attach_volume(self, guest: UUID, disk: Disk) -> None:
        """Give it to the guest now if that runs, and at every later start."""

    def detach_volume(self, guest: UUID, disk: Disk) -> bool:
        """Ask the guest to let go, and say whether it has. One that never had the disk, or is gone, has.

        Until then it keeps the disk for its next start too. Afterwards a late `attach_volume` fails, or at
        least cannot give a guest a file that another has open.
        """

    def grow_volume(self, guest: UUID, disk: Disk) -> None:
        """Show a running guest the size that the back end has already given the disk."""

    def copy_volume(self, guest: UUID, disk: Disk, target: str) -> bool:
        """Move along a copy of one instant of a running or paused guest's volume. True once it is whole.

        The `target` is a blank disk on the same back end. Call again until this is true.
        """

    def abort_volume_copy(self, guest: UUID) -> None: ...

    def apply_security_rules(self, guest: Guest) -> None:
        """Enforce the present rules of each of the guest's ports, also in the midst of other work on it."""

    def snapshot(self, guest: UUID, directory: Path) -> Snapshot:
        """Copy the root disk into `directory`, standing alone, and leave the guest as it was."""

    def uefi_variables(self, guest: UUID) -> bytes:
        """Those of a stopped guest, in the driver's own form. Empty if it has none."""

    def resize(self, guest: Guest) -> None:
        """Give a stopped guest `guest.size`. It stays stopped, and its disk never shrinks."""

    def copy_to(self, guest: Guest, destination: HostSpec) -> None:
        """Make a stopped copy of a stopped guest, with its disks, on another host. The original stays."""

    def start_migration(self, guest: Guest, destination: HostSpec, *, post_copy: bool = False) -> None:
        """Begin to move a running or paused guest, and return as soon as it is under way.

        With `post_copy` it can be switched later. Unless it completes, `destroy` it on the destination.
        """

    def poll_migration(self, guest: UUID, destination: HostSpec) -> MigrationProgress:
        """Asks the hosts, so it is right also in a process that did not start the migration.

        A post-copy that has lost its link is resumed. One that has lost either half of its guest ends with
        the guest stopped: COMPLETED if the destination has its disks, and otherwise FAILED.
        """

    def abort_migration(self, guest: UUID) -> None:
        """Ask for the migration to stop. It may complete or switch first: poll to learn which."""

    def force_migration(self, guest: UUID) -> None:
        """Pause the guest for as long as the migration needs to complete."""

    def start_post_copy(self, guest: UUID, destination: HostSpec) -> None:
        """Ask a migration that is sending memory to switch. Until it ends, each host has half the guest."""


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
