"""Resize or cold-migrate a server, then confirm or revert that.

The stopped guest is copied to the destination, and only the copy is resized and run. So until the move is
confirmed the original is untouched, and going back is only starting it. A resize that no other host has room
for is made in place. Meanwhile the server counts against quota with the larger of its two sizes, so that
neither ending can be refused.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations.workflow import Abort, Next, WorkClass, step
from compute import hardware, states
from compute.drivers import DriverError, Guest, NoSuchGuest
from compute.models import EmbeddedFlavor, Host, Migration, MigrationStatus, MigrationType, Server
from compute.states import Power, State
from compute.store import mappings, moves, protection, quotas, stale_guests
from compute.store.action_log import Requester
from compute.store.drivers import driver_for, spec_of
from compute.store.migrations import create_migration, update_migration
from compute.workflows import disks
from compute.workflows.destinations import DestinationRequest
from compute.workflows.moving import MovingWorkflow, power_fields
from compute.workflows.server import COPY_SECONDS, POLL, begin, guest_of, is_down, require_state, size_of

OLD_HOST_DOWN = "The server's old host is down. Wait for it, or confirm the resize."
_NEW_HOST_DOWN = "The server's new host is down. Wait for it, or revert the resize."


def growth(old: EmbeddedFlavor, new: EmbeddedFlavor) -> dict[str, int]:
    """What a resize asks of quota."""
    return {"cores": max(new.vcpus - old.vcpus, 0), "ram": max(new.memory_mb - old.memory_mb, 0)}


class _Resizing(MovingWorkflow):
    @cached_property
    def old(self) -> EmbeddedFlavor:
        return EmbeddedFlavor(**self.migration.old_flavor)

    @cached_property
    def new(self) -> EmbeddedFlavor:
        return EmbeddedFlavor(**self.migration.new_flavor)

    @property
    def in_place(self) -> bool:
        return self.migration.destination == self.migration.source

    def guest_as(self, flavor: EmbeddedFlavor, machine: hardware.Stored) -> Guest:
        size = size_of(flavor.on_host(self.server.boots_from_volume))
        return replace(guest_of(self.server), size=size, machine=hardware.load(machine))

    def old_guest(self) -> Guest:
        return self.guest_as(self.old, self.migration.old_machine)

    def roll_back_claims(self) -> None:
        migration, old = self.migration, self.old
        with transaction(CONTROL):
            if self.may_write_control():
                mappings.count_as(self.subject, old)
            moves.roll_back(migration)

    def restore_original(self, *, run: bool) -> bool:
        """Returns whether it runs. A host that fails leaves it stopped, for its owner to start or reboot."""
        if self.source.is_down or self.interrupted:
            return False
        driver, guest = driver_for(self.source), self.old_guest()
        self.fence()
        with suppress(DriverError, Abort):
            if self.in_place:
                driver.power_off(guest.uuid)
                driver.resize(guest)
            if run:
                self.require_sole_writer(self.source)
                driver.start(guest.uuid)
                return True
        return False


class Resize(_Resizing):
    """Its data also holds the `wishes` for a destination, best first."""

    kind = "compute.resize"
    transition = states.RESIZE
    event = "compute_resize_instance"
    aborts_on = (quotas.OverQuota,)
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS

    @step
    def count_against_quota(self) -> Next:
        old, new = self.old, self.new
        with transaction(CONTROL):
            if self.may_write_control(once=True):
                quotas.check(self.server.project_id, self.server.user_id, **growth(old, new))
                mappings.count_as(self.subject, old, new)
        return self.goto(self.schedule)

    @step
    def schedule(self) -> Next:
        if self.server.state == State.ACTIVE:  # While it runs: it could not be started again.
            self.require_sole_writer()
        return self.claim_and_go(self.stop, self.data["wishes"])

    @step
    def stop(self) -> Next:
        self.fence()
        return self.goto(self.copy) if self.stop_guest() else self.sleep(POLL)

    @step
    def copy(self) -> Next:
        self.fence()
        if not self.in_place:
            if self.driver.observe(self.server.uuid) is None:  # An earlier try may have made the only copy.
                raise NoSuchGuest(self.server.uuid)
            destination = driver_for(self.destination)
            destination.destroy(self.server.uuid)  # Whatever an earlier move left there.
            self.driver.copy_to(self.old_guest(), spec_of(self.destination))
        driver_for(self.destination).resize(self.guest_as(self.new, self.migration.new_machine))
        return self.goto(self.start)

    @step
    def start(self) -> Next:
        moves.switch(self.migration)
        if running := self.server.state == State.ACTIVE:
            self.require_sole_writer(self.destination)
            self.fence()
            driver_for(self.destination).start(self.server.uuid)
        power = Power.RUNNING if running else Power.SHUTDOWN
        new = self.migration.new_flavor, self.migration.new_machine
        return self.conclude_on(self.destination.name, MigrationStatus.FINISHED, *new, power=power)

    def undo(self) -> Next:
        touched = self.migration.destination is not None
        alone = not touched or self.in_place or self._remove_copy()
        self.roll_back_claims()
        if not touched:
            return self.give_up_moving()
        running = self.restore_original(run=alone and self.server.state == State.ACTIVE)
        if alone and not running and not disks.are_on(self.source, self.server.uuid):
            return self.give_up_moving()  # It is still meant to run, which a recovery must know.
        return self.give_up_moving(**power_fields(running=running))

    def _remove_copy(self) -> bool:
        started = self.is_at(self.start) and self.server.state == State.ACTIVE
        is_spare = disks.are_on(self.source, self.server.uuid)
        return self.withdraw_from(self.destination, is_spare=is_spare, may_run=started)


class ColdMigrate(Resize):
    kind = "compute.cold_migrate"
    transition = states.COLD_MIGRATE


class ConfirmResize(_Resizing):
    kind = "compute.confirm_resize"
    transition = states.CONFIRM_RESIZE
    event = "compute_confirm_resize"

    @step(committed=True)
    def clear(self) -> Next:
        """The original is about to go, and may be all that there is."""
        if self.in_place:
            return self.goto(self.settle)
        if not (self.interrupted or (self.destination.is_fenced and can_spare_guests(self.server))):
            if self.destination.is_down:
                return self._keep_original(_NEW_HOST_DOWN)
            if driver_for(self.destination).observe(self.server.uuid) is None:
                missing = "The server's new guest is missing from its host. Revert the resize."
                return self._keep_original(missing, error=missing)
        self.clear_from(self.migration.source)
        return self.goto(self.settle)

    @step(committed=True)
    def settle(self) -> Next:
        migration, new = self.migration, self.new
        with transaction(CONTROL):
            if self.may_write_control():
                mappings.count_as(self.subject, new)
                mappings.update_spec(
                    self.server.uuid, flavor=migration.new_flavor, machine=migration.new_machine
                )
            moves.settle(migration)
        with self.transaction():
            update_migration(migration, status=MigrationStatus.CONFIRMED, error="")
            return self.conclude(**power_fields(running=self.server.power == Power.RUNNING))

    def _keep_original(self, reason: str, error: str = "") -> Next:
        """With an `error`, a drain does not ask again."""
        with self.transaction():
            update_migration(self.migration, status=MigrationStatus.FINISHED, error=error)
            return self.decline(reason)


class RevertResize(_Resizing):
    kind = "compute.revert_resize"
    transition = states.REVERT_RESIZE
    event = "compute_revert_resize"

    @step
    def find_original(self) -> Next:
        """The copy is about to go, and may be all that there is."""
        if self.source.is_down:
            raise Abort(OLD_HOST_DOWN)
        if driver_for(self.source).observe(self.server.uuid) is None:
            raise Abort("The server's old guest is missing from its host. Confirm the resize.")
        return self.goto(self.clear)

    @step(committed=True)
    def clear(self) -> Next:
        """It insists, unless the host is down, so that the two guests never run with the same addresses."""
        if self.in_place:
            return self.goto(self.go_back)
        if self.destination.is_down:
            if self.server.power == Power.RUNNING and not self.destination.is_fenced:
                stale_guests.note(self.server, self.destination)
                self.data["copy_may_run"] = True
            return self.goto(self.go_back)
        there, uuid = driver_for(self.destination), self.server.uuid
        if not (self.interrupted or disks.are_on(self.source, uuid)) and there.observe(uuid):
            return self.goto(self.find_original, after=POLL)
        self.fence()
        there.destroy(uuid)
        return self.goto(self.go_back)

    @step(committed=True)
    def go_back(self) -> Next:
        self.roll_back_claims()
        run = self.server.power == Power.RUNNING and "copy_may_run" not in self.data
        migration, power = self.migration, power_fields(running=self.restore_original(run=run))
        old = migration.old_flavor, migration.old_machine
        return self.conclude_on(migration.source, MigrationStatus.REVERTED, *old, **power)

    def undo(self) -> Next:
        with self.transaction():
            update_migration(self.migration, status=MigrationStatus.FINISHED)
            return self.give_up()


def begin_migrating(
    caller: Requester,
    server: Server,
    *wishes: DestinationRequest,
    resize_to: EmbeddedFlavor | None = None,
    machine: hardware.Stored = None,
) -> Migration:
    """For a caller that has authorised, and holds the server's row. With no wish the scheduler chooses."""
    type, workflow = (MigrationType.RESIZE, Resize) if resize_to else (MigrationType.COLD, ColdMigrate)
    migration = create_migration(caller, server, type, resize_to, machine)
    stored = [asdict(wish) for wish in wishes or [DestinationRequest()]]
    begin(caller, server, workflow, {"migration": migration.pk, "wishes": stored})
    return migration


