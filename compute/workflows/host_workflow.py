"""The bases of work on hosts: a reconciler in each cell, which starts a workflow for each due host."""

from cloudsite.core.db import CELL0, CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Reconciler, Workflow

VISIT_SECONDS = 600.0


class HostsReconciler(Reconciler):
    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database not in (CONTROL, CELL0)


class HostWorkflow(Workflow):
    """Its subject is a host's name. It is tried once: the reconciler's next round starts another."""

    max_attempts = 1
    allowed_seconds = VISIT_SECONDS

    @classmethod
    def start_on(cls, cell: str, host: str) -> None:
        operations.start(cls, host, database=cell, key=f"{cls.kind} {host}"[:255], lane=host)
