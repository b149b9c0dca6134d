"""Changes to open operations that their workers must hear of. Apps reach these through `actions`."""

import uuid
from functools import partial
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Now

from cloudsite.core.db import on_commit
from cloudsite.core.operations import outbox
from cloudsite.core.operations.models import Operation, State

_IN_A_MESSAGE = ("kind", "task_id", "lane", "cancel_requested")


def unfinished(database: str, **which: Any) -> QuerySet[Operation]:
    """The open operations that match, as in `unfinished(cell, subject=str(uuid), kind=Boot.kind)`."""
    return Operation.objects.using(database).filter(finished_at=None, **which)


def wake(database: str, **which: Any) -> int:
    """Make the matching operations run now, in place of sleeping on. Returns how many there were."""
    return sum(_wake(operation) for operation in _matching(database, which))


def request_cancel(database: str, **which: Any) -> int:
    """Have the matching operations undone after their current step, unless they are committed by then."""
    operations = _matching(database, which)
    task_ids = [operation.task_id for operation in operations]
    asked = sum(_wake(each, cancel_requested=True, task_id=uuid.uuid4()) for each in operations)
    _revoke_tasks(database, task_ids)
    return asked


def replace_task(operation: Operation) -> None:
    """Go on as a new Celery task, since workers drop every message of one that was revoked."""
    _wake(operation, task_id=uuid.uuid4())


def revoke(database: str, **which: Any) -> int:
    """End the matching operations here and now, with no undo. A worker that holds one is fenced off."""
    task_ids = [operation.task_id for operation in _matching(database, which)]
    ended = unfinished(database, **which).update(
        state=State.CANCELLED, finished_at=Now(), epoch=F("epoch") + 1, owner=None, lease_until=None
    )
    _revoke_tasks(database, task_ids)
    return ended


def _matching(database: str, which: dict[str, Any]) -> list[Operation]:
    return list(unfinished(database, **which).only(*_IN_A_MESSAGE).order_by("pk"))


def _wake(operation: Operation, **changes: Any) -> bool:
    row = unfinished(operation.database, pk=operation.pk)
    if not row.update(run_at=Now(), wakes=F("wakes") + 1, **changes):
        return False
    vars(operation).update(changes)
    on_commit(operation.database, partial(outbox.announce, operation))
    return True


def _revoke_tasks(database: str, task_ids: list[uuid.UUID]) -> None:
    if task_ids:
        on_commit(database, partial(outbox.revoke, task_ids))
