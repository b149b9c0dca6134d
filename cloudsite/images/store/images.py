"""Image records. `uploads` gives them their data."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any
from uuid import UUID

from django.db import IntegrityError, models
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.values import looks_like_uuid
from cloudsite.images.drivers import files
from cloudsite.images.models import Image, Status, Visibility
from cloudsite.images.store import quotas

_BATCH = 500
_BY_ID = Prepared(
    lambda: Image.objects.filter(pk=Param("id", models.UUIDField())).exclude(status=Status.DELETED)
)


def find(image_id: str) -> Image | None:
    return _BY_ID.first(id=UUID(image_id)) if looks_like_uuid(image_id) else None


def missing(image_id: object) -> NotFound:
    return NotFound(f"No image found with ID {str(image_id)[:255]}")


def create(image: Image) -> Image:
    try:
        with transaction(CONTROL):
            quotas.make_room(image.owner, quotas.COUNT)
            image.save(force_insert=True)
    except IntegrityError:
        raise Conflict(f"Image with identifier {image.id} already exists, or once did.") from None
    return image


def ensure_public(name: str, owner: str) -> Image:
    """The public image of that name. If there is none, a queued raw one is made, whatever the quota."""
    existing = Image.objects.filter(name=name, visibility=Visibility.PUBLIC).exclude(status=Status.DELETED)
    return existing.first() or Image.objects.create(
        name=name, owner=owner, visibility=Visibility.PUBLIC, disk_format="raw", container_format="bare"
    )


@contextmanager
def locked(image_id: UUID) -> Iterator[Image]:
    """A transaction in which the image is as it is now, and nobody else changes it."""
    with transaction(CONTROL):
        image = Image.objects.select_for_update().get(pk=image_id)
        if image.status == Status.DELETED:
            raise missing(image_id)
        yield image


def update(image: Image, changes: Mapping[str, Any]) -> None:
    """The image is `locked`. A new owner needs the quota for it."""
    if "owner" in changes:
        quotas.make_room(changes["owner"], quotas.COUNT)
        if held := image.reserved_bytes if image.status == Status.SAVING else image.size:
            quotas.make_room(changes["owner"], quotas.SIZE, held)
    for name, value in changes.items():
        setattr(image, name, value)
    image.updated_at = timezone.now()
    image.save(update_fields=[*changes, "updated_at"])


def remove_unused_files() -> None:
    """Remove each file that its image's row does not name.

    A row names its upload before the file exists, and never names it again once it has let go. So a file
    that is seen first, and that its row does not name afterwards, is of no use for good.
    """
    stored = files.stored()
    while batch := list(islice(stored, _BATCH)):
        rows = Image.objects.only("status", "upload_id").in_bulk({image_id for image_id, _ in batch})
        for image_id, upload_id in batch:
            # A file with no row is left alone: this database may be an older backup.
            image = rows.get(image_id)
            if image and (image.status == Status.DELETED or image.upload_id != upload_id):
                files.remove(image_id, upload_id)
