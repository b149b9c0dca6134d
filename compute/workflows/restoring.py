"""Refresh the copies that a cell and the control database keep for each other, in case one is restored."""

from cloudsite.core.db import CONTROL
from cloudsite.core.operations.workflow import Reconciler, WorkClass
from compute.models import Host, HostMapping
from compute.store import cell_records, hosts, port_copies, restore_holds


class RefreshRestoreData(Reconciler):
    kind = "compute.keep_copies"
    work_class = WorkClass.BULK
    run_every = 300.0

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database != CONTROL

    def reconcile(self) -> None:
        cell_records.spread(only=self.database)
        bare = HostMapping.objects.filter(cell=self.database, description__isnull=True)
        hosts.describe_in_mappings(Host.objects.filter(uuid__in=list(bare.values_list("uuid", flat=True))))
        if not restore_holds.is_on_or_due(CONTROL, self.database):
            port_copies.refresh()
