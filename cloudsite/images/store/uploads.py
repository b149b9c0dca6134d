"""Uploads, which give a queued image its data.

An upload first writes its own id into the image's row, and every later write checks that id. So of two
uploads one wins, and one that was overtaken, or whose image was deleted, changes nothing. An upload shows
that it is alive by touching the row; if its process dies, the next upload takes over after a while.

It reserves its project's quota in the row before it writes each byte, so racing uploads cannot pass that.
"""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.utils import timezone

from cloudsite.core.db import CONTROL, outside_transaction, transaction
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.options import Option
from cloudsite.images import formats
from cloudsite.images.drivers import files
from cloudsite.images.models import Image, Status
from cloudsite.images.store import images, quotas

ABANDONED_AFTER = Option(
    "upload_abandoned_seconds", 120.0, "How long an image upload may be silent before another may replace it."
)
_MOST_SPARE = 256 * 2**20
"""Bytes that an upload of unknown size may reserve before they have come."""


def receive(
    image_id: UUID,
    chunks: Iterable[bytes],
    *,
    take_over: bool = False,
    size: int = 0,
    within_quota: bool = True,
    staged: bool = False,
) -> None:
    """On any failure the image is queued again, with no data. `size` is what the sender announces, if any."""
    outside_transaction("An image upload")
    upload_id = uuid4()
    files.check_size(size)
    disk_format = _begin(image_id, upload_id, take_over, staged)
    mine = Image.objects.filter(pk=image_id, upload_id=upload_id, status=Status.SAVING)
    target = files.path(image_id, upload_id)
    try:
        if within_quota:
            chunks = _within_quota(chunks, mine, size)
        written = files.write(target, _with_heartbeat(chunks, mine))
        try:
            virtual_size = None if staged else formats.inspect(target, disk_format)
        except FileNotFoundError:
            raise _overtaken() from None
    except BaseException:
        files.remove(image_id, upload_id)
        mine.update(status=Status.QUEUED, upload_id=None, updated_at=timezone.now())
        raise
    # Outside the `try`: if this times out it may still commit, so the data must stay.
    if not mine.update(
        status=Status.UPLOADING if staged else Status.ACTIVE,
        size=written.size,
        virtual_size=virtual_size,
        checksum=written.md5,
        os_hash_value=written.sha512,
        updated_at=timezone.now(),
    ):
        files.remove(image_id, upload_id)
        raise _overtaken()


def activate(image: Image) -> None:
    """Check the staged data of an image that is locked. That reads only its header."""
    if image.status != Status.UPLOADING:
        raise Conflict(f"Image {image.id} is {image.status}. Only one whose data is staged can be imported.")
    if not (image.disk_format and image.container_format):
        raise Conflict("Set the image's disk_format and container_format before you import it.")
    try:
        virtual_size = formats.inspect(files.path(image.id, image.upload_id), image.disk_format)
    except FileNotFoundError:
        raise files.missing(image.id) from None
    images.update(image, {"status": Status.ACTIVE, "virtual_size": virtual_size})


def _begin(image_id: UUID, upload_id: UUID, take_over: bool, staged: bool) -> str:
    with transaction(CONTROL):
        image = Image.objects.select_for_update().get(pk=image_id)
        now = timezone.now()
        abandoned = take_over or now - image.updated_at > timedelta(seconds=ABANDONED_AFTER.value)
        if image.status != Status.QUEUED and not (image.status == Status.SAVING and abandoned):
            raise Conflict(f"Image {image_id} is {image.status}. Only a queued image takes data.")
        if not (staged or (image.disk_format and image.container_format)):
            raise BadRequest("Set the image's disk_format and container_format before you upload its data.")
        if image.status == Status.QUEUED and not take_over:  # A worker's threads bound its snapshots.
            quotas.make_room(image.owner, quotas.UPLOADING)
        Image.objects.filter(pk=image_id).update(
            status=Status.SAVING, upload_id=upload_id, reserved_bytes=0, updated_at=now
        )
    files.remove(image_id, image.upload_id)
    return image.disk_format or ""


def _within_quota(chunks: Iterable[bytes], mine: QuerySet[Image], announced: int) -> Iterator[bytes]:
    received, reserved = 0, _reserve(mine, announced) if announced else 0
    for chunk in chunks:
        received += len(chunk)
        if received > reserved:
            reserved = _reserve(mine, received, spare=min(received // 8, _MOST_SPARE))
        yield chunk


def _reserve(mine: QuerySet[Image], total: int, *, spare: int = 0) -> int:
    """Raise the upload's reservation to at least `total` bytes, and return it."""
    with transaction(CONTROL):
        image = mine.select_for_update().only("owner", "reserved_bytes").first()
        if image is None:
            raise _overtaken()
        had = image.reserved_bytes or 0
        reserved = had + quotas.make_room(image.owner, quotas.SIZE, total - had, spare=spare)
        mine.update(reserved_bytes=reserved)
    return reserved


def _with_heartbeat(chunks: Iterable[bytes], mine: QuerySet[Image]) -> Iterator[bytes]:
    interval = ABANDONED_AFTER.value / 10
    due = time.monotonic() + interval
    for chunk in chunks:
        if time.monotonic() > due:
            if not mine.update(updated_at=timezone.now()):
                raise _overtaken()
            due = time.monotonic() + interval
        yield chunk


def _overtaken() -> Conflict:
    return Conflict("The image was deleted, or another upload replaced this one, while its data arrived.")
