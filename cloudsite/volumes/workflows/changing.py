"""Grow a volume, replace its data, or upload it. A failure leaves the volume as it was."""

from functools import partial
from pathlib import Path

from cloudsite.core.errors import NotFound, TooLarge, UnsupportedMediaType
from cloudsite.core.operations.models import State
from cloudsite.core.operations.workflow import Next, WorkClass, step
from cloudsite.images import service as images
from cloudsite.volumes.drivers.errors import BackendFull
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.models import Volume
from cloudsite.volumes.store import messages, rows, volumes
from cloudsite.volumes.workflows.base import COPY_SECONDS, DiskWorkflow

TELL_GUEST = "compute.grow_volume"
POLL = 1.0
_CHUNK = 2**20


class Extend(DiskWorkflow):
    kind = volumes.EXTEND
    action = "extend"
    row: Volume

    @step
    def grow(self) -> Next:
        size = (self.row.size + self.row.growing_by) * GIB
        try:
            self.driver.grow(self.row.disk, size)
        except BackendFull:
            if self.driver.disks().get(self.row.disk, 0) < size:  # Or an earlier attempt has grown it.
                raise
        server = self.server_using(self.subject)
        with self.starting_children():
            volumes.finish_growing(self.row)
            if server is None:
                return self.conclude()
            self.ask_compute(TELL_GUEST, self.subject, server=server)
            return self.goto(self.await_guest)

    @step(committed=True)
    def await_guest(self) -> Next:
        if waiting := self.wait_for_children():
            return waiting
        with self.transaction():
            if (child := self.child).state != State.DONE:
                text = f"The volume has grown, and its guest will see that after a hard reboot. {child.error}"
                messages.tell(self.row, self.action, text)
            return self.conclude()


class Replace(DiskWorkflow):
    """Revert to a snapshot's `source` disk, or take an `image`. The old disk goes when `disk` is whole."""

    kind = volumes.REPLACE
    action = "replace"
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS

    @step
    def write(self) -> Next:
        if rows.is_being_copied(self.row):
            return self.sleep(POLL)
        if "image" in self.data:
            self.fill_from_image(self.data["disk"], self.row.size * GIB)
        else:
            self.driver.clone(self.data["source"], self.data["disk"], self.row.size * GIB)
        with self.transaction():
            self.data["old"] = self.row.disk
            volumes.bury(self.backend, self.row.disk)
            rows.update(self.row, disk=self.data["disk"], image_metadata=self.data["image_metadata"])
            return self.goto(self.remove_old)

    @step(committed=True)
    def remove_old(self) -> Next:
        self.driver.delete(self.data["old"])
        return self.conclude()

    def undo(self) -> Next:
        with self.transaction():
            volumes.bury(self.backend, self.data["disk"])
            return self.give_up()


class Upload(DiskWorkflow):
    """Fill an empty `image`, in a `disk_format`."""

    kind = volumes.UPLOAD
    action = "upload"
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS
    aborts_on = (*DiskWorkflow.aborts_on, NotFound, TooLarge, UnsupportedMediaType, images.HoldsOtherData)

    @step
    def send(self) -> Next:
        image_id, disk_format = self.data["image"], self.data["disk_format"]
        images.clear_scratch(image_id)
        if images.awaits_data(image_id):
            with images.scratch_folder(image_id) as folder:
                self.driver.export(
                    self.row.disk, file := Path(folder) / "disk", disk_format, images.check_size
                )
                with file.open("rb") as data:
                    images.fill_snapshot(image_id, iter(partial(data.read, _CHUNK), b""), disk_format)
        return self.conclude()

    def undo(self) -> Next:
        images.clear_scratch(self.data["image"])
        images.fail_snapshot(self.data["image"])
        return self.give_up()
