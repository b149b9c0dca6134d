"""Hypervisor drivers. `protocol` says what one does, and `compute.store.drivers` gives a host's."""

from compute.drivers.errors import (
    DisksMissing,
    DriverError,
    HostUnreachable,
    ImpossibleMachine,
    NoSuchGuest,
    NotBegun,
    UnusableImage,
)
from compute.drivers.libvirt import options
from compute.drivers.machine import Machine
from compute.drivers.protocol import (
    Backend,
    Capability,
    Diagnostics,
    Driver,
    Guest,
    GuestVolume,
    Hardware,
    HostFacts,
    HostSpec,
    Inventory,
    MigrationProgress,
    Observed,
    Phase,
    Rescue,
    Size,
    Snapshot,
)
