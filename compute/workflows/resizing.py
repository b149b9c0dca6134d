"""Resize or cold-migrate a server, then confirm or revert that.

The stopped guest is copied to the destination, and only the copy is resized and run. So until the move is
confirmed the original is untouched, and going back is only starting it. A resize that no other host has room
for is made in place. Meanwhile the server counts against quota with the larger of its two sizes, so that
neither ending can be refused.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.workflow import Abort, Next, WorkClass, step
from compute import moves, quota, states
from compute.drivers import DriverError, Guest, driver_for
from compute.models import EmbeddedFlavor, InstanceMapping, MigrationStatus, RequestSpec
from compute.states import Power, State
from compute.workflows.moving import MovingWorkflow, resting
from compute.workflows.server import COPY_SECONDS, POLL, guest_of, size_of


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

    def guest_as(self, flavor: EmbeddedFlavor) -> Guest:
        return replace(guest_of(self.server), size=size_of(flavor))

    def count_as(self, *flavors: EmbeddedFlavor) -> None:
        InstanceMapping.objects.filter(uuid=self.subject).update(
            vcpus=max(each.vcpus for each in flavors), memory_mb=max(each.memory_mb for each in flavors)
        )

    def record_of(self, flavor: dict[str, Any], host: str) -> dict[str, Any]:
        return {"flavor": flavor, "flavor_id": flavor["flavorid"], **self.whereabouts(host)}

    def put_books_back(self) -> None:
        migration, old = self.migration, self.old
        with transaction(CONTROL):
            if self.may_write_control():
                self.count_as(old)
            moves.roll_back(migration)

    def restore_original(self, *, run: bool) -> Power:
        """A host that fails at this leaves the guest stopped, for its owner to start or hard-reboot."""
        if self.source.is_down or self.interrupted:
            return Power.SHUTDOWN
        driver, guest = driver_for(self.source), self.guest_as(self.old)
        self.fence()
        with suppress(DriverError):
            if self.in_place:
                driver.power_off(guest.uuid)
                driver.resize(guest)
            if run:
                driver.start(guest.uuid)
                return Power.RUNNING
        return Power.SHUTDOWN


class Resize(_Resizing):
    """Its data also holds the `wishes` for a destination, best first."""

    kind = "compute.resize"
    transition = states.RESIZE
    event = "compute_resize_instance"
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS

    @step
    def count_against_quota(self) -> Next:
        old, new = self.old, self.new
        try:
            with transaction(CONTROL):
                if self.may_write_control(once=True):
                    quota.check(self.server.project_id, self.server.user_id, **growth(old, new))
                    self.count_as(old, new)
        except quota.OverQuota as refusal:
            raise Abort(refusal.message) from refusal
        return self.goto(self.schedule)

    @step
    def schedule(self) -> Next:
        return self.claim_and_go(self.stop, *(moves.Wish(**wish) for wish in self.data["wishes"]))

    @step
    def stop(self) -> Next:
        self.fence()
        return self.goto(self.copy) if self.stop_guest() else self.sleep(POLL)

    @step
    def copy(self) -> Next:
        self.fence()
        if not self.in_place:
            destination = driver_for(self.destination)
            destination.destroy(self.server.uuid)  # Whatever an earlier move left there.
            self.driver.copy_to(self.guest_as(self.old), self.destination)
        driver_for(self.destination).resize(self.guest_as(self.new))
        return self.goto(self.start)

    @step
    def start(self) -> Next:
        moves.switch(self.migration)
        if running := self.server.state == State.ACTIVE:
            self.fence()
            driver_for(self.destination).start(self.server.uuid)
        record = self.record_of(self.migration.new_flavor, self.destination.name)
        with self.transaction():
            self.server.change(**record)
            self.migration.change(status=MigrationStatus.FINISHED)
            return self.conclude(power=Power.RUNNING if running else Power.SHUTDOWN)

    def undo(self) -> Next:
        touched = self.migration.destination is not None
        if touched and not self.in_place:
            self._remove_copy()
        self.put_books_back()
        if not touched:
            return self.give_up_moving()
        power = self.restore_original(run=self.server.state == State.ACTIVE)
        return self.give_up_moving(**resting(running=power is Power.RUNNING))

    def _remove_copy(self) -> None:
        """A whole copy that may be the only one is just stopped. A survey removes it once it is not."""
        is_whole = self.operation.step == self.start.__name__
        if self.interrupted or not is_whole or self._original_is_there():
            self.clear_from(self.migration.destination)
        elif not self.destination.is_down:
            self.fence()
            with suppress(DriverError):
                driver_for(self.destination).power_off(self.server.uuid)

    def _original_is_there(self) -> bool:
        try:
            return not self.source.is_down and driver_for(self.source).observe(self.server.uuid) is not None
        except DriverError:
            return False


class ColdMigrate(Resize):
    kind = "compute.cold_migrate"
    transition = states.COLD_MIGRATE


class ConfirmResize(_Resizing):
    kind = "compute.confirm_resize"
    transition = states.CONFIRM_RESIZE
    event = "compute_confirm_resize"

    @step(committed=True)
    def clear(self) -> Next:
        if not self.in_place:
            self.clear_from(self.migration.source)
        return self.goto(self.settle)

    @step(committed=True)
    def settle(self) -> Next:
        migration, new = self.migration, self.new
        with transaction(CONTROL):
            if self.may_write_control():
                self.count_as(new)
                RequestSpec.objects.filter(pk=self.server.uuid).update(flavor=migration.new_flavor)
            moves.settle(migration)
        with self.transaction():
            migration.change(status=MigrationStatus.CONFIRMED)
            return self.conclude(**resting(running=self.server.power == Power.RUNNING))


class RevertResize(_Resizing):
    kind = "compute.revert_resize"
    transition = states.REVERT_RESIZE
    event = "compute_revert_resize"

    @step
    def find_original(self) -> Next:
        """The copy is about to go, and may be all that there is."""
        if driver_for(self.source).observe(self.server.uuid) is None:
            raise Abort("The server's old guest is missing from its host. Confirm the resize.")
        return self.goto(self.clear)

    @step(committed=True)
    def clear(self) -> Next:
        """It insists, unless the host is down, so that the two guests never run with the same addresses."""
        if not (self.in_place or self.destination.is_down):
            self.fence()
            driver_for(self.destination).destroy(self.server.uuid)
        return self.goto(self.go_back)

    @step(committed=True)
    def go_back(self) -> Next:
        self.put_books_back()
        power = self.restore_original(run=self.server.power == Power.RUNNING)
        record = self.record_of(self.migration.old_flavor, self.migration.source)
        with self.transaction():
            self.server.change(**record)
            self.migration.change(status=MigrationStatus.REVERTED)
            return self.conclude(**resting(running=power is Power.RUNNING))

    def undo(self) -> Next:
        with self.transaction():
            self.migration.change(status=MigrationStatus.FINISHED)
            return self.give_up()
