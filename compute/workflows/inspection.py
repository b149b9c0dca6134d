"""Check again what each real host can do. A reboot can undo it, such as by not loading a kernel module."""

import logging

from cloudsite.core.db import CELL0, CONTROL
from cloudsite.core.fleet import members
from cloudsite.core.operations.workflow import Next, Reconciler, step
from cloudsite.core.options import Option
from compute.drivers import Capability, DriverError, HostUnreachable
from compute.models import Host
from compute.store import drivers
from compute.workflows.host_visit import HostWorkflow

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
        except HostUnreachable:
            return self.done()
        except DriverError as error:
            warnings = [error.message]
            findings: dict[str, object] = {}
        else:
            warnings = list(facts.warnings)
            findings = {
                "enforces_security_groups": facts.enforces_security_groups,
                "hypervisor_type": facts.hypervisor_type,
                "hypervisor_version": facts.hypervisor_version,
            }
        for warning in set(warnings).difference(host.warnings or ()):
            log.warning("Host %s: %s", host.name, warning)
        with self.transaction():
            Host.objects.filter(pk=host.pk).update(warnings=warnings, **findings)
            return self.done()


class InspectHosts(Reconciler):
    kind = "compute.inspect_hosts"

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database not in (CONTROL, CELL0)

    def interval(self) -> float:
        return INSPECTION_INTERVAL.value

    def reconcile(self) -> None:
        real = Host.objects.filter(driver__in=drivers.having(Capability.REBOOTS), unreachable_since=None)
        for name in real.values_list("name", flat=True):
            Inspect.start_on(self.database, name)
