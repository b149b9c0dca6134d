"""A worker's threads for one database, shared out by class of work and by lane.

Each database has a dispatcher of its own, so a hung cell holds none of another's threads. Within it each
class has its own number of threads, and one lane, such as a host, gets only a few of each class's.
One urgent thread is kept for work with no lane: however many hosts hang, they are checked, and a queued
migration can be aborted.
"""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.db import models

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.operations.execution import Execution, due
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import WorkClass, class_of
from cloudsite.core.options import Option
from cloudsite.core.threads import Pool

log = logging.getLogger(__name__)

THREADS = Option("worker_threads", 8, "Normal operations that one worker runs at once in each database.")
URGENT_THREADS = Option(
    "worker_urgent_threads",
    6,
    "Urgent operations (host checks, security rules, cancels) that a worker runs at once per database.",
)
BULK_THREADS = Option(
    "worker_bulk_threads",
    4,
    "Bulk operations (disk copies, backfills, purges) that a worker runs at once in each database.",
)
LANE_WIDTH = Option(
    "worker_lane_width",
    2,
    "Operations of one class that a worker runs at once on one host: the width of a lane.",
)


def thread_counts(normal: int | None = None) -> dict[WorkClass, int]:
    return {
        WorkClass.URGENT: URGENT_THREADS.value,
        WorkClass.NORMAL: normal or THREADS.value,
        WorkClass.BULK: BULK_THREADS.value,
    }


@dataclass(frozen=True, eq=False)
class Job:
    """One turn of an operation on a thread. `call` leads to `Dispatcher.run`, through Celery or directly."""

    operation_id: int
    work_class: WorkClass
    lane: str
    call: Callable[[], object]


class Dispatcher:
    def __init__(self, database: str, worker: str, threads: int | None = None) -> None:
        self.database = database
        self.worker = worker
        self.sizes = thread_counts(threads)
        self.stopping = False
        self.on_free: Callable[[], None] = lambda: None
        # One pool, so that a quiet database needs one thread and one connection. `sizes` divides it.
        self._pool = Pool(f"work-{database}", sum(self.sizes.values()))
        self._row_if_due = Prepared(lambda: due(worker).filter(pk=Param("pk", models.BigIntegerField())))
        self._changed = threading.Condition()
        self._waiting: dict[WorkClass, list[Job]] = {each: [] for each in WorkClass}
        self._running: dict[int, Job] = {}
        self._held: dict[int, Execution] = {}

    def submit(self, job: Job) -> None:
        """It waits for a thread, and for any other job of the same operation to end."""
        with self._changed:
            self._waiting[job.work_class].append(job)
            self._start_jobs()

    def deliver(self, operation: Operation) -> None:
        """Submit an operation directly, where there is no Celery."""
        self.submit(Job(operation.pk, class_of(operation), operation.lane, partial(self.run, operation.pk)))

    def run(self, operation_id: int) -> Execution | None:
        """In a job: take the row and run steps until it sleeps or ends. None if it is not due and free."""
        self.require_database()
        operation = self._row_if_due.first(self.database, pk=operation_id)
        if operation is None:
            return None
        execution = Execution(operation, self.worker)
        with self._changed:
            self._held[operation_id] = execution
        return execution if execution.run(lambda: self.stopping) else None

    def require_database(self) -> None:
        """Raises for a cell that was removed, or that has not been expanded for this release."""
        if self.database != CONTROL:
            with cells.as_last_read():  # The runner reads it every second.
                cells.get(self.database)

    def held(self) -> list[Execution]:
        with self._changed:
            return list(self._held.values())

    def running(self) -> list[Job]:
        with self._changed:
            return list(self._running.values())

    def submitted(self, work_class: WorkClass) -> set[int]:
        """The operations that need no further job of this class."""
        with self._changed:
            return {*self._running, *(job.operation_id for job in self._waiting[work_class])}

    def room(self, work_class: WorkClass) -> tuple[int, set[str]]:
        """How many of the class's threads are free, and the lanes that may have none of them."""
        lanes = Counter(job.lane for job in self.running() if job.work_class is work_class)
        width = LANE_WIDTH.value
        full = {lane for lane, count in lanes.items() if lane and count >= width}
        return self.sizes[work_class] - lanes.total(), full

    def join(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running, seconds)

    def _start_jobs(self) -> None:
        for work_class, waiting in self._waiting.items():
            while waiting and not self.stopping and (job := self._next(work_class)):
                waiting.remove(job)
                self._running[job.operation_id] = job
                self._pool.submit(self._work, job)

    def _next(self, work_class: WorkClass) -> Job | None:
        free, full = self.room(work_class)
        waiting = self._waiting[work_class] if free > 0 else []
        if work_class is WorkClass.URGENT and self._lanes_hold_all_but_one(work_class):
            waiting = [job for job in waiting if not job.lane]
        return next((j for j in waiting if j.lane not in full and j.operation_id not in self._running), None)

    def _lanes_hold_all_but_one(self, work_class: WorkClass) -> bool:
        in_lanes = sum(job.work_class is work_class and bool(job.lane) for job in self._running.values())
        return in_lanes >= max(self.sizes[work_class] - 1, 1)

    def _work(self, job: Job) -> None:
        try:
            job.call()
        except DatabaseUnavailable:
            pass  # The sweeper takes the row up again when the database is back.
        except Exception:
            log.exception("Could not run operation %s in %s", job.operation_id, self.database)
        finally:
            with self._changed:
                del self._running[job.operation_id]
                # Only now, so that monitors hear of this turn's end before the next one begins.
                if execution := self._held.pop(job.operation_id, None):
                    execution.announce_return()
                self._start_jobs()
                self._changed.notify_all()
            self.on_free()
