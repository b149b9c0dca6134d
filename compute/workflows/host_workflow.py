"""The bases of work on hosts: a reconciler in each cell, which starts a workflow for each due host."""

from cloudsite.core.db import CELL0, CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Reconciler, Workflow
from compute.models import Host

VISIT_SECONDS = 600.0
HOSTS_AT_FULL_PACE = 100
SLOWEST_PACE = 5


class HostsReconciler(Reconciler):
    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database not in (CONTROL, CELL0)

    def paced(self, seconds: float) -> float:
        """For a round that reads the whole cell and can wait: a larger cell gets fewer, up to a point."""
        return seconds * min(max(Host.objects.count() / HOSTS_AT_FULL_PACE, 1), SLOWEST_PACE)


class HostWorkflow(Workflow):
    """Its subject is a host's name. It is tried once: the reconciler's next round starts another."""

    max_attempts = 1
    allowed_seconds = VISIT_SECONDS

    @classmethod
    def start_on(cls, cell: str, host: str) -> None:
        operations.start(cls, host, database=cell, key=f"{cls.kind} {host}"[:255], lane=host)
