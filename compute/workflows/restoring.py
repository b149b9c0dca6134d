"""Refresh the copies that a cell and the control database keep for each other, in case one is restored."""

from cloudsite.core.db import CONTROL
from cloudsite.core.operations.workflow import Reconciler, WorkClass
from cloudsite.core.options import Option
from compute.models import Host, HostMapping
from compute.store import cell_records, hosts, port_copies, restore_holds

SERVERS_IN_A_ROUND = Option(
    "port_copies_per_round",
    1000,
    "Servers of a cell whose copies of their ports are refreshed in five minutes. 0: all.",
)


class RefreshRestoreData(Reconciler):
    kind = "compute.keep_copies"
    work_class = WorkClass.BULK
    run_every = 300.0
    scans = True

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database != CONTROL

    def reconcile(self) -> None:
        cell_records.spread(only=self.database)
        bare = HostMapping.objects.filter(cell=self.database, description__isnull=True)
        hosts.describe_in_mappings(Host.objects.filter(uuid__in=list(bare.values_list("uuid", flat=True))))
        if not restore_holds.is_on_or_due(CONTROL, self.database):
            most = max(SERVERS_IN_A_ROUND.value, 0) or None
            self.data["after"] = port_copies.refresh(self.data.get("after"), most)
