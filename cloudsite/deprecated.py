"""What release 2 had and Cloudsite no longer uses. Programs reach it through `moved_names.toml`."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Model

from cloudsite.core.http import ApiRequest, ApiView, Response
from cloudsite.core.operations import broker, outbox
from cloudsite.core.operations.dispatcher import Dispatcher
from cloudsite.core.operations.sweeper import Sweeper
from cloudsite.web.renderer import BrowsableRenderer

log = logging.getLogger(__name__)

listeners: dict[str, threading.Event] = {}
"""By database, events that a program wants `notify` to set."""

runner_sweepers = property(lambda runner: runner.sweepers)
action_endpoint = property(lambda action: action.endpoint)
is_admin = property(lambda self: "admin" in self.roles)
execution_sleeping_for = property(lambda execution: execution.sleeping_for)


def notify(database: str, operation_id: int | None = None, task_id: UUID | None = None) -> None:
    """Tell a worker that an operation is due."""
    if listener := listeners.get(database):
        listener.set()
    elif not outbox.wake_sweeper(database) and settings.BROKER_URL:
        outbox.post(partial(broker.publish, database, operation_id, task_id))


class StandaloneSweeper(Sweeper):
    """A sweeper with a dispatcher of its own."""

    def __init__(self, database: str, worker: str) -> None:
        super().__init__(Dispatcher(database, worker))
        self.worker = worker


class Consumer:
    """Gives a `Runner` its messages without Celery. It runs no task: any message has the sweeper look."""

    def __init__(self, name: str) -> None:
        self.name = name

    def start(self, databases: Sequence[str]) -> None:
        for database in databases:
            self.subscribe(database)

    def subscribe(self, database: str) -> None:
        threading.Thread(target=_consume, args=(database,), name=f"consume-{database}", daemon=True).start()


def _consume(database: str) -> None:
    queue = broker.app.amqp.queues[broker.queue_of(database)]
    while True:
        try:
            with (
                broker.app.connection_for_read() as connection,
                connection.Consumer(queue, on_message=lambda _: outbox.wake_sweeper(database), no_ack=True),
            ):
                while True:
                    with suppress(TimeoutError):
                        connection.drain_events(timeout=1)
        except Exception as error:
            log.debug("Could not read %s: %s", queue.name, error)  # The sweeper polls meanwhile.
            time.sleep(1)


def insert(row: Model, using: str | None = None) -> Model:
    row.save(force_insert=True, using=using)
    return row


def render_page(data: Any, view: ApiView, request: ApiRequest, response: Response) -> str:
    context = {"view": view, "request": request, "response": response}
    return BrowsableRenderer().render(data, BrowsableRenderer.media_type, context)
