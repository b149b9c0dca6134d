"""Records Celery's revokes in the operations' rows.

A worker keeps a revoke only in memory, and one that was down never hears of it. The row outlives them all.
"""

import logging
import threading
import time
from collections.abc import Collection, Iterable
from uuid import UUID

from cloudsite.core import context
from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, transaction
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.operations import actions, waking
from cloudsite.core.operations.models import Operation
from cloudsite.core.policy import SYSTEM
from cloudsite.core.threads import Pool
from cloudsite.core.values import looks_like_uuid

log = logging.getLogger(__name__)

OUTAGE_RETRY = 1.0

_threads = Pool("revoke", 10_000)  # One for each database at most, so that a hung cell delays no other.
_pending: dict[str, set[UUID]] = {}
_lock = threading.Lock()


def record(databases: Iterable[str], task_ids: Iterable[str]) -> None:
    """Returns at once. A database that is down is tried until it answers."""
    ids = {UUID(each) for each in task_ids if looks_like_uuid(each)}
    with _lock:
        for database in databases if ids else ():
            if database not in _pending:
                _threads.submit(_record_pending, database)
            _pending.setdefault(database, set()).update(ids)


def _record_pending(database: str) -> None:
    ids: set[UUID] = set()
    while True:
        with _lock:
            _pending[database] -= ids
            if not (ids := set(_pending[database])):
                del _pending[database]
                return
        try:
            _cancel_all(database, ids)
        except DatabaseUnavailable:
            ids = set()
            time.sleep(OUTAGE_RETRY)
        except NotFound:
            continue  # The cell has been removed.
        except Exception:
            log.exception("Could not record a revoke in %s", database)


def _cancel_all(database: str, task_ids: Collection[UUID]) -> None:
    if database != CONTROL:
        cells.get(database)
    for operation in waking.unfinished(database, task_id__in=task_ids):
        with context.serving(context.RequestContext()):
            try:
                actions.cancel(SYSTEM, operation)
            except Conflict as refusal:
                _go_on(operation, refusal.message)
            else:
                log.warning("Task %s was revoked, which cancels %s", operation.task_id, _name(operation))


def _go_on(operation: Operation, reason: str) -> None:
    revoked = operation.task_id
    with transaction(operation.database):
        # Every worker hears a revoke, and another may have dealt with it.
        unchanged = waking.unfinished(operation.database, pk=operation.pk, task_id=revoked)
        if not (current := unchanged.select_for_update().first()):
            return
        waking.replace_task(current)
    log.warning(
        "Task %s was revoked, but %s goes on, as task %s. %s",
        revoked,
        _name(current),
        current.task_id,
        reason,
    )


def _name(operation: Operation) -> str:
    return f"{operation.kind} of {operation.subject}"
