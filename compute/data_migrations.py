from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet

from cloudsite.core.db.scatter import scatter
from cloudsite.core.fleet.data_migrations import DataMigration
from compute.models import InstanceMapping, Server
from compute.states import State, Task


class PopulateQueuedForDelete(DataMigration):
    """Tell each mapping whether its server is deleted, which only its cell knows."""

    name = "populate_queued_for_delete"

    def pending(self) -> QuerySet[InstanceMapping]:
        return InstanceMapping.objects.filter(queued_for_delete=None)

    def convert(self, keys: Sequence[UUID]) -> None:
        by_cell: dict[str, set[UUID]] = defaultdict(set)
        for uuid, cell in self.pending().filter(pk__in=keys).values_list("pk", "cell"):
            by_cell[cell].add(uuid)

        def alive_in(cell: str) -> set[UUID]:
            servers = Server.objects.filter(pk__in=by_cell[cell])
            kept = servers.exclude(state__in=(State.DELETED, State.SOFT_DELETED), task=None)
            return set(
                kept.exclude(task__in=(Task.DELETING, Task.SOFT_DELETING)).values_list("pk", flat=True)
            )

        gathered = scatter(by_cell, alive_in)
        for cell, alive in gathered.answers.items():
            # A delete or a restore since the cell was read has set the column, and that stands.
            self.pending().filter(pk__in=alive).update(queued_for_delete=False)
            self.pending().filter(pk__in=by_cell[cell] - alive).update(queued_for_delete=True)
        gathered.complete()
