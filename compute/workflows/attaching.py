"""Attach a volume to a server, and detach one. Their data holds the ids of the `volume` and its `attachment`.

These queue behind one another, and other actions behind them. So a later action may have the server's task,
and may even have written to the control database, while this work has still to end. A write that begins
something is fenced by `may_write_control`. One that ends it must be made in any case, and is fenced by the
attachment's id: a late worker finds that gone, or changes nothing that matters.
"""

import time
from functools import cached_property
from typing import ClassVar

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.workflow import Abort, Next, NoDeadline, Workflow, step
from cloudsite.core.options import Option
from cloudsite.volumes import service as volumes
from compute import states
from compute.drivers import DriverError, HostUnreachable, ImpossibleMachine
from compute.states import State, Task
from compute.workflows.server import ServerWorkflow, poll_seconds

DETACH_SECONDS = Option("volume_detach_seconds", 60.0, "Seconds that a guest gets to let go of a volume.")


class Unreserve(Workflow):
    """Take back the reservation of an attach whose request died before it reached the server's cell.

    It commits with the reservation, and the request ends it. Its subject is the attachment, and its data
    holds the `server` and the `volume`. It needs no cell: an attach that comes later finds its own gone.
    """

    kind = "compute.unreserve_volume"
    allowed_seconds = NoDeadline("It is one write to its own database.")

    @step(committed=True)
    def unreserve(self) -> Next:
        with self.transaction():
            volumes.unreserve(self.data["server"], self.data["volume"], self.subject)
            return self.done()


class VolumeWorkflow(ServerWorkflow):
    """The base of work on one of a server's volumes."""

    action: ClassVar[str]
    """Its name in the message that a failure leaves."""

    @property
    def volume_id(self) -> str:
        return str(self.data["volume"])

    @cached_property
    def disk(self) -> volumes.Disk | None:
        """None once the attachment has gone, even if the server has the same volume again."""
        found = volumes.disks_of(self.subject, self.volume_id)
        return next((each for each in found if str(each.attachment_id) == self.data["attachment"]), None)

    def lock_attachment(self) -> str | None:
        """Its status, in a transaction on the control database. None if it has gone."""
        return volumes.lock_attachment(self.volume_id, self.data["attachment"])

    def guest_lets_go(self, disk: volumes.Disk) -> bool:
        if not self.server.host:
            return True
        if self.host.is_down:
            raise HostUnreachable
        self.fence()
        return self.driver.detach_volume(self.server.uuid, disk)


class AttachVolume(VolumeWorkflow):
    """The request has reserved the volume. A client waits for this, so it is not tried twice."""

    kind = "compute.attach_volume"
    transition = states.ATTACH_VOLUME
    event = "compute_attach_volume"
    action = "attach"
    max_attempts = 1

    @step
    def plug(self) -> Next:
        if self.server.host and self.host.is_down:
            raise HostUnreachable
        with transaction(CONTROL):
            if not (self.may_write_control() and self.lock_attachment()):
                raise Abort("The volume's reservation was given up, or the server deleted, meanwhile.")
            disk = self.disk if volumes.begin_use(self.subject, self.volume_id) else None
        if disk is None:
            return self.sleep(poll_seconds(self.operation))
        if self.server.host:
            self.driver.attach_volume(self.server.uuid, disk)
        return self.goto(self.finish)

    @step(committed=True)
    def finish(self) -> Next:
        with transaction(CONTROL):
            if self.lock_attachment() == volumes.AttachStatus.ATTACHING:
                volumes.mark_attached(self.subject, self.volume_id)
        return self.conclude()

    def undo(self) -> Next:
        self.fence()
        volumes.unreserve(self.subject, self.volume_id, self.data["attachment"])
        if disk := self.disk:
            try:
                is_free = self.guest_lets_go(disk)
            except DriverError:
                is_free = False
            with transaction(CONTROL):
                if self.lock_attachment():
                    if not is_free:
                        volumes.quarantine(self.subject, self.host.name, self.volume_id)
                    volumes.detach(self.subject, self.volume_id)
        if not self.data.get("reported"):  # In the queue, this runs until its turn has come.
            volumes.report(self.volume_id, self.action, self.operation.error)
            self.data["reported"] = True
        return self.give_up()


class DetachVolume(VolumeWorkflow):
    """Once asked, the guest may let go at any time. So from then on this ends by itself, with no undo."""

    kind = "compute.detach_volume"
    transition = states.DETACH_VOLUME
    event = "compute_detach_volume"
    action = "detach"

    @step
    def mark(self) -> Next:
        with transaction(CONTROL):
            if self.may_write_control(once=True) and self.lock_attachment():
                volumes.begin_detach(self.subject, self.volume_id)
        self.data["asked_at"] = time.time()
        return self.goto(self.unplug)

    @step(committed=True)
    def unplug(self) -> Next:
        cause = f"The guest did not let go of the volume within {DETACH_SECONDS.value:g} s. Unmount it there."
        try:
            if self.disk is None or self.guest_lets_go(self.disk):
                return self.goto(self.release)
            if self.server.state == State.PAUSED:  # An unpause would queue behind the wait.
                return self._fail("A paused guest cannot let go of a volume. Unpause it first.")
        except ImpossibleMachine as error:
            return self._fail(error.message)
        except DriverError as error:
            cause = error.message
        waited = time.time() - self.data["asked_at"]
        if waited < DETACH_SECONDS.value and not (self.operation.cancel_requested or self.host.is_down):
            return self.sleep(min(max(waited / 4, 0.05), 2))
        return self._fail(cause)

    @step(committed=True)
    def release(self) -> Next:
        with transaction(CONTROL):
            if self.lock_attachment():
                volumes.detach(self.subject, self.volume_id)
        return self.conclude()

    @step(committed=True)
    def keep(self) -> Next:
        self._spare()
        self._take_back(self.data["cause"])
        return self.decline(self.data["cause"])

    def undo(self) -> Next:
        self._spare()
        if not self.awaits_turn():  # In the queue it has done nothing, and must not fence those ahead.
            self._take_back(self.operation.error)
        return self.give_up()

    def _fail(self, cause: str) -> Next:
        self.data["cause"] = f"{cause} The volume is still attached, and the detach can be tried again."
        return self.goto(self.keep)

    def _spare(self) -> None:
        """Whoever asked for a detach and then for a delete expects to keep the volume."""
        if self.server.task in (Task.DELETING, Task.SOFT_DELETING) and self.disk:
            volumes.set_delete_on_termination(self.subject, self.volume_id, False)

    def _take_back(self, cause: str) -> None:
        self.fence()
        with transaction(CONTROL):
            self.may_write_control()  # So that a worker which wakes late does not mark it again.
            if self.lock_attachment():
                volumes.mark_attached(self.subject, self.volume_id)
                volumes.report(self.volume_id, self.action, cause)
