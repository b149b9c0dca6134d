"""Release 2's way to give a `Runner` its messages, kept for programs written then.

It runs no task: any message only has the sweeper look. New programs start `celery -A cloudsite worker`.
"""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from cloudsite.core.operations import broker

log = logging.getLogger(__name__)


class Consumer:
    def __init__(self, name: str) -> None:
        self.name = name

    def start(self, databases: Sequence[str]) -> None:
        for database in databases:
            self.subscribe(database)

    def subscribe(self, database: str) -> None:
        threading.Thread(target=_consume, args=(database,), name=f"consume-{database}", daemon=True).start()


def _consume(database: str) -> None:
    queue, on_message = broker.app.amqp.queues[broker.queue_of(database)], partial(_look, database)
    while True:
        try:
            with (
                broker.app.connection_for_read() as connection,
                connection.Consumer(queue, on_message=on_message, no_ack=True),
            ):
                while True:
                    with suppress(TimeoutError):
                        connection.drain_events(timeout=1)
        except Exception as error:
            log.debug("Could not read %s: %s", queue.name, error)  # The sweeper polls meanwhile.
            time.sleep(1)


def _look(database: str, message: Any) -> None:
    broker.wake(database, None)
