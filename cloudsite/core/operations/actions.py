"""The engine's public face: start, wake and cancel operations, or run one now.

Call all but `run_now` and `cancel` inside the transaction that makes the change behind them.
"""

import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any

from django.db import IntegrityError

from cloudsite.core import context
from cloudsite.core.db import on_commit, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet import members
from cloudsite.core.operations import outbox
from cloudsite.core.operations.execution import Execution
from cloudsite.core.operations.models import Operation, after
from cloudsite.core.operations.waking import request_cancel, revoke, unfinished, wake
from cloudsite.core.operations.workflow import NoDeadline, Reconciler, Workflow, current_parent, kinds
from cloudsite.core.policy import Caller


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
    A `time_limit` replaces that of the kind. Work with a `delay` gets no message, and a sweeper finds it.
    """
    kind = workflow if isinstance(workflow, str) else workflow.kind
    if not members.current().knows(kind):
        raise Conflict(f"This needs {kind}, which an older process in the fleet lacks. Finish the upgrade.")
    if time_limit is None and not isinstance(usual := kinds[kind].time_limit(), NoDeadline):
        time_limit = usual
    request = context.current()
    operation = Operation(
        kind=kind,
        step=next(iter(kinds[kind].steps)),
        subject=str(subject),
        data=dict(data or {}),
        key=key,
        lane=lane,
        parent_id=_parent_in(database),
        run_at=after(delay),
        deadline=None if time_limit is None else after(delay + time_limit),
        request_id=request.request_id,
        user_id=request.user_id,
        project_id=request.project_id,
    )
    if key is None:
        operation.save(force_insert=True, using=database)
    elif existing := _insert_unless_open(operation, database):
        if operation.parent_id:
            unfinished(database, pk=existing.pk, parent_id=None).update(parent_id=operation.parent_id)
        return existing
    if not delay:
        on_commit(database, partial(outbox.announce, operation))
    return operation


def run_now(operation: Operation) -> None:
    """Run quick work in this thread, until it ends or sleeps, and read `operation` again.

    Start it with a `delay`, so that a worker takes it only if this process cannot finish it.
    """
    operation.refresh_from_db()
    if operation.finished_at is None and operation.owner is None:
        execution = Execution(operation, f"{context.current().request_id}/{uuid.uuid4().hex[:8]}")
        execution.run()
        execution.announce_return()
        operation.refresh_from_db()


def why_not_cancel(operation: Operation) -> str | None:
    """The reason that it cannot be cancelled, if there is one."""
    workflow = kinds.get(operation.kind)
    if operation.finished_at is not None:
        return "It has ended."
    if workflow is None or operation.step not in workflow.steps:
        return "It belongs to a newer release. Cancel it from there."
    if issubclass(workflow, Reconciler):
        return "It is routine upkeep, which never ends."
    if operation.undoing or operation.cancel_requested:
        return "It is being undone already."
    return "It is past the point of no return." if workflow.steps[operation.step] else None


def cancel(caller: Caller, operation: Operation) -> None:
    """For an authorised operator or Celery's revoke: undo it after its current step, or raise `Conflict`."""
    database = operation.database
    _require_cancellable(operation)
    with transaction(database):
        # The subject is locked before the operation, as workers do it.
        kinds[operation.kind].on_cancel(operation, caller)
        _require_cancellable(Operation.objects.using(database).select_for_update().get(pk=operation.pk))
        request_cancel(database, pk=operation.pk)


def _require_cancellable(operation: Operation) -> None:
    if reason := why_not_cancel(operation):
        raise Conflict(reason)


def _parent_in(database: str) -> int | None:
    parent = current_parent.get()
    if parent and parent.database != database:
        raise ValueError(f"A child of {parent.kind} must be in its database, {parent.database}.")
    return parent.pk if parent else None


def _insert_unless_open(operation: Operation, database: str) -> Operation | None:
    while (existing := unfinished(database, key=operation.key).first()) is None:
        try:
            with transaction(database, savepoint=True):
                operation.save(force_insert=True, using=database)
        except IntegrityError:
            continue  # Someone else has just started it.
        break
    return existing
