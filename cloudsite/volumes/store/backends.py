"""Back ends: their records, their drivers, and the choice of one for a new volume."""

from collections.abc import Mapping
from dataclasses import asdict

from django.db import IntegrityError
from django.db.models import Exists, OuterRef
from django.utils import timezone

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.volumes.drivers.ceph import Ceph
from cloudsite.volumes.drivers.directory import Directory
from cloudsite.volumes.drivers.errors import BackendDown, BackendFull, BackendLost
from cloudsite.volumes.drivers.lost import Lost
from cloudsite.volumes.drivers.protocol import (
    GIB,
    Access,
    Capacity,
    CephAccess,
    DirectoryAccess,
    Driver,
    SimulatedAccess,
)
from cloudsite.volumes.drivers.simulator import Simulator
from cloudsite.volumes.models import Backend, HostCheck
from cloudsite.volumes.store import simulator, types

CEPH, DIRECTORY, SIMULATOR = "ceph", "directory", "simulator"
DRIVERS: dict[type[Access], str] = {CephAccess: CEPH, DirectoryAccess: DIRECTORY, SimulatedAccess: SIMULATOR}
_PROTOCOLS = {CEPH: "ceph", DIRECTORY: "NFS", SIMULATOR: "simulator"}

RESERVED_SHARE = 0.02
"""Disks are thin, so a back end with less than this free keeps the rest for the volumes that it has."""


class NoBackend(Exception):
    """None can take a new volume. The text says why, for its owner."""


def access_of(backend: Backend) -> Access:
    settings = backend.settings
    if backend.driver == CEPH:
        key = secrets.decrypt(backend.sealed_key)
        return CephAccess(tuple(settings["monitors"]), settings["pool"], settings["user"], key)
    return DirectoryAccess(**settings) if backend.driver == DIRECTORY else SimulatedAccess(**settings)


def driver_for(backend: Backend) -> Driver:
    if backend.lost:
        return Lost()
    access = access_of(backend)
    if isinstance(access, SimulatedAccess):
        return Simulator(access, simulator.Rows(backend))
    return real_driver(access)


def real_driver(access: CephAccess | DirectoryAccess) -> Ceph | Directory:
    return Ceph(access) if isinstance(access, CephAccess) else Directory(access)


def columns_of(access: Access) -> dict[str, object]:
    settings = asdict(access)
    key = settings.pop("key", "")
    return {"driver": DRIVERS[type(access)], "settings": settings, "sealed_key": key and secrets.encrypt(key)}


def add(name: str, access: Access, capacity: Capacity, *, zone: str = "nova") -> Backend:
    """The first one brings the default type with it."""
    try:
        with transaction(CONTROL, savepoint=True):
            backend = Backend.objects.create(name=name, zone=zone, **columns_of(access), **_health(capacity))
            types.ensure_default()
    except IntegrityError:
        raise Conflict(f"There is already a back end named {name}.") from None
    return backend


def record_check(backend: Backend, result: Capacity | str) -> None:
    """The result is its capacity, or why it failed."""
    Backend.objects.filter(pk=backend.pk, lost=False).update(**_health(result))


def capabilities(backend: Backend) -> dict[str, str]:
    """What a type's extra specs are matched against."""
    return {
        "volume_backend_name": backend.name,
        "storage_protocol": _PROTOCOLS[backend.driver],
        "vendor_name": "Open Source",
    }


def choose(size: int, extra_specs: Mapping[str, str], zone: str | None) -> Backend:
    """The one with the most room, of those that match and work. Raises `NoBackend`.

    Beside a real host, a simulator takes only the volumes whose type asks for it: it would lose their data.
    """
    beside_real_host = Exists(HostCheck.objects.filter(backend=OuterRef("pk")))
    enabled = Backend.objects.filter(disabled=False).annotate(beside_real_host=beside_real_host)
    found = list(enabled.order_by("-free_bytes", "name"))
    if not (found := [each for each in found if zone in (None, each.zone)]):
        raise NoBackend("No back end takes new volumes" + (f" in the zone {zone}." if zone else "."))
    for key, value in sorted(extra_specs.items()):
        if not (found := [each for each in found if capabilities(each).get(key) == value]):
            raise NoBackend(f"No back end has the {key} that the volume's type asks for.")
    if extra_specs.keys().isdisjoint(["volume_backend_name", "storage_protocol"]):
        found = [each for each in found if not (each.is_simulated and each.beside_real_host)]
    if not found:
        raise NoBackend(
            "The cloud has real hosts and only simulated storage. An operator must add real storage."
        )
    refusals = [why_not(each, size) for each in found]
    if None not in refusals:
        raise NoBackend(refusals[0])
    return found[refusals.index(None)]


def why_not(backend: Backend, size: int) -> str | None:
    """The reason that it cannot take a disk of so many GiB now, for the disk's owner."""
    if backend.lost:
        return BackendLost.summary
    if backend.problem:
        return BackendDown.summary
    if backend.free_bytes < backend.total_bytes * RESERVED_SHARE:
        return BackendFull.summary
    if size * GIB > backend.total_bytes:
        return f"A volume of {size} GiB is larger than its whole back end."
    return None


def _health(result: Capacity | str) -> dict[str, object]:
    if isinstance(result, str):
        return {"problem": result, "checked_at": timezone.now()}
    return {
        "total_bytes": result.total,
        "free_bytes": result.free,
        "problem": "",
        "checked_at": timezone.now(),
    }
