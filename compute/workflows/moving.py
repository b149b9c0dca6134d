"""What resizes, cold migrations and evacuations share. Their data holds the `migration`'s id."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from cloudsite.core.operations.workflow import Abort, Next
from compute.models import Host, Migration, MigrationStatus
from compute.states import Power, State
from compute.store import zones
from compute.store.migrations import update_migration
from compute.workflows import destinations
from compute.workflows.destinations import DestinationRequest, NoDestination
from compute.workflows.server import ServerWorkflow


def power_fields(*, running: bool) -> dict[str, Any]:
    """The fields of a server that has ended up running, or stopped."""
    if running:
        return {"state": State.ACTIVE, "power": Power.RUNNING}
    return {"state": State.STOPPED, "power": Power.SHUTDOWN}


class MovingWorkflow(ServerWorkflow):
    @cached_property
    def migration(self) -> Migration:
        return Migration.objects.get(pk=self.data["migration"])

    @cached_property
    def source(self) -> Host:
        """Neither host can be removed while the move has a claim on it."""
        return Host.objects.get(name=self.migration.source)

    @cached_property
    def destination(self) -> Host:
        return Host.objects.get(name=str(self.migration.destination))

    def claim_and_go(self, then: Callable[[], Next], *requests: DestinationRequest) -> Next:
        """Claim a destination for the first of the requests that has one."""
        for wanted in requests:
            try:
                destination = destinations.claim(self.migration, wanted)
            except NoDestination as refusal:
                reason = refusal.message
                continue
            with self.transaction():
                update_migration(self.migration, status=MigrationStatus.MIGRATING, destination=destination)
                return self.goto(then)
        raise Abort(reason)

    def whereabouts(self, host: str) -> dict[str, Any]:
        """Write these with `server.change`: a delete that has interrupted must know where the guest is."""
        return {"host": host, "availability_zone": zones.zone_of(host)}

    def give_up_moving(self, **changes: Any) -> Next:
        status = MigrationStatus.CANCELLED if self.interrupted else MigrationStatus.ERROR
        with self.transaction():
            update_migration(self.migration, status=status, error=self.operation.error)
            return self.give_up(**changes)
