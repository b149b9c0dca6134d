"""The base of all work on one volume or snapshot, which is its subject."""

import logging
from functools import cached_property
from typing import Any, ClassVar

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import BadRequest
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Next, NoDeadline, Workflow, confirm_lease
from cloudsite.core.options import Option
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from cloudsite.volumes.drivers.errors import BackendFull, NoSuchDisk, StorageError
from cloudsite.volumes.drivers.protocol import IMAGE_PREFIX, Driver
from cloudsite.volumes.models import Attachment, Backend, Snapshot, Volume
from cloudsite.volumes.states import AttachStatus, Status
from cloudsite.volumes.store import backends, messages, rows, volumes

log = logging.getLogger(__name__)

ACTION_SECONDS = Option(
    "volume_action_seconds", 600.0, "The deadline of work on a volume that copies no data."
)
COPY_SECONDS = Option("volume_copy_seconds", 24 * 3600.0, "The deadline of work that copies a volume's data.")


class DiskWorkflow(Workflow):
    model: ClassVar[type[Volume] | type[Snapshot]] = Volume
    action: ClassVar[str]
    """Its name in the message that a failure leaves."""
    allowed_seconds: ClassVar[Option[float] | NoDeadline] = ACTION_SECONDS
    aborts_on: ClassVar[tuple[type[Exception], ...]] = (BackendFull, NoSuchDisk, BadRequest)

    def before_step(self) -> None:
        related = "backend" if self.model is Volume else "volume__backend"
        found = self.model.objects.select_related(related).filter(pk=self.subject).first()
        confirm_lease()  # A worker that froze before that read would act on what later work has made.
        assert found, "Only a delete removes the row, and it ends in the same transaction."
        self.row: Volume | Snapshot = found

    @cached_property
    def backend(self) -> Backend:
        return rows.backend_of(self.row)

    @cached_property
    def driver(self) -> Driver:
        return backends.driver_for(self.backend)

    def perform(self, name: str) -> Next:
        try:
            return super().perform(name)
        except StorageError as error:
            log.warning(
                "Back end %s failed %s of %s: %s", self.backend.name, self.kind, self.subject, error.detail
            )
            raise

    def conclude(self, **changes: Any) -> Next:
        with self.transaction():
            if isinstance(self.row, Volume):
                volumes.settle(rows.lock(Volume, self.subject), **changes)
            else:
                rows.update(self.row, **{"status": Status.AVAILABLE, "copying_from": None, **changes})
            return self.done()

    def give_up(self, **changes: Any) -> Next:
        with self.transaction():
            messages.tell(self.row, self.action, self.operation.error)
            return self.conclude(**changes)

    def undo(self) -> Next:
        return self.give_up()

    def fill_from_image(self, name: str, size: int) -> None:
        """Where clones share blocks, the image is copied to the back end once, and cloned from then on."""
        image = images.bootable(SYSTEM, self.data["image"])
        if self.driver.shares_blocks:
            cached = IMAGE_PREFIX + image.id
            try:
                self.driver.clone(cached, name, size)
            except NoSuchDisk:
                self.driver.import_image(cached, image.path, image.disk_format, image.virtual_size)
                self.driver.clone(cached, name, size)
        else:
            self.driver.import_image(name, image.path, image.disk_format, size)

    def server_using(self, volume_id: str) -> str | None:
        """The server whose guest may have the volume."""
        given = Attachment.objects.filter(volume_id=volume_id, by_compute=True)
        server = given.exclude(status=AttachStatus.RESERVED).values_list("server_id", flat=True).first()
        return str(server) if server else None

    def ask_compute(self, kind: str, volume_id: str, **data: str) -> None:
        """Start a child that acts on the volume's guest. Call it inside `starting_children`."""
        child = operations.start(
            kind, f"{kind}:{volume_id}", database=CONTROL, data={"volume": volume_id, **data}
        )
        self.data["child"] = child.pk

    @property
    def child(self) -> Operation:
        return self.children().get(pk=self.data["child"])
