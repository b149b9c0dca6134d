"""A worker's work in one database. Each has threads of its own, so a hung cell delays no other."""

import heapq
import logging
import threading
import time
from collections import Counter
from functools import partial

from django.conf import settings
from django.db import connections
from django.db.models import QuerySet, Value
from django.db.models.functions import Concat, Now

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells
from cloudsite.core.db.prepared import Prepared
from cloudsite.core.errors import NotFound
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions, doorbell
from cloudsite.core.operations.execution import Execution, available_to
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Next, Reconciler, kinds
from cloudsite.core.options import Option
from cloudsite.core.threads import Pool

log = logging.getLogger(__name__)

THREADS = Option("worker_threads", 8, "Operations that one worker runs at once in each database.")
LANE_WIDTH = Option("worker_lane_width", 2, "Operations that one worker runs at once on one host.")


def due(worker: str) -> QuerySet[Operation]:
    """Rows that this worker may run now, oldest first. Work from a newer release is left alone."""
    known = [f"{kind} {step}" for kind, workflow in kinds.items() for step in workflow.steps]
    return (
        Operation.objects.alias(work=Concat("kind", Value(" "), "step"))
        .filter(available_to(worker), finished_at=None, run_at__lte=Now(), work__in=known)
        .order_by("run_at", "pk")
    )


class Shift:
    def __init__(self, database: str, worker: str) -> None:
        self.database = database
        self.worker = worker
        self.last_contact: float | None = None
        self._size = THREADS.value
        self._pool = Pool(f"work-{database}", self._size)
        self._due = Prepared(lambda: due(worker)[: 2 * self._size])
        self._bell = threading.Event()
        self._changed = threading.Condition()
        self._running: dict[int, Execution] = {}
        self._alarms: list[float] = []
        self._backlog = False
        self._stopping = False
        self._renewed_at = 0.0
        self._unplanted = [w for w in kinds.values() if issubclass(w, Reconciler) and w.runs_in(database)]

    def start(self) -> None:
        doorbell.listeners[self.database] = self._bell
        threading.Thread(target=self._watch, name=f"poll-{self.database}", daemon=True).start()

    def stop(self) -> None:
        """Take no more work, and let go of what is running after its current step."""
        self._stopping = True
        if doorbell.listeners.get(self.database) is self._bell:
            del doorbell.listeners[self.database]
        self._bell.set()

    def join(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running, seconds)

    def _watch(self) -> None:
        while not self._stopping or self._running:
            self._bell.clear()
            try:
                self._look()
                self.last_contact = time.monotonic()
            except (DatabaseUnavailable, NotFound):
                pass  # The breaker reports an outage, and the runner ends a removed cell's shift.
            except Exception:
                log.exception("Could not look for work in %s", self.database)
            self._bell.wait(self._pause())
        connections.close_all()

    def _pause(self) -> float:
        pause = 1.0 if settings.BROKER_URL else 0.25
        with self._changed:
            now = time.monotonic()
            if self._alarms and self._alarms[0] <= now + pause:
                pause = max(self._alarms[0] - now, 0)
                while self._alarms and self._alarms[0] <= now:
                    heapq.heappop(self._alarms)
        return pause

    def _look(self) -> None:
        if self.database != CONTROL:
            with cells.as_last_read():  # The runner reads it every second.
                cells.get(self.database)
        self._renew_leases()
        if not self._stopping:
            self._plant_reconcilers()
            self._dispatch()

    def _plant_reconcilers(self) -> None:
        for workflow in [w for w in self._unplanted if members.current().knows(w.kind)]:
            actions.start(workflow, workflow.kind, database=self.database, key=workflow.kind)
            self._unplanted.remove(workflow)

    def _dispatch(self) -> None:
        with self._changed:
            # Taken before the query: a row that is let go meanwhile would be read as it was before.
            running = dict(self._running)
            self._backlog = True
        if len(running) >= self._size:
            return
        lanes = Counter(execution.operation.lane for execution in running.values())
        width = LANE_WIDTH.value
        if full := [lane for lane, count in lanes.items() if lane and count >= width]:
            rows = list(due(self.worker).using(self.database).exclude(lane__in=full)[: 2 * self._size])
        else:
            rows = self._due.all(self.database)
        passed_over = bool(full)
        for row in rows:
            if row.pk in running:
                continue
            if len(running) >= self._size or (row.lane and lanes[row.lane] >= width):
                passed_over = True
                continue
            lanes[row.lane] += 1
            running[row.pk] = execution = Execution(row, self.worker)
            with self._changed:
                self._running[row.pk] = execution
            self._pool.submit(partial(self._run, execution))
        with self._changed:
            self._backlog = passed_over
        if len(rows) == 2 * self._size and len(running) < self._size:
            self._bell.set()  # One lane filled the page, and other lanes' rows may lie beyond it.

    def _run(self, execution: Execution) -> None:
        try:
            if execution.take():
                while execution.advance() is Next.GO_ON:
                    if self._stopping:
                        execution.hand_back()
                        break
        except DatabaseUnavailable:
            pass  # The row still names this worker, which takes it up again when the database is back.
        except Exception:
            log.exception("Could not run %s in %s", execution.operation.kind, self.database)
        finally:
            with self._changed:
                del self._running[execution.operation.pk]
                self._changed.notify_all()
                rest = execution.resting_for
                if rest is not None:
                    heapq.heappush(self._alarms, time.monotonic() + rest)
                if self._backlog or self._stopping or (rest is not None and rest < 1):
                    self._bell.set()

    def _renew_leases(self) -> None:
        with self._changed:
            held = list(self._running.values())
        shortest = min((execution.workflow.lease_seconds() for execution in held), default=0)
        if not held or time.monotonic() - self._renewed_at < shortest / 4:
            return
        for execution in held:
            execution.renew_lease()
        self._renewed_at = time.monotonic()
