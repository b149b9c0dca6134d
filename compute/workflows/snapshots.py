"""Fill the `image` that the work's data names with a copy of the server's root disk."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cloudsite.core.errors import NotFound
from cloudsite.core.operations.workflow import Abort, Next, step
from cloudsite.images import service as images
from compute import states
from compute.workflows.server import ServerWorkflow

_CHUNK = 2**20


class ImagingWorkflow(ServerWorkflow):
    def fill_image(self) -> None:
        image_id = self.data["image"]
        try:
            if not images.awaits_data(image_id):
                return
            with TemporaryDirectory(prefix="cloudsite-snapshot-") as directory:
                copy = self.driver.snapshot(self.server.uuid, Path(directory))
                with copy.path.open("rb") as file:
                    images.fill_snapshot(image_id, iter(partial(file.read, _CHUNK), b""), copy.disk_format)
        except NotFound as error:
            raise Abort(f"Image {image_id} was deleted before it was filled.") from error

    def undo(self) -> Next:
        images.fail_snapshot(self.data["image"])
        return self.give_up()


class Snapshot(ImagingWorkflow):
    kind = "compute.snapshot"
    transition = states.SNAPSHOT
    event = "compute_snapshot_instance"

    @step
    def copy(self) -> Next:
        self.fill_image()
        return self.conclude()


class Backup(ImagingWorkflow):
    """Its data also says how many to `keep`. Older ones go only once the new one is whole."""

    kind = "compute.backup"
    transition = states.BACKUP
    event = "compute_backup_instance"

    @step
    def copy(self) -> Next:
        self.fill_image()
        return self.goto(self.rotate)

    @step
    def rotate(self) -> Next:
        series = ("instance_uuid", "image_type", "backup_type")
        images.rotate(self.data["image"], series, keep=self.data["keep"])
        return self.conclude()
