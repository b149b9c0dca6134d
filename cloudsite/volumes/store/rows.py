"""Lock and change one volume or snapshot, and queue work on it."""

from collections.abc import Mapping
from typing import Any, TypeVar
from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.volumes.errors import InvalidVolume, Missing
from cloudsite.volumes.models import Attachment, Backend, Snapshot, Stored, Volume
from cloudsite.volumes.states import BEGINS_FROM

Row = TypeVar("Row", Volume, Snapshot)


def lock(model: type[Row], row_id: UUID | str) -> Row:
    if (row := model.objects.select_for_update().filter(pk=row_id).first()) is None:
        raise Missing(model.__name__, row_id)
    return row


def lock_again(seen: Row) -> Row:
    """The row as it is now. One that was transferred since its caller was authorised counts as gone."""
    row = lock(type(seen), seen.pk)
    if row.project_id != seen.project_id:
        raise Missing(type(seen).__name__, seen.pk)
    return row


def lock_for(seen: Volume, action: str) -> Volume:
    """`lock_again`, and refuse a status from which the action cannot begin."""
    volume = lock_again(seen)
    require_status(volume, action)
    return volume


def require_status(volume: Volume, action: str) -> None:
    if volume.status not in (allowed := BEGINS_FROM[action]):
        raise InvalidVolume(
            f"Volume {volume.id} status must be {' or '.join(allowed)} to {action}, "
            f"but current status is: {volume.status}."
        )


def update(row: Stored, **changes: Any) -> None:
    changes["updated_at"] = timezone.now()
    type(row)._default_manager.filter(pk=row.pk).update(**changes)
    for name, value in changes.items():
        setattr(row, name, value)


def attachment_of(volume: Volume) -> Attachment | None:
    """Read afresh. It holds for as long as the volume is locked."""
    return Attachment.objects.filter(volume=volume).first()


def backend_of(row: Stored) -> Backend:
    volume = row.volume if isinstance(row, Snapshot) else row
    assert isinstance(volume, Volume)
    if volume.backend is None:
        raise InvalidVolume(f"Volume {volume.id} was never created on a back end. Delete it.")
    return volume.backend


def is_being_copied(row: Stored) -> bool:
    return any(model.objects.filter(copying_from=row.disk).exists() for model in (Volume, Snapshot))


def start(kind: str, row: Stored, data: Mapping[str, Any] | None = None) -> None:
    operations.start(kind, row.id, database=CONTROL, data=data, lane=backend_of(row).lane)


def work_on(row: Stored) -> Operation | None:
    return operations.unfinished(CONTROL, subject=str(row.id)).first()


def require_no_work(row: Stored) -> None:
    if busy := work_on(row):
        raise Conflict(f"{type(row).__name__} {row.id} is busy with {busy.kind}. Wait for it to end.")
