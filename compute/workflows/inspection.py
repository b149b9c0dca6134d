"""Check again what each real host can do. A reboot can undo it, such as by not loading a kernel module."""

import logging

from cloudsite.core.fleet import members
from cloudsite.core.operations.workflow import Next, step
from cloudsite.core.options import Option
from compute.drivers import Capability, DriverError, HostUnreachable
from compute.models import Host
from compute.store import drivers, hosts
from compute.workflows.host_workflow import HostsReconciler, HostWorkflow

log = logging.getLogger(__name__)

INSPECTION_INTERVAL = Option("host_inspection_seconds", 300.0, "Seconds between full checks of real hosts.")


class Inspect(HostWorkflow):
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
        try:
            facts = drivers.driver_for(host).describe()
            warnings = list(facts.warnings)
        except HostUnreachable:
            return self.done()
        except DriverError as error:
            facts, warnings = None, [error.message]
        for warning in set(warnings).difference(host.warnings or ()):
            log.warning("Host %s: %s", host.name, warning)
        with self.transaction():
            hosts.record_inspection(host, warnings, facts)
            return self.done()


class InspectHosts(HostsReconciler):
    kind = "compute.inspect_hosts"

    def interval(self) -> float:
        return INSPECTION_INTERVAL.value

    def reconcile(self) -> None:
        real = Host.objects.filter(driver__in=drivers.having(Capability.REBOOTS), unreachable_since=None)
        for name in real.values_list("name", flat=True):
            Inspect.start_on(self.database, name)
