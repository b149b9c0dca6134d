"""What the Block Storage service asks of the guest that has a volume: to see it grow, and to copy it.

That service's work is in the control database, and only work in a server's cell can keep the server from
moving or starting. So each request is two operations: one there that waits, and one that holds the task.
The second stops by itself once the first has ended, so the first can be undone while the cell is down.
"""

from dataclasses import replace
from typing import ClassVar

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.models import State as Ending
from cloudsite.core.operations.workflow import Abort, Next, WorkClass, Workflow, step
from cloudsite.core.policy import SYSTEM
from cloudsite.volumes import service as volumes
from compute import states
from compute.drivers import DriverError, HostUnreachable
from compute.models import InstanceMapping, Server
from compute.states import Power, State
from compute.workflows.attaching import VolumeWorkflow
from compute.workflows.server import ACTION_SECONDS, COPY_SECONDS, begin, poll_seconds

_DETACHED = "The volume is no longer attached to the server."
_IN_USE = (Power.RUNNING, Power.PAUSED)


class _OnGuest(VolumeWorkflow):
    def attached_disk(self) -> volumes.Disk:
        if not operations.unfinished(CONTROL, pk=self.data["asked_by"]).exists():
            raise Abort("It is no longer wanted.")
        if self.disk is None:
            raise Abort(_DETACHED)
        if self.server.host and self.host.is_down:
            raise Abort(HostUnreachable().message)
        return self.disk

    def guest_power(self) -> Power:
        guest = self.driver.observe(self.server.uuid) if self.server.host else None
        return guest.power if guest else Power.UNKNOWN

    def undo(self) -> Next:
        """The failure is the volume's, so a server in ERROR keeps the fault that it has."""
        return self.give_up(fault=self.server.fault)


class GrowGuestVolume(_OnGuest):
    kind = "compute.grow_guest_volume"
    transition = states.EXTEND_VOLUME
    event = "compute_extend_volume"

    @step
    def grow(self) -> Next:
        disk = self.attached_disk()
        if (power := self.guest_power()) == Power.SUSPENDED:
            raise Abort("The server is suspended.")
        if power in _IN_USE:
            self.driver.grow_volume(self.server.uuid, disk)
        return self.conclude()


class CopyGuestVolume(_OnGuest):
    """Its data also names the `target` disk."""

    kind = "compute.copy_guest_volume"
    transition = states.COPY_VOLUME
    event = "compute_copy_volume"
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS
    aborts_on = (Conflict,)

    @step
    def choose(self) -> Next:
        """Once and for all: a copy at rest would take a blank target for its own, finished."""
        self.attached_disk()
        volumes.require_no_quarantine(self.subject, but_on=self.server.host)
        then = self.make_target if self.guest_power() in _IN_USE else self.copy_at_rest
        # In the back end's lane, so that one which hangs delays no other work on the server's host.
        return self.goto(then, lane=volumes.lane_of(self.volume_id))

    @step
    def copy_at_rest(self) -> Next:
        self.attached_disk()
        volumes.copy_at_rest(self.volume_id, self.data["target"])
        return self.conclude()

    @step
    def make_target(self) -> Next:
        volumes.make_blank(self.volume_id, self.data["target"])
        return self.goto(self.copy_through_guest, lane=self.server.host)

    @step
    def copy_through_guest(self) -> Next:
        disk = self.attached_disk()
        try:
            is_whole = self.driver.copy_volume(self.server.uuid, disk, self.data["target"])
        except HostUnreachable:
            raise
        except DriverError as error:  # Another attempt would begin again, on a target that is not blank.
            raise Abort(error.message) from error
        return self.conclude() if is_whole else self.sleep(poll_seconds(self.operation))

    def undo(self) -> Next:
        if self.is_at(self.copy_through_guest):
            self.host_obeys(lambda: self.driver.abort_volume_copy(self.server.uuid))
        return super().undo()


class _Request(Workflow):
    """Its data holds the ids of the `volume` and its `server`, and is passed on to the work in the cell."""

    in_cell: ClassVar[type[_OnGuest]]

    @step
    def ask(self) -> Next:
        attachment = self._attachment()
        if volumes.is_being_reimaged(self.data["server"]):  # The rebuild may be waiting for this to end.
            raise Abort("The server is being rebuilt.")
        self.fence()  # A worker that wakes late must begin nothing.
        with transaction(self._cell()):
            server = Server.objects.select_for_update().filter(uuid=self.data["server"]).first()
            if server is None or server.state == State.DELETED:
                raise Abort(_DETACHED)
            has_begun = bool(self._work(server.cell))
            if not has_begun and self.in_cell.transition.allowed(server.state, server.task):
                data = {**self.data, "attachment": str(attachment.id)}
                data |= {"asked_by": self.operation.pk, "request": self._name}
                for_owner = replace(SYSTEM, project_id=server.project_id)  # The action log must name one.
                has_begun = bool(begin(for_owner, server, self.in_cell, data))
        return self.goto(self.wait) if has_begun else self.sleep(poll_seconds(self.operation))

    @step
    def wait(self) -> Next:
        work = self._work(self._cell())
        if work and work.finished_at is None:
            self._attachment()  # A new attach of the volume, ahead in the queue, would wait for this.
            return self.sleep(poll_seconds(self.operation))
        if work is None or work.state != Ending.DONE:
            raise Abort(work.error if work else "The server's cell has lost the work.")
        return self.done()

    @property
    def _name(self) -> str:
        """The time tells it from an operation of the same id before a restore of the control database."""
        return f"{self.operation.pk} {self.operation.created_at.timestamp():.3f}"

    def _attachment(self) -> volumes.Attachment:
        found = volumes.attachment_of(self.data["server"], self.data["volume"])
        if found is None or found.status == volumes.AttachStatus.RESERVED:
            raise Abort(_DETACHED)
        return found

    def _cell(self) -> str:
        if mapping := InstanceMapping.objects.filter(uuid=self.data["server"]).first():
            return mapping.cell
        raise Abort(_DETACHED)

    def _work(self, cell: str) -> Operation | None:
        of_server = Operation.objects.using(cell).filter(subject=self.data["server"], kind=self.in_cell.kind)
        return of_server.filter(data__request=self._name).first()


class GrowVolume(_Request):
    kind = "compute.grow_volume"
    in_cell = GrowGuestVolume
    allowed_seconds = ACTION_SECONDS


class CopyVolume(_Request):
    """Its data also names the `target` disk."""

    kind = "compute.copy_volume"
    in_cell = CopyGuestVolume
    allowed_seconds = COPY_SECONDS
