"""The steps that Cloudsite adds to a Celery worker's start and stop."""

import math
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from celery import bootsteps, signals
from celery.utils.functional import noop
from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from cloudsite.core import configuration
from cloudsite.core.db import CONTROL, cells
from cloudsite.core.errors import CloudError
from cloudsite.core.fleet import membership
from cloudsite.core.operations import outbox
from cloudsite.core.operations.broker import queue_of
from cloudsite.core.operations.dispatcher import THREADS
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.runner import Runner
from cloudsite.core.operations.task import task_of
from cloudsite.core.operations.worker import arguments, control  # noqa: F401  It registers its commands.
from cloudsite.core.operations.worker.pool import TaskPool
from cloudsite.core.operations.workflow import kinds

BROKER_PATIENCE = 3.0
"""Seconds after which a worker says that it is ready, though the broker has not answered."""
MOST_UNSENT_EVENTS = 5000
"""While the broker is down, only the newest task events are kept for monitors."""
EVENTS_RETRY = 1.0
SWITCH_INTERVAL = 0.001
"""After each query a step waits this long for every busy thread. With Python's 5 ms, quick work starves."""


class Sweeper(bootsteps.StartStopStep):
    """Runs the `Runner`. It starts before the broker is reached, and outlasts any outage of that."""

    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        self.worker = worker
        try:
            arguments.refuse_what_cannot_work(worker, options)
            configuration.verify()
            membership.check_admission()
            databases = arguments.databases(worker)
            worker.app.amqp.queues.select([queue_of(each) for each in databases or (CONTROL, *cells.names())])
        except (CloudError, ImproperlyConfigured) as refusal:
            raise SystemExit(str(refusal)) from None
        sys.setswitchinterval(SWITCH_INTERVAL)
        worker.pool_cls = TaskPool
        worker.concurrency = worker.min_concurrency = options.get("concurrency") or THREADS.value
        # Workers share nothing but rows, and gossip grows with the square of their number.
        worker.options.update(without_mingle=True, without_gossip=True)
        for kind in kinds.keys() - worker.app.tasks.keys():  # Those of a package that has no tasks.py.
            task_of(kinds[kind])
        self.runner = Runner(
            arguments.name_in_fleet(worker),
            databases,
            self._subscribe,
            deliver=self._deliver,
            threads=worker.concurrency,
        )
        self._connected = threading.Event()
        signals.worker_ready.connect(self._on_connected)

    def start(self, worker: Any) -> None:
        worker.pool.runner = self.runner
        outbox.in_celery_worker = True
        worker.consumer.update_strategies()  # Celery does this only once it has reached the broker.
        self.runner.start()
        for database in self.runner.sweepers:
            worker.app.amqp.queues.select_add(queue_of(database))
        connections.close_all()  # This thread only reads the broker.
        threading.Thread(target=self._say_ready, name="ready", daemon=True).start()

    def close(self, worker: Any) -> None:
        """Before the consumer stops, which takes seconds if the broker is frozen."""
        self.runner.stop()

    def _on_connected(self, **_: Any) -> None:
        self._connected.set()

    def _say_ready(self) -> None:
        self._connected.wait(BROKER_PATIENCE)
        # `print` writes its newline apart, and unbuffered, another thread's log can get in between.
        sys.stdout.write(f"Worker {self.runner.name} is ready\n")
        sys.stdout.flush()

    def _subscribe(self, database: str) -> None:
        consumer, queue = self.worker.consumer, queue_of(database)
        self.worker.app.amqp.queues.select_add(queue)  # For the next connection.
        consumer.call_soon(lambda: consumer.task_consumer and consumer.add_task_queue(queue))

    def _deliver(self, operation: Operation) -> None:
        """Hand the row's task to this worker as if the broker had, so that `inspect` and monitors see it."""
        task = outbox.task_for(operation)
        built = self.worker.app.amqp.as_task_v2(task["task_id"], task["name"], task["args"])
        message = SimpleNamespace(
            headers=built.headers | task["headers"],
            properties=built.properties,
            payload=built.body,
            body=built.body,
            content_type=None,
            content_encoding=None,
            delivery_info={"routing_key": queue_of(operation.database)},
        )
        self.worker.consumer.strategies[operation.kind](message, None, noop, noop, ())


class PromptEvents(bootsteps.StartStopStep):
    """Sends task events and heartbeats through the outbox.

    Celery would hold them until the broker next stirs, so that a monitor could hear of a task's retry after
    its success; and with many held, it would have the task's own thread wait for a frozen broker.
    """

    requires = ("celery.worker.consumer.events:Events",)
    _events: Any = None
    _retry_at = 0.0

    def start(self, consumer: Any) -> None:
        """Called for each new connection to the broker."""
        earlier, events = self._events, consumer.event_dispatcher
        self._events, self._retry_at = events, 0.0
        if earlier:
            events._group_buffer["task"][:0] = earlier._group_buffer["task"]
        events.buffer_limit = math.inf
        events.on_send_buffered = partial(outbox.post, self._flush)
        events.send = partial(self._send, events.send)
        outbox.post(self._flush)

    def _send(self, send: Callable[..., object], event: str, **fields: Any) -> None:
        """On a frozen broker a heartbeat outlasts its interval, and would keep the worker from stopping."""
        fields["retry"] = False  # Celery would try for ever, holding the lock that every event needs.
        if event == "worker-heartbeat":
            outbox.post(partial(self._beat, partial(send, event, **fields)))
        else:
            send(event, **fields)

    def _beat(self, send: Callable[[], object]) -> None:
        self._flush()
        send()
        if self._events._outbound_buffer:
            raise ConnectionError("A heartbeat could not be sent.")

    def _flush(self) -> None:
        """Celery keeps every batch that failed, tries each again at every flush, and hides the errors."""
        events = self._events
        failed, waiting = events._outbound_buffer, events._group_buffer["task"]
        if time.monotonic() >= self._retry_at:
            with events.mutex:
                waiting[:0] = [event for batch, key in failed if key == "task.multi" for event in batch]
                del waiting[:-MOST_UNSENT_EVENTS]
                failed.clear()
            events.flush()
            if not failed:
                return
            self._retry_at = time.monotonic() + EVENTS_RETRY
        raise ConnectionError("Task events could not be sent.")


class NoRestoring(bootsteps.StartStopStep):
    """Leaves a stopping worker's waiting tasks to the sweepers.

    Kombu would give each back to the broker, and wait a second for every one if that is frozen.
    """

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        consumer.task_consumer.channel.do_restore = False
