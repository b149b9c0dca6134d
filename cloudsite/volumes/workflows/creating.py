"""Create a volume or a snapshot. The data holds an `image`, or a `source` disk and any `source_volume`.

A back end that copies data cannot copy one instant of a disk that a guest is writing. So Compute has the
guest's host do that, into a `staging` disk that takes the new name once it is whole. A volume that no guest
had when the copy began is given to none until it ends: see `attachments.begin_use`.
"""

from uuid import uuid4

from cloudsite.core.operations.models import State
from cloudsite.core.operations.workflow import Abort, Next, WorkClass, step
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.models import Snapshot
from cloudsite.volumes.states import Status
from cloudsite.volumes.store import snapshots, volumes
from cloudsite.volumes.workflows.base import COPY_SECONDS, DiskWorkflow

COPY_THROUGH_GUEST = "compute.copy_volume"
GUEST_TRIES = 3


class Create(DiskWorkflow):
    kind = volumes.CREATE
    action = "create"

    @step
    def write(self) -> Next:
        name, size = self.row.disk, self.row.size * GIB
        if "image" in self.data:
            self.fill_from_image(name, size)
        elif "source" not in self.data:
            self.driver.create(name, size)
        elif server := self._writer():
            with self.starting_children():
                self.data["staging"] = staging = f"copy-{uuid4()}"
                self.ask_compute(
                    COPY_THROUGH_GUEST, self.data["source_volume"], server=server, target=staging
                )
                return self.goto(self.await_guest)
        else:
            self.driver.clone(self.data["source"], name, size)
        return self.conclude()

    @step
    def await_guest(self) -> Next:
        if waiting := self.wait_for_children():
            return waiting
        if (child := self.child).state != State.DONE:
            # The volume may have been detached meanwhile, or its guest stopped.
            if self.children().count() >= GUEST_TRIES:
                raise Abort(child.error)
            with self.transaction():
                volumes.bury(self.backend, self.data["staging"])
                return self.goto(self.write)
        self.driver.rename(self.data["staging"], self.row.disk)
        self.driver.grow(self.row.disk, self.row.size * GIB)
        with self.transaction():
            volumes.bury(self.backend, self.data["staging"])
            return self.conclude()

    def undo(self) -> Next:
        with self.transaction():
            if waiting := self.cancel_children():
                return waiting
            if "staging" in self.data:
                volumes.bury(self.backend, self.data["staging"])
            return self.give_up(status=Status.ERROR)

    def _writer(self) -> str | None:
        if self.driver.shares_blocks or "source_volume" not in self.data:
            return None
        return self.server_using(self.data["source_volume"])


class Copy(Create):
    """The same, when it takes time in proportion to the data."""

    kind = volumes.COPY
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS


class CreateSnapshot(Create):
    kind = snapshots.CREATE
    model = Snapshot
    action = "snapshot"


class CopySnapshot(CreateSnapshot):
    kind = snapshots.COPY
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS
