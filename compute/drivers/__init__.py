"""Hypervisors. `protocol` says what a driver does, and `driver_for` gives a host's."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.module_loading import import_string

from cloudsite.core.lanes import lane
from compute.drivers.errors import DriverError, HostUnreachable, NoSuchGuest, NotBegun, UnusableImage
from compute.drivers.libvirt import options  # noqa: F401  So that they are listed, and checked at start.
from compute.drivers.protocol import Driver
from compute.drivers.types import (
    Guest,
    Hardware,
    HostFacts,
    MigrationProgress,
    Observed,
    Phase,
    Size,
    Snapshot,
)
from compute.models import Host

__all__ = [
    "LIBVIRT",
    "SIMULATOR",
    "Driver",
    "DriverError",
    "Guest",
    "Hardware",
    "HostFacts",
    "HostUnreachable",
    "MigrationProgress",
    "NoSuchGuest",
    "NotBegun",
    "Observed",
    "Phase",
    "Size",
    "Snapshot",
    "UnusableImage",
    "driver_for",
    "for_request",
]

SIMULATOR = "simulator"
LIBVIRT = "libvirt"

# By path, so that a driver's libraries are loaded only where a host needs them.
DRIVERS = {
    SIMULATOR: "compute.drivers.simulator.Simulator",
    LIBVIRT: "compute.drivers.libvirt.driver.Libvirt",
}


def driver_for(host: Host) -> Driver:
    """Cheap: a driver connects on its first call."""
    try:
        driver: Driver = import_string(DRIVERS[host.driver])(host)
    except ModuleNotFoundError as error:
        raise DriverError(
            f"The {host.driver} driver needs the module {error.name}. "
            f"Install Cloudsite with its extra: pip install '.[{host.driver}]'"
        ) from error
    return driver


@contextmanager
def for_request(host: Host) -> Iterator[Driver]:
    """The driver, for a call that a request waits for. A hung host holds only a few of those."""
    with lane(f"host {host.name}", HostUnreachable):
        yield driver_for(host)
