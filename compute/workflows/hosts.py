"""Watch each cell's hosts. There is no agent to report in, so the cell's workers go and look.

Only changes are written. Nothing here can grow stale by not being refreshed, so an outage of one cell,
or of the control database, never makes a healthy host look down.
"""

import logging
import time
from collections.abc import Collection

from django.db.models import Q

from cloudsite.core.fleet import members
from cloudsite.core.operations.workflow import Next, WorkClass, step
from cloudsite.core.options import Option
from cloudsite.network import service as network
from compute.drivers import Capability, DriverError, HostUnreachable
from compute.host_states import HostEvent
from compute.models import Host
from compute.store import aggregates, drivers, host_states, hosts, inspections, recoveries, zones
from compute.workflows import pings
from compute.workflows.guest_sync import SyncGuests
from compute.workflows.host_workflow import HostsReconciler, HostWorkflow

log = logging.getLogger(__name__)

CHECK_INTERVAL = Option("host_check_seconds", 5.0, "Seconds between two checks of a cell's hosts.")
INSPECTION_INTERVAL = Option("host_inspection_seconds", 300.0, "Seconds between full checks of real hosts.")
CHASSIS_SECONDS = 3.0


class CheckHosts(HostsReconciler):
    """Ping all of the cell's hosts at once. One that fails two checks in a row is unreachable."""

    kind = "compute.check_hosts"
    work_class = WorkClass.URGENT

    def interval(self) -> float:
        """From the round's start, so that a hung host does not space out the others' checks."""
        return max(CHECK_INTERVAL.value - (time.monotonic() - self._began), CHECK_INTERVAL.value / 10)

    def reconcile(self) -> None:
        self._began = time.monotonic()
        doubtful = drivers.to_visit(lambda backend: backend.hosts_to_ping(self.database))
        said_to_be_off = host_states.FENCED & Q(answered_fenced=None)
        checked = list(Host.objects.filter(doubtful | said_to_be_off | Q(unreachable_since__isnull=False)))
        silent = pings.silent_among(checked)
        found = [host for host in checked if host.unreachable_since and host not in silent]
        self._record(found, reachable=True)
        if alive := [
            host for host in checked if host.is_fenced and not (host in silent or host.answered_fenced)
        ]:
            with self.transaction():
                host_states.record(HostEvent.ANSWERED_FENCED, alive)
        lost = pings.silent_among([host for host in silent if not host.unreachable_since])
        self._record(lost, reachable=False)
        if silent:
            self._recover()

    def _recover(self) -> None:
        for host in recoveries.due_among(self.database, list(Host.objects.exclude(unreachable_since=None))):
            with self.transaction():
                recoveries.begin(host)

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
            if reachable:
                recoveries.wake(self.database)
        for host in changed:
            log.warning("Host %s %s", host.name, "is back" if reachable else "does not answer")
            hosts.publish_status(self.database, str(host.uuid))


class SyncHostRecords(HostsReconciler):
    """Finish what a crash, or an outage of this cell, left half done between it and the control database."""

    kind = "compute.mend_hosts"
    scans = True

    def interval(self) -> float:
        return self.paced(super().interval())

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
