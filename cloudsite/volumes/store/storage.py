"""An operator's changes to back ends, and what each real host's check of one has shown."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import IntegrityError
from django.utils import timezone

from cloudsite.core.db import CONTROL, locked, transaction
from cloudsite.core.errors import Conflict
from cloudsite.volumes.drivers import probes
from cloudsite.volumes.drivers.errors import BackendLost
from cloudsite.volumes.drivers.protocol import Access, Capacity, CephAccess, DirectoryAccess, SimulatedAccess
from cloudsite.volumes.models import Backend, HostCheck, Snapshot, Volume, VolumeType
from cloudsite.volumes.states import Status
from cloudsite.volumes.store import backends, messages, rows, types

_LOCK = "storage"


def require_unique(backend: Backend, access: Access) -> None:
    """Of two back ends in one place, each would take the other's disks for strays."""
    for other in Backend.objects.exclude(pk=backend.pk):
        if other.name == backend.name:
            raise Conflict(f"There is already a back end named {other.name}.")
        if not other.lost and _is_at(other, access):
            raise Conflict(f"Back end {other.name} is in that place already.")


def add(new: Backend, access: Access, capacity: Capacity) -> Backend:
    """Disabled, and with a type of its own name unless that is taken."""
    with locked(CONTROL, _LOCK):
        require_unique(new, access)
        backend = backends.add(new.name, access, capacity, zone=new.zone)
        set_disabled(backend, True)
        own_type = VolumeType(name=backend.name, extra_specs=_specs_of(backend))
        VolumeType.objects.bulk_create([own_type], ignore_conflicts=True)
    return backend


def has_own_type(backend: Backend) -> bool:
    return _own_type(backend) is not None


def set_access(backend: Backend, access: Access, capacity: Capacity) -> None:
    with locked(CONTROL, _LOCK):
        require_unique(backend, access)
        Backend.objects.filter(pk=backend.pk).update(**backends.columns_of(access))
        backends.record_check(backend, capacity)
        backend.refresh_from_db()


def set_disabled(backend: Backend, disabled: bool) -> None:
    Backend.objects.filter(pk=backend.pk, lost=False).update(disabled=disabled)
    backend.disabled = disabled


def require_empty(backend: Backend) -> None:
    if count := Volume.objects.filter(backend=backend).count():
        raise Conflict(
            f"Back end {backend.name} still has volumes ({count}). Delete them first, "
            "or give --lost if their data is gone for good."
        )


def remove(backend: Backend) -> None:
    try:
        with locked(CONTROL, _LOCK):
            require_empty(backend)
            _drop_own_type(backend)
            Backend.objects.filter(pk=backend.pk).delete()
    except IntegrityError:
        raise Conflict(f"Back end {backend.name} has just been given a volume. Delete that first.") from None


def give_up(backend: Backend) -> int:
    """Its row stays, under another name, until the owners have deleted their volumes. Returns how many.

    Those that work or a guest has keep their status. The work fails by itself, and a guest can be detached.
    """
    with locked(CONTROL, _LOCK):
        volumes = Volume.objects.filter(backend=backend)
        list(volumes.select_for_update().order_by("pk").values_list("pk"))  # First, as a delete locks them.
        name = f"{backend.name[:49]}-lost-{backend.pk.hex[:8]}"
        changes = {"name": name, "lost": True, "disabled": True, "problem": BackendLost().detail}
        Backend.objects.filter(pk=backend.pk).update(**changes)
        _drop_own_type(backend)
        count = volumes.count()
        for stored in (volumes, Snapshot.objects.filter(volume__in=volumes.values("pk"))):
            for row in stored.select_for_update().order_by("pk").iterator():
                messages.tell(row, "storage", BackendLost.summary)
                if row.status == Status.AVAILABLE:
                    rows.update(row, status=Status.ERROR)
    forget_lost()
    return count


def forget_lost() -> None:
    for backend in Backend.objects.filter(lost=True):
        if not Volume.objects.filter(backend=backend).exists():
            backend.delete()


def working_backends() -> list[Backend]:
    """All but the lost ones."""
    return list(Backend.objects.filter(lost=False).order_by("name"))


@contextmanager
def probe_disk(backend: Backend) -> Iterator[tuple[Access, str]]:
    """The access to a real back end, and the name of a small disk there that lasts as long as the block."""
    access = backends.access_of(backend)
    assert not isinstance(access, SimulatedAccess)
    with probes.blank(backends.real_driver(access)) as name:
        yield access, name


def host_checks(hosts: Collection[UUID] | None = None) -> list[HostCheck]:
    found = HostCheck.objects.filter(backend__lost=False).select_related("backend").order_by("host_name")
    return list(found if hosts is None else found.filter(host_id__in=hosts))


def record_host_check(backend: Backend, host_id: UUID, host_name: str, problem: str) -> None:
    """Unless the back end has been removed meanwhile."""
    with transaction(CONTROL):
        if Backend.objects.select_for_update(no_key=True).filter(pk=backend.pk).exists():
            outcome = {"host_name": host_name, "problem": problem, "checked_at": timezone.now()}
            HostCheck.objects.update_or_create(backend=backend, host_id=host_id, defaults=outcome)


def forget_host_checks(host_id: UUID) -> None:
    HostCheck.objects.filter(host_id=host_id).delete()


def _is_at(backend: Backend, access: Access) -> bool:
    settings = backend.settings
    if isinstance(access, CephAccess):
        return settings.get("pool") == access.pool and not set(access.monitors).isdisjoint(
            settings["monitors"]
        )
    return isinstance(access, DirectoryAccess) and settings.get("path") == access.path


def _specs_of(backend: Backend) -> dict[str, str]:
    return {"volume_backend_name": backend.name}


def _own_type(backend: Backend) -> VolumeType | None:
    found = VolumeType.objects.filter(name=backend.name).first()
    return found if found and found.extra_specs == _specs_of(backend) else None


def _drop_own_type(backend: Backend) -> None:
    own = _own_type(backend)
    if own and own.name != types.DEFAULT.value and not Volume.objects.filter(type=own).exists():
        own.delete()
