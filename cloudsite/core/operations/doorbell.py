"""Tell a worker that a row is due. Only a hint: workers also poll, so a lost ring costs a moment.

Messages leave from a thread of their own, and so no request ever waits for the broker.
"""

import atexit
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from uuid import UUID

from django.conf import settings

from cloudsite.core.threads import Pool

log = logging.getLogger(__name__)

STALE_AFTER = 2.0
"""By now a poll has found the row, so a message that is still waiting to be sent is dropped."""

listeners: dict[str, threading.Event] = {}
"""The bell of each database whose work this process runs."""


class _Outbox:
    def __init__(self) -> None:
        self._sender = Pool("broker", 1)
        self._failing = False

    def post(self, send: Callable[[], object]) -> None:
        stale_at = time.monotonic() + STALE_AFTER
        self._sender.submit(lambda: time.monotonic() < stale_at and self._send(send))

    def flush(self) -> None:
        with suppress(TimeoutError, RuntimeError):
            self._sender.submit(lambda: None).result(STALE_AFTER)

    def _send(self, send: Callable[[], object]) -> bool:
        try:
            send()
        except Exception as error:
            if not self._failing:
                log.warning("The broker cannot be reached, so workers find work by polling: %s", error)
            self._failing = True
        else:
            self._failing = False
        return not self._failing


_outbox = _Outbox()
os.register_at_fork(after_in_child=_outbox.__init__)  # type: ignore[misc]
atexit.register(_outbox.flush)


def ring(database: str, operation_id: int | None = None, task_id: UUID | None = None) -> None:
    if bell := listeners.get(database):
        bell.set()
    elif settings.BROKER_URL:
        from cloudsite.core.operations import broker  # Celery is loaded only where there is a broker.

        _outbox.post(lambda: broker.publish(database, operation_id, task_id))


def revoke(task_ids: Sequence[UUID]) -> None:
    """Spare workers these messages. One that is delivered anyway finds its row closed."""
    if settings.BROKER_URL:
        from cloudsite.core.operations import broker

        _outbox.post(lambda: broker.app.control.revoke([str(task_id) for task_id in task_ids]))
