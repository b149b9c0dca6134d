"""Celery's remote control commands, where an operation needs other than Celery's own.

They run in the thread that reads the broker, so none of them waits for a database.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from celery import signals
from celery.utils.functional import maybe_list
from celery.worker import state as tasks
from celery.worker.control import control_command, inspect_command, nok, ok
from celery.worker.control import scheduled as celery_scheduled

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.fleet import members
from cloudsite.core.operations.runner import Runner
from cloudsite.core.operations.worker import revocations

_BY_QUEUE = "A worker's sweepers and queues go together. Restart it with -Q."
_BY_OPTION = "Threads are set at the start, by --concurrency and the CLOUDSITE_WORKER_ options."
_REFUSED = {
    "add_consumer": _BY_QUEUE,
    "cancel_consumer": _BY_QUEUE,
    "pool_grow": _BY_OPTION,
    "pool_shrink": _BY_OPTION,
    "rate_limit": _BY_OPTION,
    "time_limit": "A step is never killed. Each kind of work has a deadline of its own.",
    "revoke_by_stamped_headers": "Operations carry no stamps. Revoke them by their task_id.",
}


@control_command(variadic="task_id", signature="[id1 [id2 [... [idN]]]]")
def revoke(state: Any, task_id: Any, terminate: bool = False, recorded: bool = False, **_: Any) -> Any:
    """Revoke tasks by id, and ask their operations to cancel. Cloudsite's own revokes are `recorded`."""
    ids = {str(each) for each in maybe_list(task_id) or ()}
    tasks.revoked.update(ids)
    if not recorded:
        revocations.record(_databases_to_ask(state.consumer.pool.runner), ids)
    for request in [each for each in _snapshot(tasks.scheduled_requests) if each.id in ids]:
        request._eta_timer_entry.cancel()  # Celery would keep it until its ETA.
        request.revoked()
    note = " A running step is never killed: its operation is undone when it ends." if terminate else ""
    return ok(f"tasks {', '.join(sorted(ids))} flagged as revoked.{note}")


@control_command(variadic="task_id", args=[("signal", str)], signature="<signal> [id1 [id2 [... [idN]]]]")
def terminate(state: Any, signal: str, task_id: Any, **_: Any) -> Any:
    """The same as revoke."""
    return revoke(state, task_id, terminate=True)


@inspect_command(variadic="ids", signature="[id1 [id2 [... [idN]]]]")
def query_task(state: Any, ids: Any, **_: Any) -> dict[str, tuple[str, Any]]:
    """Query for task information by id. Celery's own forgets a waiting task once a duplicate of it ends."""
    wanted = set(maybe_list(ids) or ())
    places = {
        "scheduled": tasks.scheduled_requests,
        "reserved": tasks.reserved_requests,
        "active": tasks.active_requests,
    }
    return {
        request.id: (place, request.info())
        for place, requests in places.items()
        for request in _snapshot(requests)
        if request.id in wanted
    }


@inspect_command(alias="dump_active")
def active(state: Any, safe: bool = False, **_: Any) -> list[Any]:
    """List of tasks currently being executed."""
    return [request.info(safe=safe) for request in _snapshot(tasks.active_requests)]


@inspect_command(alias="dump_reserved")
def reserved(state: Any, **_: Any) -> list[Any]:
    """List of tasks that wait for a thread."""
    waiting = _snapshot(tasks.reserved_requests) - _snapshot(tasks.active_requests)
    return [request.info() for request in waiting]


@inspect_command(alias="dump_schedule")
def scheduled(state: Any, **_: Any) -> list[Any]:
    """List of sleeping tasks. Celery's own lists a revoked one until its ETA."""
    return [each for each in celery_scheduled(state) if each["request"]["id"] not in tasks.revoked]


def _snapshot(requests: WeakSet[Any]) -> set[Any]:
    """Iterating the set itself fails if a task ends on its thread meanwhile. Copying its data cannot."""
    return {each() for each in requests.data.copy()} - {None}  # type: ignore[attr-defined]


@signals.task_revoked.connect
def _on_discard(request: Any, **_: Any) -> None:
    """A revoke may also come from --statedb. Unless the row hears of it, its task is dropped for ever."""
    if request.args and request.args[0] in _databases():
        revocations.record(request.args[:1], [request.id])


def _databases() -> list[str]:
    with cells.as_last_read():
        return [CONTROL, *cells.names()]


def _databases_to_ask(runner: Runner) -> list[str]:
    """A cell's own worker leaves the other cells to theirs, or every worker would connect to every cell."""
    served, fleet = runner.sweepers, members.last_seen()
    return [each for each in _databases() if CONTROL in served or each in served or not fleet.workers(each)]


def _refusal(reason: str) -> Callable[..., Any]:
    return lambda state, **_: nok(reason)


for _name, _reason in _REFUSED.items():
    control_command(name=_name, help=_reason)(_refusal(_reason))
