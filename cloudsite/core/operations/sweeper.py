"""Polls one database for due operations that no message has brought, and renews the worker's leases there.

With a broker that is a safety net: for lost messages, dead workers' rows, rows that wait behind a busy
worker, and the rounds of reconcilers. Without one, or while it is down, it is how all work is found. It takes
only what this worker has a free thread for, and hands that over directly: the broker may be what failed.
"""

import heapq
import logging
import math
import threading
import time
from collections.abc import Callable, Sequence

from django.conf import settings
from django.db import connections
from django.db.models import Q

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.db.prepared import Prepared
from cloudsite.core.errors import NotFound
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions, outbox
from cloudsite.core.operations.dispatcher import Dispatcher
from cloudsite.core.operations.execution import due
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Reconciler, WorkClass, class_of, kinds
from cloudsite.core.options import Option

log = logging.getLogger(__name__)

SWEEP = Option(
    "sweep",
    True,
    "Whether workers poll for work that no message brought. Turn it off only to test a broker: "
    "routine upkeep stops, and nothing recovers from a fault.",
)
PAGE = 32
LONGEST_ALARM = 60.0
"""After a longer sleep, the usual poll is soon enough."""
MOST_POLLS_A_SECOND = 25
"""Of a worker with a broker, over all of its databases."""


class Sweeper:
    def __init__(self, dispatcher: Dispatcher, deliver: Callable[[Operation], None] | None = None) -> None:
        self.dispatcher = dispatcher
        self.database = dispatcher.database
        self.last_contact: float | None = None
        self._deliver = deliver or dispatcher.deliver
        self._first_page = Prepared(lambda: due(dispatcher.worker)[:PAGE])
        self._bell = threading.Event()
        self._alarms: list[float] = []
        self._alarms_lock = threading.Lock()
        self._wakes_at = 0.0
        self._backlog = False
        self._renewed_at = 0.0
        self._unplanted = [
            w for w in kinds.values() if issubclass(w, Reconciler) and w.runs_in(self.database)
        ]
        dispatcher.on_free = self._on_free

    def start(self, delay: float = 0) -> None:
        """The first poll comes after the `delay`, or as soon as a message has brought work."""
        self._wakes_at = time.monotonic() + delay
        outbox.sweepers[self.database] = self.look_in
        threading.Thread(target=self._watch, name=f"sweep-{self.database}", daemon=True).start()

    def stop(self) -> None:
        """Take no more work, and let go of what is running after its current step."""
        self.dispatcher.stopping = True
        if outbox.sweepers.get(self.database) == self.look_in:
            del outbox.sweepers[self.database]
        self._bell.set()

    def join(self, seconds: float) -> None:
        """Wait that long, at most, for the work that is running."""
        self.dispatcher.join(seconds)

    def look_in(self, seconds: float) -> None:
        if seconds > LONGEST_ALARM:
            return
        moment = time.monotonic() + seconds
        with self._alarms_lock:
            heapq.heappush(self._alarms, moment)
            if moment < self._wakes_at:
                self._bell.set()

    def _on_free(self) -> None:
        if self._backlog or self.dispatcher.stopping:
            self._bell.set()

    def _wait_to_begin(self) -> None:
        while (left := self._wakes_at - time.monotonic()) > 0 and not self.dispatcher.held():
            if self._bell.wait(min(left, 1)):
                return

    def _watch(self) -> None:
        self._wait_to_begin()
        while not self.dispatcher.stopping or self.dispatcher.running():
            self._begin_round()
            try:
                self._look()
                self.last_contact = time.monotonic()
            except (DatabaseUnavailable, NotFound):
                pass  # The breaker reports an outage, and the runner stops a removed cell's sweeper.
            except Exception:
                log.exception("Could not look for work in %s", self.database)
            self._bell.wait(self._pause())
        connections.close_all()

    def _begin_round(self) -> None:
        with self._alarms_lock:
            self._bell.clear()
            self._wakes_at = -math.inf  # `_pause` sees the alarms that are set from here on.
            now = time.monotonic()
            while self._alarms and self._alarms[0] <= now:
                heapq.heappop(self._alarms)

    def _pause(self) -> float:
        poll = self._poll_seconds()
        with self._alarms_lock:
            now = time.monotonic()
            self._wakes_at = min([now + poll, *self._alarms[:1]])
            return max(self._wakes_at - now, 0)

    def _poll_seconds(self) -> float:
        if not settings.BROKER_URL:
            return 0.25
        has_leases = bool(self.dispatcher.held())
        return 1.0 if has_leases else max(1.0, len(outbox.sweepers) / MOST_POLLS_A_SECOND)

    def _look(self) -> None:
        self.dispatcher.require_database()
        self._renew_leases()
        if not self.dispatcher.stopping:
            self._plant_reconcilers()
            if SWEEP.value:
                self._sweep()

    def _plant_reconcilers(self) -> None:
        for workflow in [w for w in self._unplanted if members.current().knows(w.kind)]:
            actions.start(workflow, workflow.kind, database=self.database, key=workflow.kind)
            self._unplanted.remove(workflow)

    def _sweep(self) -> None:
        self._backlog = True  # A thread that comes free during the query may make room for what it finds.
        rows = self._first_page.all(self.database)
        self._backlog = not self._offer(rows) or len(rows) == PAGE
        if len(rows) == PAGE:
            # One class or one lane may have filled the page, with others' rows beyond it.
            for work_class in WorkClass:
                self._sweep_beyond_the_page(work_class)

    def _sweep_beyond_the_page(self, work_class: WorkClass) -> None:
        free, full = self.dispatcher.room(work_class)
        if free <= 0:
            return
        of_class = Q(kind__in=[kind for kind, each in kinds.items() if each.work_class is work_class])
        cancelled = Q(cancel_requested=True)
        rows = list(
            due(self.dispatcher.worker)
            .using(self.database)
            .filter(of_class | cancelled if work_class is WorkClass.URGENT else of_class & ~cancelled)
            .exclude(lane__in=full)
            .exclude(pk__in=self.dispatcher.submitted(work_class))[:PAGE]
        )
        self._offer(rows)
        if len(rows) == PAGE and self.dispatcher.room(work_class)[1] > full:
            self._bell.set()  # Another lane has filled up.

    def _offer(self, rows: Sequence[Operation]) -> bool:
        """Start those that there is a thread for. False if any must wait for one."""
        settled = True
        for row in rows:
            work_class = class_of(row)
            if row.pk in self.dispatcher.submitted(work_class):
                continue
            free, full = self.dispatcher.room(work_class)
            if free > 0 and row.lane not in full:
                self._deliver(row)
            else:
                settled = False
        return settled

    def _renew_leases(self) -> None:
        held = self.dispatcher.held()
        shortest = min((execution.workflow.lease_seconds() for execution in held), default=0)
        if not held or time.monotonic() - self._renewed_at < shortest / 4:
            return
        for execution in held:
            execution.renew_lease()
        self._renewed_at = time.monotonic()
