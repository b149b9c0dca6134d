"""Start, wake and cancel operations. Call these inside the transaction that makes the change behind them."""

import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any

from django.db import IntegrityError
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from cloudsite.core import context
from cloudsite.core.db import on_commit, transaction, writes
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet import members
from cloudsite.core.operations import doorbell
from cloudsite.core.operations.execution import after
from cloudsite.core.operations.models import Operation, State
from cloudsite.core.operations.workflow import Workflow, kinds


def start(
    workflow: type[Workflow] | str,
    subject: object,
    *,
    database: str,
    data: Mapping[str, Any] | None = None,
    key: str | None = None,
    lane: str = "",
    delay: float = 0,
    time_limit: float | None = None,
) -> Operation:
    """Queue work. A lower layer names a higher one's workflow by its kind.

    With a `key`, an open operation that has the same one is returned in place of a second. Work in one
    `lane`, such as a host, gets only a few of a worker's threads, so that it cannot hang the rest.
    """
    kind = workflow if isinstance(workflow, str) else workflow.kind
    if not members.current().knows(kind):
        raise Conflict(f"This needs {kind}, which an older process in the fleet lacks. Finish the upgrade.")
    request = context.current()
    operation = Operation(
        kind=kind,
        step=next(iter(kinds[kind].steps)),
        subject=str(subject),
        data=dict(data or {}),
        key=key,
        lane=lane,
        run_at=after(delay),
        deadline=None if time_limit is None else after(delay + time_limit),
        request_id=request.request_id,
        user_id=request.user_id,
        project_id=request.project_id,
    )
    if key is None:
        writes.insert(operation, database)
    elif existing := _insert_unless_open(operation, database):
        return existing
    if not delay:
        on_commit(database, partial(doorbell.ring, database, operation.pk, operation.task_id))
    return operation


def unfinished(database: str, **which: Any) -> QuerySet[Operation]:
    """The open operations that match, as in `unfinished(cell, subject=str(uuid), kind=Boot.kind)`."""
    return Operation.objects.using(database).filter(finished_at=None, **which)


def wake(database: str, **which: Any) -> int:
    """Make the matching operations run now, in place of sleeping on. Returns how many there were."""
    return _rouse(database, which)


def request_cancel(database: str, **which: Any) -> int:
    """Have the matching operations undone after their current step, unless they are committed by then."""
    _revoke_tasks(database, which)
    return _rouse(database, which, cancel_requested=True, task_id=uuid.uuid4())


def revoke(database: str, **which: Any) -> int:
    """End the matching operations here and now, with no undo. A worker that holds one is fenced off."""
    _revoke_tasks(database, which)
    return unfinished(database, **which).update(
        state=State.CANCELLED, finished_at=Now(), epoch=F("epoch") + 1, owner=None, lease_until=None
    )


def _insert_unless_open(operation: Operation, database: str) -> Operation | None:
    while (existing := unfinished(database, key=operation.key).first()) is None:
        try:
            with transaction(database, savepoint=True):
                writes.insert(operation, database)
        except IntegrityError:
            continue  # Someone else has just started it.
        break
    return existing


def _rouse(database: str, which: Mapping[str, Any], **changes: Any) -> int:
    count = unfinished(database, **which).update(run_at=Now(), wakes=F("wakes") + 1, **changes)
    if count:
        on_commit(database, partial(doorbell.ring, database, which.get("pk"), changes.get("task_id")))
    return count


def _revoke_tasks(database: str, which: Mapping[str, Any]) -> None:
    if task_ids := list(unfinished(database, **which).values_list("task_id", flat=True)):
        on_commit(database, partial(doorbell.revoke, task_ids))
