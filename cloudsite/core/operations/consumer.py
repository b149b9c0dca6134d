"""The Celery worker inside a Cloudsite worker.

Its one task only rings a bell, so it holds nothing that must be saved. It runs on a background thread
and ends with the process, which a dead or frozen Redis can then neither keep from starting nor stopping.
"""

import logging
import threading
import time
from collections.abc import Sequence
from typing import Any

from celery import signals
from celery.worker import WorkController

from cloudsite.core.operations import broker

log = logging.getLogger(__name__)


class Consumer:
    def __init__(self, name: str) -> None:
        self.name = name
        self._queues: list[str] = []
        self._worker: Any = None

    def start(self, databases: Sequence[str]) -> None:
        self._queues = [broker.queue_of(database) for database in databases]
        signals.setup_logging.connect(_keep_our_logging)
        logging.getLogger("celery.worker.control").addFilter(_is_not_about_results)
        threading.Thread(target=self._consume, name="celery", daemon=True).start()

    def subscribe(self, database: str) -> None:
        queue = broker.queue_of(database)
        self._queues.append(queue)
        if self._worker is not None:
            self._worker.consumer.call_soon(self._worker.consumer.add_task_queue, queue)

    def _consume(self) -> None:
        while True:
            try:
                self._worker = WorkController(
                    app=broker.app,
                    hostname=f"cloudsite@{self.name}",
                    pool_cls="solo",
                    concurrency=1,
                    queues=list(self._queues),
                    without_gossip=True,
                    without_mingle=True,
                    without_heartbeat=True,
                )
                self._worker.start()
            except Exception:
                log.exception("The Celery worker failed, and is starting again")
            time.sleep(1)


def _keep_our_logging(**arguments: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


def _is_not_about_results(record: logging.LogRecord) -> bool:
    """No results are kept, and Celery would warn of that at every revoke."""
    return "as revoked in backend" not in str(record.msg)
