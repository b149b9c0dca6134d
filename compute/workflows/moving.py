"""What migrations, resizes and evacuations share. Their data holds the `migration`'s id."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from cloudsite.core.errors import Conflict
from cloudsite.core.operations.workflow import Abort, Next
from compute import hardware
from compute.models import Host, Migration, MigrationStatus, MigrationType
from compute.states import Power, State
from compute.store import stale_guests, zones
from compute.store.migrations import update_migration
from compute.store.servers import update_server
from compute.workflows import destinations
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
        return self._existing_host(self.migration.source)

    @cached_property
    def destination(self) -> Host:
        return self._existing_host(self.migration.destination)

    def _existing_host(self, name: str | None) -> Host:
        if host := self.find_host(name):
            return host
        raise Host.DoesNotExist(name)

    def claim_and_go(
        self,
        then: Callable[[], Next],
        wishes: Sequence[Mapping[str, Any]],
        status: MigrationStatus = MigrationStatus.MIGRATING,
        only_from: tuple[str, ...] | None = None,
        evacuation: destinations.Evacuation | None = None,
    ) -> Next:
        """Claim a destination for the first of these stored `DestinationRequest`s that has one."""
        try:
            stale_guests.require_known_whereabouts(self.server)
            if self.migration.type != MigrationType.EVACUATION:
                stale_guests.require_no_stray_volume(self.subject, self.migration.source)
        except Conflict as refusal:
            raise Abort(refusal.message) from None
        for wish in wishes:
            try:
                wanted = destinations.DestinationRequest(**wish)
                destination = destinations.claim(self.migration, wanted, evacuation)
            except destinations.NoDestination as refusal:
                reason = refusal.message
                continue
            with self.transaction():
                update_migration(self.migration, only_from=only_from, status=status, destination=destination)
                return self.goto(then)
        raise Abort(reason)

    def conclude_on(
        self,
        host: str,
        status: MigrationStatus,
        flavor: dict[str, Any] | None = None,
        machine: hardware.Stored = None,
        **changes: Any,
    ) -> Next:
        """The host is written even when a delete has interrupted: it must know where the guest is."""
        zone = zones.zone_of(host)
        size = {"flavor": flavor, "flavor_id": flavor["flavorid"], "machine": machine} if flavor else {}
        with self.transaction():
            update_server(self.server, host=host, availability_zone=zone, **size)
            update_migration(self.migration, status=status)
            return self.conclude(**changes)

    def give_up_moving(self, **changes: Any) -> Next:
        status = MigrationStatus.CANCELLED if self.interrupted else MigrationStatus.ERROR
        with self.transaction():
            update_migration(self.migration, status=status, error=self.operation.error)
            return self.give_up(**changes)
