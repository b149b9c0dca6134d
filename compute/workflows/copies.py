from cloudsite.core.db import CONTROL
from cloudsite.core.operations.workflow import Reconciler, WorkClass
from compute import cell_records, holds, port_copies
from compute.actions import hosts
from compute.models import Host, HostMapping


class KeepCopies(Reconciler):
    """Bring up to date what a cell and the control database keep for each other, against a restore."""

    kind = "compute.keep_copies"
    work_class = WorkClass.BULK

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database != CONTROL

    def interval(self) -> float:
        return 300.0

    def reconcile(self) -> None:
        cell_records.spread(only=self.database)
        bare = HostMapping.objects.filter(cell=self.database, description__isnull=True)
        hosts.describe_in_mappings(Host.objects.filter(uuid__in=list(bare.values_list("uuid", flat=True))))
        if not holds.is_on_or_due(CONTROL, self.database):
            port_copies.refresh()
