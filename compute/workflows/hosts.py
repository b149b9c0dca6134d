"""Watch each cell's hosts. There is no agent to report in, so the cell's workers go and look.

Only changes are written. Nothing here can grow stale by not being refreshed, so an outage of one cell,
or of the control database, never makes a healthy host look down.
"""

import logging
import threading
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from datetime import datetime
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from cloudsite.core.db import CELL0, CONTROL, DatabaseUnavailable
from cloudsite.core.operations.workflow import Reconciler, WorkClass
from cloudsite.core.options import Option
from cloudsite.core.threads import Pool
from compute.actions import aggregates, hosts
from compute.drivers import Capability, DriverError
from compute.models import Host
from compute.store import drivers, zones
from compute.workflows.inspection import Inspect
from compute.workflows.survey import Survey

log = logging.getLogger(__name__)

CHECK_INTERVAL = Option("host_check_seconds", 5.0, "Seconds between two checks of a cell's hosts.")
CHECK_TIMEOUT = Option("host_timeout_seconds", 5.0, "Seconds in which a host must answer its check.")

# The pool grows only while every thread is busy, and a hung host never holds more than one.
_pool = Pool("check-host", 10_000)
_pings: dict[UUID, Future[None]] = {}
_pings_lock = threading.Lock()


class _InCellsWithHosts(Reconciler):
    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database not in (CONTROL, CELL0)


class CheckHosts(_InCellsWithHosts):
    """Ping all of the cell's hosts at once. One that fails two checks in a row is down."""

    kind = "compute.check_hosts"
    work_class = WorkClass.URGENT

    def interval(self) -> float:
        """From the round's start, so that a hung host does not space out the others' checks."""
        return max(CHECK_INTERVAL.value - (time.monotonic() - self._began), CHECK_INTERVAL.value / 10)

    def reconcile(self) -> None:
        self._began = time.monotonic()
        doubtful = drivers.to_visit(lambda backend: backend.hosts_to_ping(self.database))
        checked = list(Host.objects.filter(doubtful | Q(unreachable_since__isnull=False)))
        silent = _silent(checked)
        found = [host for host in checked if host.unreachable_since and host not in silent]
        self._record(found, "is back", unreachable_since=None, recovered_at=timezone.now())
        lost = _silent([host for host in silent if not host.unreachable_since])
        self._record(lost, "does not answer", unreachable_since=timezone.now())

    def _record(self, changed: Collection[Host], news: str, **values: datetime | None) -> None:
        if not changed:
            return
        with self.transaction():
            Host.objects.filter(pk__in=[host.pk for host in changed]).update(**values)
            # One that is back may have rebooted. After this commit no later round could tell.
            for host in changed:
                if host.unreachable_since and host.driver in drivers.having(Capability.REBOOTS):
                    Survey.start_on(self.database, host.name)
                    Inspect.start_on(self.database, host.name)
        for host in changed:
            log.warning("Host %s %s", host.name, news)
            hosts.publish_status(self.database, str(host.uuid))


class MendHosts(_InCellsWithHosts):
    """Finish what a crash, or an outage of this cell, left half done between it and the control database."""

    kind = "compute.mend_hosts"

    def reconcile(self) -> None:
        hosts.mend(self.database)
        # A zone that changes meanwhile may be stamped over with its old name, so look again afterwards.
        stamped = None
        while (present := zones.zones_of_hosts(cell=self.database)) != stamped:
            aggregates.stamp_zones(self.database)
            stamped = present


def _silent(checked: list[Host]) -> set[Host]:
    """Those that fail a ping or outlast it."""
    pings = {host: _ping(host) for host in checked}
    ended, _ = wait(pings.values(), CHECK_TIMEOUT.value)
    return {host for host, ping in pings.items() if ping not in ended or _failed(host, ping)}


def _ping(host: Host) -> Future[None]:
    with _pings_lock:
        ping = _pings.get(host.uuid)
        if ping is None or ping.done():
            ping = _pings[host.uuid] = _pool.submit(lambda: drivers.driver_for(host).ping())
    return ping


def _failed(host: Host, ping: Future[None]) -> bool:
    error = ping.exception()
    if isinstance(error, DatabaseUnavailable):
        raise error  # It says nothing about the host.
    if error and not isinstance(error, DriverError):
        log.error("The driver of host %s broke", host.name, exc_info=error)
    return error is not None
