from cloudsite.core.db import CELL0, CONTROL
from cloudsite.core.operations.workflow import Reconciler
from compute.actions import deletion


class Reclaim(Reconciler):
    """Delete for good the soft-deleted servers that nobody restored in time."""

    kind = "compute.reclaim"

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database not in (CONTROL, CELL0)

    def interval(self) -> float:
        grace = deletion.RECLAIM_INTERVAL.value
        return min(max(grace / 10, 1), 60) if grace > 0 else 60

    def reconcile(self) -> None:
        deletion.reclaim(self.database)
