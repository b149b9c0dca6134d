"""A worker: a member of the fleet, with a dispatcher and a sweeper for each database that it serves.

A Celery worker runs one in a bootstep. The embedded cloud runs one by itself, with no Celery.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from django.db import connections
from django.db.models.functions import Now

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells
from cloudsite.core.db.models import Cell
from cloudsite.core.fleet import members, membership
from cloudsite.core.fleet.models import Role
from cloudsite.core.operations.dispatcher import Dispatcher
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.sweeper import Sweeper
from cloudsite.core.operations.workflow import kinds
from cloudsite.core.options import Option

log = logging.getLogger(__name__)

GRACE = Option("worker_grace_seconds", 10.0, "Seconds that a stopping worker waits for steps in progress.")
BEGUN_AT_ONCE = 8
SECONDS_BETWEEN_BEGINNINGS = 0.5
"""For a worker's further databases. All of a cell's upkeep is due at a start, each on new connections."""


class Runner:
    """Runs operations on background threads, from `start` until `stop`.

    With no `databases` it serves the control database and every cell, those added later too, and tells
    `on_new` of each of these. `deliver` starts a row that a sweeper has found; by default it goes straight
    to the dispatcher. `threads` replaces the option for normal work.
    """

    def __init__(
        self,
        name: str,
        databases: Sequence[str] | None = None,
        on_new: Callable[[str], None] | None = None,
        *,
        deliver: Callable[[Operation], None] | None = None,
        threads: int | None = None,
    ) -> None:
        self.name = name
        self.sweepers: dict[str, Sweeper] = {}
        self._deliver = deliver
        self._threads = threads
        self._wanted = databases
        self._on_new = on_new
        self._noted: dict[str, float] = {}
        self._stopped = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="runner", daemon=True)

    def start(self) -> None:
        for database in self._wanted or ():
            if database != CONTROL:
                cells.find(database)
        self._membership = membership.join(Role.WORKER, self.name, self._wanted)
        self._match_sweepers_to_cells()
        self._follower.start()

    def dispatcher(self, database: str) -> Dispatcher | None:
        sweeper = self.sweepers.get(database)
        return sweeper.dispatcher if sweeper else None

    def stop(self) -> None:
        """Waits only for the steps in progress, never for queued or sleeping work."""
        self._stopped.set()
        self._follower.join(GRACE.value)
        for sweeper in self.sweepers.values():
            sweeper.stop()
        ends_at = time.monotonic() + GRACE.value
        for sweeper in self.sweepers.values():
            sweeper.join(max(ends_at - time.monotonic(), 0))
        self._membership.leave()
        for database in self.sweepers:
            try:
                if not members.refresh().workers(database):
                    for workflow in kinds.values():
                        workflow.left_unserved(database)
            except DatabaseUnavailable as error:
                log.warning("Could not close down in %s: %s", database, error)

    def _follow(self) -> None:
        while not self._stopped.wait(cells.FRESH_FOR):
            try:
                for database in self._match_sweepers_to_cells():
                    if self._on_new:
                        self._on_new(database)
                self._note_contact()
            except DatabaseUnavailable:
                continue  # The heartbeat reports it.
            except Exception:
                log.exception("Could not follow the list of cells")
        connections.close_all()

    def _note_contact(self) -> None:
        """Once a heartbeat, or at once for a cell that is back: the scheduler shuns a silent one."""
        heard = {
            name: each.last_contact
            for name, each in self.sweepers.items()
            if each.last_contact and each.last_contact - self._noted.get(name, 0) > members.HEARTBEAT.value
        }
        if heard:
            Cell.objects.filter(name__in=list(heard)).update(last_contact=Now())
            self._noted |= heard

    def _match_sweepers_to_cells(self) -> list[str]:
        wanted = [name for name in (CONTROL, *cells.names()) if self._wanted is None or name in self._wanted]
        for database in self.sweepers.keys() - wanted:
            self.sweepers.pop(database).stop()
        added = [database for database in wanted if database not in self.sweepers]
        for rank, database in enumerate(added):
            self.sweepers[database] = Sweeper(Dispatcher(database, self.name, self._threads), self._deliver)
            self.sweepers[database].start(delay=max(rank - BEGUN_AT_ONCE, 0) * SECONDS_BETWEEN_BEGINNINGS)
        return added
