"""Each host's driver, given what it needs from the databases, and the hosts that a driver wants visited."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from operator import attrgetter
from uuid import UUID

from django.db.models import Q

from cloudsite.core.errors import BadRequest
from cloudsite.core.lanes import lane
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute.drivers.errors import DriverError, HostUnreachable, UnusableImage
from compute.drivers.protocol import Backend, Capability, Driver, Guest, HostSpec, Inventory
from compute.models import Host
from compute.store.simulator import SimulatorBackend

SIMULATOR = "simulator"
LIBVIRT = "libvirt"

_SPEC = attrgetter(*(field.name for field in fields(HostSpec)))


class LibvirtBackend(Backend):
    """Also its drivers' `Catalog`."""

    def driver(self, host: HostSpec) -> Driver:
        try:
            from compute.drivers.libvirt.driver import Libvirt  # Its library is an optional extra.
        except ModuleNotFoundError as error:
            raise DriverError(
                f"The libvirt driver needs the module {error.name}. "
                "Install Cloudsite with its extra: pip install '.[libvirt]'"
            ) from error
        return Libvirt(host, self)

    def interfaces(self, guest: UUID, *, with_rules: bool = True) -> list[network.Interface]:
        return network.interfaces(str(guest), with_rules=with_rules)

    def volumes_of(self, guest: UUID) -> list[volumes.Disk]:
        return volumes.disks_of(str(guest))

    def is_ovn_host(self, host: str) -> bool:
        return network.is_ovn_host(host)

    def mapped_networks(self, host: str) -> frozenset[str] | None:
        return network.mapped_networks(host)

    def image(self, guest: Guest) -> images.BootImage:
        try:
            image = images.bootable(SYSTEM, guest.image_id)
            image.check_fits(ram_mb=guest.size.memory_mb, disk_gb=guest.size.root_gb)
        except BadRequest as refusal:
            raise UnusableImage(refusal.message) from None
        return image


BACKENDS: dict[str, Backend] = {SIMULATOR: SimulatorBackend(), LIBVIRT: LibvirtBackend()}


def spec_of(host: Host) -> HostSpec:
    return HostSpec(*_SPEC(host))


def driver_for(host: Host) -> Driver:
    return BACKENDS[host.driver].driver(spec_of(host))


@contextmanager
def for_request(host: Host) -> Iterator[Driver]:
    """The driver, for a call that a request waits for. A hung host holds only a few of those."""
    with lane(f"host {host.name}", HostUnreachable):
        yield driver_for(host)


def having(capability: Capability) -> list[str]:
    """The names of the drivers whose hosts do this."""
    return [name for name, backend in BACKENDS.items() if capability in backend.capabilities]


def is_real(host: Host) -> bool:
    return Capability.RUNS_GUESTS in BACKENDS[host.driver].capabilities


def to_visit(ask: Callable[[Backend], set[str] | None]) -> Q:
    """A filter for the hosts that their backends name, when each is asked."""
    due = Q(pk__in=[])
    for driver, backend in BACKENDS.items():
        names = ask(backend)
        due |= Q(driver=driver) if names is None else Q(driver=driver, name__in=names)
    return due


def known_inventories(
    cell: str, hosts: Collection[Host], only: Collection[str] | None
) -> dict[str, Inventory]:
    """By name, the guests of each host whose backend can tell without asking it."""
    known: dict[str, Inventory] = {}
    for driver, backend in BACKENDS.items():
        known |= backend.inventories(cell, [host.name for host in hosts if host.driver == driver], only)
    return known
