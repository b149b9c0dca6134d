"""Fill the `image` that the work's data names with a copy of the server's root disk."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cloudsite.core.errors import NotFound, TooLarge
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Abort, Next, WorkClass, step
from cloudsite.core.values import looks_like_uuid
from cloudsite.images import service as images
from compute import states
from compute.models import InstanceMapping
from compute.workflows.server import COPY_SECONDS, ServerWorkflow

ABANDONED_SECONDS = 600
"""Far longer than a request takes from making an image to queueing its work."""
_CHUNK = 2**20


class ImagingWorkflow(ServerWorkflow):
    work_class = WorkClass.BULK
    allowed_seconds = COPY_SECONDS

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
        except (TooLarge, images.HoldsOtherData) as error:  # Another copy would fare no better.
            raise Abort(error.message) from error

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


def delete_abandoned(cell: str) -> None:
    """Delete the empty images of this cell's servers that no work will fill.

    An image and its work are in two databases, so an API process can die between making one and the other.
    """
    for image_id, owner, properties in images.empty_snapshots(untouched_for=ABANDONED_SECONDS):
        server = properties.get("instance_uuid", "")
        if not (looks_like_uuid(server) and "base_image_ref" in properties):
            continue
        ours = InstanceMapping.objects.filter(uuid=server, project_id=owner, cell=cell)
        if ours.exists() and not operations.unfinished(cell, subject=server, data__image=image_id).exists():
            images.fail_snapshot(image_id)
