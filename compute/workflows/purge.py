"""Delete a cell's old records."""

from cloudsite.core import workflows as upkeep
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.models import after
from cloudsite.core.operations.purging import DAY, ChunkedPurge
from cloudsite.core.options import Option
from compute.models import Server
from compute.states import State
from compute.store import action_log, drains, mappings, recoveries
from compute.store.servers import delete_servers
from compute.workflows import snapshots

KEEP_DAYS = Option(
    "keep_deleted_servers_days",
    90.0,
    "Days for which a deleted server stays in usage reports and keeps its action log.",
)
OLD_ACTIONS_KEPT = 1000
"""Of a server's actions that are older than `KEEP_DAYS`."""


class PurgeCell(ChunkedPurge):
    """Forget old drains, recoveries and actions, abandoned snapshots, and long-deleted servers."""

    kind = "compute.purge"

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database != CONTROL

    def purge(self, most: int) -> int:
        snapshots.delete_abandoned(self.database)
        long_ago = after(-upkeep.KEEP_DAYS.value * DAY)
        old_drains, old_recoveries = drains.trim(long_ago, most=most), recoveries.trim(long_ago, most=most)
        servers = self._servers(most)
        actions = action_log.trim(after(-KEEP_DAYS.value * DAY), keep=OLD_ACTIONS_KEPT, most=most)
        return max(old_drains, old_recoveries, servers, actions)

    def _servers(self, most: int) -> int:
        gone = Server.objects.filter(
            state=State.DELETED, task=None, deleted_at__lt=after(-KEEP_DAYS.value * DAY)
        )
        old = list(gone.values_list("pk", flat=True)[:most])
        if old:
            # The mapping goes first: after a crash the server's row is still there to be found again.
            with transaction(CONTROL):
                mappings.delete(old)
            with self.transaction():
                delete_servers(old)
        return len(old)
