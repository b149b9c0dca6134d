"""What Compute asks of images, in process. Ids are text."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Forbidden, NotFound
from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.images import actions, policies, queries, quotas, store, uploads
from cloudsite.images.models import Image, Status, Visibility

_GIB = 2**30


@dataclass(frozen=True, slots=True)
class BootImage:
    id: str
    name: str
    disk_format: str
    min_ram: int
    """MiB"""
    min_disk: int
    """GiB"""
    size: int
    virtual_size: int
    """Bytes of disk that the guest sees."""
    sha512: str
    properties: Mapping[str, str]
    path: Path
    """Its data, which never changes, and goes when the image is deleted."""

    def check_fits(self, *, ram_mb: int, disk_gb: int) -> None:
        """Refuse a flavor that is too small. A disk of 0 takes the image's size."""
        if ram_mb < self.min_ram:
            raise BadRequest(
                f"Flavor's memory is too small for requested image, which needs {self.min_ram} MiB."
            )
        needed = max(self.min_disk * _GIB, self.virtual_size)
        if disk_gb and disk_gb * _GIB < needed:
            raise BadRequest(
                "Flavor's disk is too small for requested image. "
                f"Flavor disk is {disk_gb * _GIB} bytes, image is {needed} bytes."
            )


def bootable(caller: Caller, image_id: str) -> BootImage:
    """One query. Raises Nova's 400 unless the caller can see the image and it is active.

    Workflows pass `SYSTEM`.
    """
    image = queries.find(caller, image_id)
    if image is None or not caller.may(policies.SHOW, **policies.target(image)):
        raise BadRequest(f"Image {image_id[:255]} could not be found.")
    if image.status != Status.ACTIVE:
        raise BadRequest(f"Image {image.id} is not active: it is {image.status}.")
    return BootImage(
        id=str(image.id),
        name=image.name or "",
        disk_format=image.disk_format or "",
        min_ram=image.min_ram,
        min_disk=image.min_disk,
        size=image.size or 0,
        virtual_size=image.virtual_size or 0,
        sha512=image.os_hash_value or "",
        properties=image.properties,
        path=store.path(image.id, image.upload_id),
    )


def create_snapshot(
    caller: Caller,
    name: str,
    properties: Mapping[str, str],
    *,
    project_id: str | None = None,
    min_ram: int = 0,
    min_disk: int = 0,
) -> str:
    """A private, queued image, owned by `project_id` or else the caller's project. Returns its id.

    Raises `TooLarge` if the project has no room for one more image, or for any more data.
    """
    owner = project_id or caller.project
    caller.require(
        policies.CREATE, **policies.target(actions.Attributes(owner, visibility=Visibility.PRIVATE))
    )
    with transaction(CONTROL):
        quotas.make_room(owner, quotas.COUNT)
        quotas.make_room(owner, quotas.SIZE)
        image = Image.objects.create(
            name=name,
            owner=owner,
            visibility=Visibility.PRIVATE,
            container_format="bare",
            min_ram=min_ram,
            min_disk=min_disk,
            properties=dict(properties),
        )
    return str(image.id)


def check_snapshot_properties(inherited: Mapping[str, str], added: Mapping[str, str]) -> None:
    """Raises `TooLarge`. Otherwise each snapshot of a snapshot could have more than the last."""
    actions.check_properties({**inherited, **added}, inherited, most=2 * actions.MAX_PROPERTIES)


def fill_snapshot(image_id: str, chunks: Iterable[bytes], disk_format: str = "raw") -> None:
    """Make the snapshot active. Safe to repeat. Raises a `CloudError` if it is gone or the data is bad."""
    image = queries.get(SYSTEM, image_id)
    if Image.objects.filter(pk=image.pk, size=None).update(disk_format=disk_format):
        uploads.receive(image.id, chunks, take_over=True)


def fail_snapshot(image_id: str) -> None:
    """Delete a snapshot that never got its data, as Nova does. Safe to repeat."""
    with transaction(CONTROL):
        unfinished = Image.objects.filter(pk=image_id, status__in=(Status.QUEUED, Status.SAVING))
        upload_ids = list(unfinished.select_for_update().values_list("upload_id", flat=True))
        unfinished.update(status=Status.DELETED, properties={}, tags=[], updated_at=timezone.now())
    for upload_id in upload_ids:
        store.remove(UUID(image_id), upload_id)


def empty_snapshots(*, untouched_for: float) -> list[tuple[str, str | None, Mapping[str, str]]]:
    """The id, owner and properties of each image that has been as `create_snapshot` left it for so long."""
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


def awaits_data(image_id: str) -> bool:
    """Whether the snapshot is still to be filled. Raises a `CloudError` if it is gone."""
    return queries.get(SYSTEM, image_id).size is None


def discard(image_id: str) -> None:
    """Delete an image, unless its owner has protected it. Safe to repeat."""
    with suppress(NotFound, Forbidden):
        actions.delete(SYSTEM, image_id)


def rotate(newest_id: str, alike_in: Iterable[str], *, keep: int) -> None:
    """Of its owner's images up to this one that have the same values of these properties, keep the last."""
    if newest := queries.find(SYSTEM, newest_id):
        alike = {f"properties__{name}": newest.properties.get(name) for name in alike_in}
        series = Image.objects.filter(
            owner=newest.owner, status=Status.ACTIVE, created_at__lte=newest.created_at
        ).filter(**alike)
        for image_id in list(series.order_by("-created_at").values_list("id", flat=True))[keep:]:
            discard(str(image_id))
