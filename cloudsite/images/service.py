"""All that another app may call of the Image service. Ids are text."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cloudsite.core.errors import BadRequest, Conflict, Forbidden, NotFound
from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.core.values import looks_like_uuid
from cloudsite.images import actions
from cloudsite.images.actions import Attributes, delete, update
from cloudsite.images.drivers import files
from cloudsite.images.drivers.files import check_size
from cloudsite.images.models import Image, Status, Visibility
from cloudsite.images.policies import CREATE, DELETE, LIST, SHOW, target
from cloudsite.images.queries import Search, find, get, needing, search
from cloudsite.images.store import snapshots
from cloudsite.images.store.snapshots import empty_snapshots, fail_snapshot, newest_snapshot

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

    def require_data(self) -> None:
        """Before it is written to a disk, which would otherwise be blank."""
        if not self.size and "block_device_mapping" in self.properties:
            raise BadRequest(
                f"Image {self.id} has no data, and stands for snapshots of volumes. "
                "Create a new server from it as it is, or a volume from one of the snapshots."
            )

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
    image = find(caller, image_id)
    if image is None or not caller.may(SHOW, **target(image)):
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
        path=files.path(image.id, image.upload_id),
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
    caller.require(CREATE, **target(Image(owner=owner, visibility=Visibility.PRIVATE)))
    return str(snapshots.create(owner, name, properties, min_ram=min_ram, min_disk=min_disk).id)


def check_snapshot_properties(inherited: Mapping[str, str], added: Mapping[str, str]) -> None:
    """Raises `TooLarge`. Otherwise each snapshot of a snapshot could have more than the last."""
    actions.check_properties({**inherited, **added}, inherited, most=2 * actions.MAX_PROPERTIES)


def fill_snapshot(image_id: str, chunks: Iterable[bytes], disk_format: str = "raw") -> None:
    """Make the snapshot active. Safe to repeat. Raises a `CloudError` if it is gone or the data is bad."""
    snapshots.fill(get(SYSTEM, image_id), chunks, disk_format)


class HoldsOtherData(Conflict):
    """Its owner has staged data in an image that a copy was to fill."""


def awaits_data(image_id: str) -> bool:
    """Whether the snapshot is still to be filled. Raises a `CloudError` if it is gone or taken."""
    image = get(SYSTEM, image_id)
    if image.status == Status.UPLOADING:
        raise HoldsOtherData(f"Other data was staged in image {image_id} before it was filled.")
    return image.size is None


def discard(image_id: str) -> None:
    """Delete an image, unless its owner has protected it. Safe to repeat."""
    with suppress(NotFound, Forbidden):
        delete(SYSTEM, image_id)


def rotate(newest_id: str, alike_in: Iterable[str], *, keep: int) -> None:
    """Of its owner's images up to this one that have the same values of these properties, keep the last."""
    if newest := find(SYSTEM, newest_id):
        for image_id in snapshots.series(newest, alike_in)[keep:]:
            discard(str(image_id))


def deleted_among(image_ids: Iterable[str]) -> list[str]:
    """Those of these that were once images of this cloud."""
    deleted = Image.objects.filter(pk__in=filter(looks_like_uuid, image_ids), status=Status.DELETED)
    return [str(each) for each in deleted.values_list("pk", flat=True)]


def known_among(image_ids: Iterable[str]) -> list[str]:
    """Those of these that are images of this cloud, or once were."""
    known = Image.objects.filter(pk__in=filter(looks_like_uuid, image_ids))
    return [str(each) for each in known.values_list("pk", flat=True)]


def scratch_folder(image_id: str) -> TemporaryDirectory[str]:
    """For data on its way to becoming an image, which may be too large for the system's temporary folder."""
    files.directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    return TemporaryDirectory(dir=files.directory(), prefix=f"scratch-{image_id}-")


def clear_scratch(image_id: str) -> None:
    """Remove the image's scratch folders, which a worker that is killed leaves behind."""
    for folder in files.directory().glob(f"scratch-{image_id}-*"):
        shutil.rmtree(folder, ignore_errors=True)
