"""The images that Compute makes from servers: snapshots, backups and shelved disks."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.images.drivers import files
from cloudsite.images.models import Image, Status, Visibility
from cloudsite.images.store import quotas, uploads


def create(owner: str, name: str, properties: Mapping[str, str], *, min_ram: int, min_disk: int) -> Image:
    with transaction(CONTROL):
        quotas.make_room(owner, quotas.COUNT)
        quotas.make_room(owner, quotas.SIZE)
        return Image.objects.create(
            name=name,
            owner=owner,
            visibility=Visibility.PRIVATE,
            container_format="bare",
            min_ram=min_ram,
            min_disk=min_disk,
            properties=dict(properties),
        )


def fill(image: Image, chunks: Iterable[bytes], disk_format: str) -> None:
    if Image.objects.filter(pk=image.pk, size=None).update(disk_format=disk_format):
        uploads.receive(image.id, chunks, take_over=True)


def fail_snapshot(image_id: str) -> None:
    """Delete a snapshot that never got its data, as Nova does. Safe to repeat."""
    with transaction(CONTROL):
        unfinished = Image.objects.filter(
            pk=image_id, status__in=(Status.QUEUED, Status.SAVING, Status.UPLOADING)
        )
        upload_ids = list(unfinished.select_for_update().values_list("upload_id", flat=True))
        unfinished.update(status=Status.DELETED, properties={}, tags=[], updated_at=timezone.now())
    for upload_id in upload_ids:
        files.remove(UUID(image_id), upload_id)


def empty_snapshots(*, untouched_for: float) -> list[tuple[str, str | None, Mapping[str, str]]]:
    """The id, owner and properties of each image that has been as `create` left it for so long."""
    empty = Image.objects.filter(
        status=Status.QUEUED,
        visibility=Visibility.PRIVATE,
        container_format="bare",
        disk_format=None,
        updated_at__lt=timezone.now() - timedelta(seconds=untouched_for),
    )
    return [(str(image.id), image.owner, image.properties) for image in empty]


def newest_snapshot(project_id: str, server_id: str, name_ends: str) -> str | None:
    """The id of the project's last active image of this server whose name ends so."""
    images = Image.objects.filter(
        owner=project_id, status=Status.ACTIVE, properties__instance_uuid=server_id, name__endswith=name_ends
    )
    newest = images.order_by("created_at").last()
    return str(newest.id) if newest else None


def series(newest: Image, alike_in: Iterable[str]) -> list[UUID]:
    """Its owner's active images up to this one with the same values of these properties, newest first."""
    alike = {f"properties__{name}": newest.properties.get(name) for name in alike_in}
    rows = Image.objects.filter(owner=newest.owner, status=Status.ACTIVE, created_at__lte=newest.created_at)
    return list(rows.filter(**alike).order_by("-created_at").values_list("id", flat=True))
