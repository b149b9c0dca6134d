"""Watch each cell's hosts. There is no agent to report in, so the cell's workers go and look.

Only changes are written. Nothing here can grow stale by not being refreshed, so an outage of one cell,
or of the control database, never makes a healthy host look down.
"""

import logging
import threading
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from uuid import UUID

from django.db.models import Q

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.fleet import members
from cloudsite.core.operations.workflow import Next, WorkClass, step
from cloudsite.core.options import Option
from cloudsite.core.threads import Pool
from cloudsite.network import service as network
from compute.drivers import Capability, DriverError, HostUnreachable
from compute.models import Host
from compute.store import aggregates, drivers, hosts, inspections, zones
from compute.workflows.guest_sync import SyncGuests
from compute.workflows.host_workflow import HostsReconciler, HostWorkflow

log = logging.getLogger(__name__)

CHECK_INTERVAL = Option("host_check_seconds", 5.0, "Seconds between two checks of a cell's hosts.")
CHECK_TIMEOUT = Option("host_timeout_seconds", 5.0, "Seconds in which a host must answer its check.")
INSPECTION_INTERVAL = Option("host_inspection_seconds", 300.0, "Seconds between full checks of real hosts.")
CHASSIS_SECONDS = 3.0

# The pool grows only while every thread is busy, and a hung host never holds more than one.
_pool = Pool("check-host", 10_000)
_pings: dict[UUID, Future[None]] = {}
_pings_lock = threading.Lock()


class CheckHosts(HostsReconciler):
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
        self._record(found, reachable=True)
        lost = _silent([host for host in silent if not host.unreachable_since])
        self._record(lost, reachable=False)

    def _record(self, changed: Collection[Host], *, reachable: bool) -> None:
        if not changed:
            return
        with self.transaction():
            hosts.set_reachable(changed, reachable)
            # One that is back may have rebooted. After this commit no later round could tell.
            for host in changed:
                if host.unreachable_since and host.driver in drivers.having(Capability.REBOOTS):
                    SyncGuests.start_on(self.database, host.name)
                    Inspect.start_on(self.database, host.name)
        for host in changed:
            log.warning("Host %s %s", host.name, "is back" if reachable else "does not answer")
            hosts.publish_status(self.database, str(host.uuid))


class SyncHostRecords(HostsReconciler):
    """Finish what a crash, or an outage of this cell, left half done between it and the control database."""

    kind = "compute.mend_hosts"

    def reconcile(self) -> None:
        hosts.sync_records(self.database)
        inspections.equip_simulated()
        while aggregates.copy_zones(self.database) != zones.zones_of_hosts(cell=self.database):
            pass  # A zone changed meanwhile, and may have been overwritten with its old name.


class Inspect(HostWorkflow):
    """Check again what a real host can do. A reboot can undo it, such as by not loading a kernel module."""

    kind = "compute.inspect_host"
    repeatable = True

    @classmethod
    def start_on(cls, cell: str, host: str) -> None:
        """While the fleet is mixed it waits for a later round, and so never fails a check of the hosts."""
        if members.current().knows(cls.kind):
            super().start_on(cell, host)

    @step
    def inspect(self) -> Next:
        host = Host.objects.filter(name=self.subject).first()
        if host is None:
            return self.done()
        known = list(host.warnings or ())
        try:
            driver = drivers.driver_for(host)
            inspections.inspect(host, driver, driver.describe())
        except HostUnreachable:
            return self.done()
        except DriverError as error:
            inspections.set_warnings(host, [error.message])  # All else that was known of it stands.
        for warning in set(host.warnings or ()).difference(known):
            log.warning("Host %s: %s", host.name, warning)
        with self.transaction():
            inspections.record(host)
        hosts.publish_networks(host)
        return self.done()


class InspectHosts(HostsReconciler):
    kind = "compute.inspect_hosts"
    run_every = INSPECTION_INTERVAL

    def reconcile(self) -> None:
        real = Host.objects.filter(driver__in=drivers.having(Capability.REBOOTS), unreachable_since=None)
        for name in real.values_list("name", flat=True):
            Inspect.start_on(self.database, name)


class WatchChassis(HostsReconciler):
    """Follow OVN's chassis without calling any host, and inspect only one for which something has changed.

    So a host joins within seconds of its chassis registering, or of its last server leaving.
    """

    kind = "compute.watch_chassis"

    def interval(self) -> float:
        return CHASSIS_SECONDS if network.uses_ovn() else super().interval()

    def reconcile(self) -> None:
        for host in inspections.follow_chassis():
            if not host.unreachable_since:
                Inspect.start_on(self.database, host.name)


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
