"""Delete, soft delete and restore.

Each keeps the server's mapping in step. Those writes go to the control database, where this work has no
fence, so each names its action and is refused if a later action has written already.
"""

from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Forbidden
from cloudsite.core.operations.workflow import Abort, Next, step
from cloudsite.images import service as images
from cloudsite.network import service as network
from compute import leftovers, moves, states
from compute.drivers import driver_for
from compute.models import InstanceMapping, Migration, MigrationStatus
from compute.states import Power
from compute.store import quotas
from compute.workflows.server import POLL, ServerWorkflow
from placement import service as placement


def mark_deleted(server: UUID, action_id: int) -> None:
    """Stop counting the server against quota, and stop listing it while its cell is down."""
    current = InstanceMapping.objects.filter(uuid=server, revision__lte=action_id)
    current.update(queued_for_delete=True, leaving=None, revision=action_id)


class Delete(ServerWorkflow):
    """It cannot fail. A host that will not destroy the guest is asked again until it does, or is down."""

    kind = "compute.delete"
    transition = states.DELETE
    event = "compute_terminate_instance"

    @step(committed=True)
    def destroy(self) -> Next:
        # On a host that is down the guest is left an orphan, for the survey when the host returns.
        if (host := self.find_host(self.server.host)) and host.is_down:
            leftovers.note(self.server, host)
        elif host:
            driver_for(host).destroy(self.server.uuid)
        for migration in self._unconfirmed():
            self.clear_from(migration.source)
        return self.goto(self.release)

    @step(committed=True)
    def release(self) -> Next:
        unconfirmed = self._unconfirmed()
        for migration in unconfirmed:
            moves.settle(migration)  # On its own: two claims in one transaction lock hosts out of order.
        with transaction(CONTROL):
            mark_deleted(self.server.uuid, self.action_id)
            network.release(self.subject)
            placement.release(self.subject)
        if self.server.shelf_image_id:
            images.discard(self.server.shelf_image_id)
        with self.transaction():
            for migration in unconfirmed:
                migration.change(status=MigrationStatus.CONFIRMED)
            return self.conclude(power=Power.UNKNOWN, deleted_at=timezone.now(), user_data=None, files={})

    def _unconfirmed(self) -> list[Migration]:
        """A resize that awaits confirming has a guest and a claim on its source too."""
        return list(Migration.objects.filter(server=self.server, status=MigrationStatus.FINISHED))


class SoftDelete(ServerWorkflow):
    """Stop the guest and hide the server. It keeps its claim and its ports, so that it can be restored."""

    kind = "compute.soft_delete"
    transition = states.SOFT_DELETE
    event = "compute_soft_delete_instance"

    @step(committed=True)
    def stop(self) -> Next:
        mark_deleted(self.server.uuid, self.action_id)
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

    @step
    def count_against_quota(self) -> Next:
        server = self.server
        uncounted = InstanceMapping.objects.filter(
            uuid=server.uuid, revision__lt=self.action_id, queued_for_delete=True
        )
        try:
            with transaction(CONTROL):
                if mapping := uncounted.select_for_update().first():
                    quotas.check(
                        server.project_id,
                        server.user_id,
                        instances=1,
                        cores=mapping.vcpus,
                        ram=mapping.memory_mb,
                    )
                    uncounted.update(queued_for_delete=False, revision=self.action_id)
        except Forbidden as over_quota:
            raise Abort(over_quota.message) from over_quota
        return self.goto(self.start)

    @step
    def start(self) -> Next:
        self.driver.start(self.server.uuid)
        return self.conclude(power=Power.RUNNING, deleted_at=None)

    def undo(self) -> Next:
        mark_deleted(self.server.uuid, self.action_id)
        return self.give_up()
