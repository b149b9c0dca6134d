"""An operator's request to cancel an operation, from the API, the console or Celery's revoke."""

from cloudsite.core.db import transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import waking
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Reconciler, kinds
from cloudsite.core.policy import Caller


def why_not(operation: Operation) -> str | None:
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
    """Have it undone after its current step, or raise `Conflict`. The caller has been authorised."""
    database = operation.database
    _require_cancellable(operation)
    with transaction(database):
        # The subject is locked before the operation, as workers do it.
        kinds[operation.kind].on_cancel(operation, caller)
        _require_cancellable(Operation.objects.using(database).select_for_update().get(pk=operation.pk))
        waking.request_cancel(database, pk=operation.pk)


def _require_cancellable(operation: Operation) -> None:
    if reason := why_not(operation):
        raise Conflict(reason)
