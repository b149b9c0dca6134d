"""Release 2's way to tell a worker that a row is due, kept for programs written then. See `outbox`."""

import threading
from functools import partial
from uuid import UUID

from django.conf import settings

from cloudsite.core.operations import outbox
from cloudsite.core.operations.outbox import STALE_AFTER, revoke

__all__ = ["STALE_AFTER", "listeners", "revoke", "ring"]

listeners: dict[str, threading.Event] = {}
"""Bells that a program has put here itself. Sweepers are in `outbox.sweepers`."""


def ring(database: str, operation_id: int | None = None, task_id: UUID | None = None) -> None:
    if bell := listeners.get(database):
        bell.set()
    elif sweep := outbox.sweepers.get(database):
        sweep(0)
    elif settings.BROKER_URL:
        from cloudsite.core.operations import broker  # Celery is loaded only where there is a broker.

        outbox.post(partial(broker.publish, database, operation_id, task_id))
