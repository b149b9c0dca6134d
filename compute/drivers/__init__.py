"""Hypervisor drivers. `protocol` says what one does, and `compute.store.drivers` gives a host's."""

from compute.drivers.errors import DriverError, HostUnreachable, NoSuchGuest, NotBegun, UnusableImage
from compute.drivers.libvirt import options
from compute.drivers.protocol import (
    Backend,
    Capability,
    Driver,
    Guest,
    Hardware,
    HostFacts,
    HostSpec,
    Inventory,
    MigrationProgress,
    Observed,
    Phase,
    Size,
    Snapshot,
)
