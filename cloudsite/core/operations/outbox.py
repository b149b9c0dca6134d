"""Sends the Celery message that announces an operation. Sweepers find the rows whose messages are lost.

Messages leave from a thread of their own, and so no request or step ever waits for the broker.
"""

import atexit
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings

from cloudsite.core.fleet import members
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import class_of
from cloudsite.core.threads import Pool

log = logging.getLogger(__name__)

STALE_AFTER = 2.0
"""By now a sweeper has found the row, so a message that is still waiting to be sent is dropped."""
NAMED_TASKS_SINCE = 3
"""Older workers read the same queues, and know only `cloudsite.wake`. They may return until this is final."""

sweepers: dict[str, Callable[[float], None]] = {}
"""For each database whose work this process runs: have its sweeper look in that many seconds."""
in_celery_worker = False
"""Any other process with sweepers, such as `serve --run-operations`, would never hear its own messages."""


class _Sender:
    def __init__(self) -> None:
        self._thread = Pool("broker", 1)
        self.failing = False

    def post(self, send: Callable[[], object]) -> None:
        stale_at = time.monotonic() + STALE_AFTER
        self._thread.submit(lambda: time.monotonic() < stale_at and self._send(send))

    def flush(self) -> None:
        with suppress(TimeoutError, RuntimeError):
            self._thread.submit(lambda: None).result(STALE_AFTER)

    def _send(self, send: Callable[[], object]) -> bool:
        try:
            send()
        except Exception as error:
            if not self.failing:
                log.warning("The broker cannot be reached, so workers find work by polling: %s", error)
            self.failing = True
        else:
            self.failing = False
        return not self.failing


_sender = _Sender()
os.register_at_fork(after_in_child=_sender.__init__)  # type: ignore[misc]
atexit.register(_sender.flush)
post = _sender.post


def announce(operation: Operation, after: float = 0) -> None:
    """Send the operation's task, to run in that many seconds."""
    database = operation.database
    sweep = sweepers.get(database)
    sends = bool(settings.BROKER_URL) and (in_celery_worker or not sweep)
    named = sends and members.last_seen().finalized >= NAMED_TASKS_SINCE
    if sweep and (_sender.failing or not named):
        sweep(after)
    if not sends:
        return
    from cloudsite.core.operations import broker  # Celery is loaded only where there is a broker.

    if named:
        eta = datetime.now(UTC) + timedelta(seconds=after) if after else None
        post(partial(broker.app.send_task, eta=eta, **task_for(operation)))
    elif not (sweep or after):
        post(partial(broker.publish, database, operation.pk, None))


def wake_sweeper(database: str) -> bool:
    """Have this process's sweeper look now. False if it has none for that database."""
    if sweep := sweepers.get(database):
        sweep(0)
    return bool(sweep)


def task_for(operation: Operation) -> dict[str, Any]:
    """The arguments of Celery's `send_task`. The headers choose a thread before the row has been read."""
    return {
        "name": operation.kind,
        "args": (operation.database, operation.pk),
        "task_id": str(operation.task_id),
        "headers": {"work_class": class_of(operation).value, "lane": operation.lane},
    }


def revoke(task_ids: Sequence[UUID]) -> None:
    """Have workers drop these tasks, whose rows no longer name them."""
    if settings.BROKER_URL:
        from cloudsite.core.operations import broker

        arguments = {"task_id": [str(task_id) for task_id in task_ids], "recorded": True}
        post(partial(broker.app.control.broadcast, "revoke", arguments=arguments))
