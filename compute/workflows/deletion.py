"""Delete, soft delete and restore a server, and reclaim those that nobody restored."""

from datetime import timedelta

from django.db.models import UUIDField
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.operations.workflow import Next, step
from cloudsite.core.options import Option
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from compute import states
from compute.models import InstanceMapping, Migration, MigrationStatus, Server
from compute.states import Power, State
from compute.store import holdings, mappings, moves, quotas, restore_holds, stale_guests
from compute.store.drivers import driver_for
from compute.store.migrations import update_migration
from compute.workflows.host_workflow import HostsReconciler
from compute.workflows.server import POLL, ServerWorkflow, begin, guest_of

RECLAIM_INTERVAL = Option(
    "reclaim_instance_interval",
    0.0,
    "Seconds for which a deleted server can be restored. With 0 it goes at once.",
)

_UNCONFIRMED = Prepared(
    lambda: Migration.objects.filter(server=Param("server", UUIDField()), status=MigrationStatus.FINISHED)
)


class Delete(ServerWorkflow):
    """It cannot fail. A host that will not destroy the guest is asked again until it does, or is down."""

    kind = "compute.delete"
    transition = states.DELETE
    event = "compute_terminate_instance"

    @step(committed=True)
    def destroy(self) -> Next:
        # On a host that is down the guest is left an orphan, for the guest sync when the host returns.
        if (host := self.find_host(self.server.host)) and host.is_down:
            stale_guests.note(self.server, host)
        elif host:
            driver_for(host).destroy(self.server.uuid)
        stale_guests.note_if_moved(self.server)
        for migration in self._unconfirmed():
            self.clear_from(migration.source)
        return self.goto(self.release)

    @step(committed=True)
    def release(self) -> Next:
        unconfirmed = self._unconfirmed()
        for migration in unconfirmed:
            moves.settle(migration)  # On its own: two claims in one transaction lock hosts out of order.
        with transaction(CONTROL):
            mappings.mark_deleted(self.server.uuid, self.action_id)
            holdings.release(self.subject)
        if self.server.shelf_image_id:
            images.discard(self.server.shelf_image_id)
        with self.transaction():
            for migration in unconfirmed:
                update_migration(migration, status=MigrationStatus.CONFIRMED)
            return self.conclude(power=Power.UNKNOWN, deleted_at=timezone.now(), user_data=None, files={})

    def _unconfirmed(self) -> list[Migration]:
        """A resize that awaits confirming has a guest and a claim on its source too."""
        return _UNCONFIRMED.all(server=self.server.uuid)


class SoftDelete(ServerWorkflow):
    """Stop the guest and hide the server. It keeps all that it holds, so that it can be restored."""

    kind = "compute.soft_delete"
    transition = states.SOFT_DELETE
    event = "compute_soft_delete_instance"

    @step(committed=True)
    def stop(self) -> Next:
        mappings.mark_deleted(self.server.uuid, self.action_id)
        out_of_reach = self.interrupted or not self.server.host or self.host.is_down
        if out_of_reach or self.driver.observe(self.server.uuid) is None:
            return self.conclude(power=Power.UNKNOWN, deleted_at=timezone.now())
        if not self.stop_guest():
            return self.sleep(POLL)
        return self.conclude(power=Power.SHUTDOWN, deleted_at=timezone.now())


class Restore(ServerWorkflow):
    kind = "compute.restore"
    transition = states.RESTORE
    event = "compute_restore_instance"
    aborts_on = (quotas.OverQuota,)

    @step
    def count_against_quota(self) -> Next:
        server, owner = self.server, (self.server.project_id, self.server.user_id)
        uncounted = InstanceMapping.objects.filter(
            uuid=server.uuid, revision__lt=self.action_id, queued_for_delete=True
        )
        with transaction(CONTROL):
            if mapping := uncounted.select_for_update().first():
                quotas.check(*owner, instances=1, cores=mapping.vcpus, ram=mapping.memory_mb)
                mappings.mark_restored(server.uuid, self.action_id)
        return self.goto(self.start)

    @step
    def start(self) -> Next:
        if (guest := self.driver.observe(self.server.uuid)) and guest.rescued:  # It was deleted so.
            self.driver.unrescue(guest_of(self.server), run=False)
        self.start_guest()
        return self.conclude(power=Power.RUNNING, deleted_at=None)

    def undo(self) -> Next:
        mappings.mark_deleted(self.server.uuid, self.action_id)
        return self.give_up()


class Reclaim(HostsReconciler):
    """Delete for good the soft-deleted servers that nobody restored in time."""

    kind = "compute.reclaim"

    def interval(self) -> float:
        grace = RECLAIM_INTERVAL.value
        return min(max(grace / 10, 1), 60) if grace > 0 else 60

    def reconcile(self) -> None:
        reclaim(self.database)


def reclaim(cell: str) -> None:
    """Delete for good the cell's servers whose time to be restored is over."""
    if RECLAIM_INTERVAL.value <= 0:  # Those left from when it was on wait for a restore or a delete.
        return
    cutoff = timezone.now() - timedelta(seconds=RECLAIM_INTERVAL.value)
    due = Server.objects.using(cell).filter(state=State.SOFT_DELETED, task=None, deleted_at__lte=cutoff)
    uuids = list(due.values_list("uuid", flat=True))
    if not uuids or restore_holds.is_on_or_due(cell, cell):  # They may have been restored since its backup.
        return
    for uuid in uuids:
        with transaction(cell):
            if server := due.filter(uuid=uuid).select_for_update().first():
                begin(SYSTEM, server, Delete)