def can_spare_guests(server: Server) -> bool:
    """Whether it could lose the guests at both ends: its root is a volume, or its owner accepts a rebuild."""
    return server.boots_from_volume or bool(protection.chosen(server.metadata))


def begin_confirming(caller: Requester, server: Server) -> None:
    """For a caller that has authorised, and holds the server's row."""
    migration = unconfirmed(server, states.CONFIRM_RESIZE)
    # In place there is no second copy to lose, and only a confirmed server can be evacuated.
    host = Host.objects.using(server.cell).get(name=str(server.host))
    if migration.source != host.name and host.is_down and not (host.is_fenced and can_spare_guests(server)):
        raise Conflict(_NEW_HOST_DOWN)
    update_migration(migration, status=MigrationStatus.CONFIRMING)
    begin(caller, server, ConfirmResize, {"migration": migration.pk}, lane=migration.source)


def begin_reverting(caller: Requester, server: Server) -> None:
    """For a caller that has authorised, and holds the server's row."""
    migration = unconfirmed(server, states.REVERT_RESIZE)
    if is_down(server.cell, migration.source):
        raise Conflict(OLD_HOST_DOWN)
    update_migration(migration, status=MigrationStatus.REVERTING)
    begin(caller, server, RevertResize, {"migration": migration.pk})


def unconfirmed(server: Server, transition: states.Transition) -> Migration:
    require_state(server, transition)
    return Migration.objects.using(server.cell).get(server=server, status=MigrationStatus.FINISHED)
