"""Begin each change to a volume, and give it its status when the change ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from django.db.models import F

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest
from cloudsite.images.service import BootImage
from cloudsite.volumes.errors import InvalidSnapshot, InvalidVolume, Missing
from cloudsite.volumes.models import Backend, Snapshot, Tombstone, Volume, VolumeType
from cloudsite.volumes.states import AT_REST, FOLLOWS_ATTACHMENT, WORKING, Status
from cloudsite.volumes.store import backends, messages, quotas, restores, rows, snapshots

CREATE, COPY, EXTEND = "volumes.create", "volumes.copy", "volumes.extend"
REPLACE, UPLOAD, DELETE = "volumes.replace", "volumes.upload", "volumes.delete"
_NOT_INHERITED = frozenset(
    {"image_id", "image_name", "size", "checksum", "container_format", "disk_format", "min_ram", "min_disk"}
    | {"instance_uuid"}  # Compute would take the empty image for an abandoned snapshot of that server.
)


@dataclass(frozen=True, slots=True)
class NewVolume:
    """What a create asks for, looked up and authorised."""

    project_id: str
    user_id: str
    size: int
    type: VolumeType
    source: BootImage | Snapshot | Volume | None = None
    zone: str | None = None
    name: str | None = None
    description: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    backend: Backend | None = None
    """Where a boot has already chosen to put it."""


def backend_for(new: NewVolume) -> Backend:
    """A clone stays with its source. Raises `NoBackend`."""
    if isinstance(new.source, Snapshot | Volume):
        backend = rows.backend_of(new.source)
        if refusal := backends.why_not(backend, new.size):
            raise backends.NoBackend(refusal)
        return backend
    return backends.choose(new.size, new.type.extra_specs, new.zone)


def create(new: NewVolume) -> Volume:
    """One that no back end can take is in `error`, with the cause in a message."""
    volume = Volume(
        project_id=new.project_id,
        user_id=new.user_id,
        name=new.name,
        description=new.description,
        metadata=dict(new.metadata),
        size=new.size,
        type=new.type,
    )
    volume.disk = f"volume-{volume.id}"
    with transaction(CONTROL):
        quotas.make_room(new.project_id, volumes=1, gigabytes=new.size, largest=new.size)
        data = _take_source(volume, new.source)
        if not VolumeType.objects.select_for_update(no_key=True).filter(pk=new.type.pk).exists():
            raise Missing("Volume type", new.type.pk)
        try:
            volume.backend = new.backend or backend_for(new)
        except backends.NoBackend as refusal:
            volume.status, volume.zone, volume.copying_from = Status.ERROR, new.zone or "nova", None
            volume.save(force_insert=True)
            messages.tell(volume, "create", str(refusal))
            return volume
        volume.zone = volume.backend.zone
        volume.save(force_insert=True)
        is_quick = not data or ("image" not in data and backends.driver_for(volume.backend).shares_blocks)
        rows.start(CREATE if is_quick else COPY, volume, data)
    return volume


def extend(seen: Volume, size: int) -> None:
    with transaction(CONTROL):
        quotas.QUOTAS.hold(seen.project_id)
        volume = rows.lock_for(seen, "extend")
        if size <= volume.size:
            raise BadRequest(
                "Invalid input received: New size for extend must be greater than current size. "
                f"(current: {volume.size}, extended: {size})."
            )
        if rows.is_being_copied(volume):
            raise InvalidVolume(f"Volume {volume.id} is being copied. Extend it when that has ended.")
        quotas.make_room(volume.project_id, gigabytes=size - volume.size, largest=size)
        if refusal := backends.why_not(rows.backend_of(volume), size):
            raise InvalidVolume(refusal)
        rows.update(volume, status=Status.EXTENDING, growing_by=size - volume.size)
        rows.start(EXTEND, volume)


def revert(seen: Volume, snapshot_id: UUID) -> None:
    """To its latest snapshot. A volume that has grown since keeps its size."""
    with transaction(CONTROL):
        volume = rows.lock_for(seen, "revert")
        restores.require_none("revert a volume")
        latest = volume.snapshots.select_for_update().order_by("created_at").last()
        if latest is None or latest.id != snapshot_id:
            raise BadRequest(
                f"Specified snapshot {snapshot_id} is None or not the latest one of {volume.id}."
            )
        _require_available(latest)
        if rows.is_being_copied(volume):
            raise InvalidVolume(f"Volume {volume.id} is being copied. Revert it when that has ended.")
        rows.update(volume, status=Status.REVERTING, copying_from=latest.disk)
        _start_replacing(volume, {"source": latest.disk, "image_metadata": latest.image_metadata})


def reimage(seen: Volume, image: BootImage) -> None:
    """For the rebuild of its server, whose guest is gone."""
    with transaction(CONTROL):
        volume = rows.lock_for(seen, "reimage")
        rows.update(volume, status=Status.DOWNLOADING)
        _start_replacing(volume, {"image": image.id, "image_metadata": image_metadata(image)})


def upload(seen: Volume, image_id: str, disk_format: str) -> None:
    """Call it in the transaction that creates the empty image."""
    with transaction(CONTROL):
        volume = rows.lock_for(seen, "upload")
        rows.update(volume, status=Status.UPLOADING)
        rows.start(UPLOAD, volume, {"image": image_id, "disk_format": disk_format})


def delete(seen: Volume, *, cascade: bool = False, force: bool = False) -> None:
    """`force` is for a status that an admin has set. Nothing deletes a volume that a guest or work has."""
    with transaction(CONTROL):
        volume = rows.lock_again(seen) if force else rows.lock_for(seen, "delete")
        restores.require_none("delete a volume")
        if force:
            rows.require_no_work(volume)
        if attachment := rows.attachment_of(volume):
            if attachment.by_compute or not force:
                raise InvalidVolume(f"Volume {volume.id} is still attached, detach volume first.")
            attachment.delete()
        if volume.snapshots.exists() and not cascade:
            raise InvalidVolume(
                f"Volume {volume.id} must not have snapshots. Delete them first, or delete it with cascade."
            )
        for snapshot in snapshots.staying(volume):
            snapshots.delete(snapshot, force=force)
        _start_deleting(volume)


def follow_attachment(volume: Volume) -> None:
    """After a locked volume's attachment has changed. Work that has the volume keeps its status."""
    if volume.status in AT_REST:
        settle(volume)


def settle(volume: Volume, **changes: Any) -> None:
    """Give a locked volume that no work has any longer the status that its attachment calls for."""
    attachment = rows.attachment_of(volume)
    changes.setdefault("status", FOLLOWS_ATTACHMENT[attachment.status if attachment else None])
    rows.update(volume, **{"copying_from": None, "growing_by": 0, **changes})
    if volume.delete_when_idle and attachment is None:
        delete_with_server(volume)


def delete_with_server(volume: Volume) -> None:
    """A locked volume whose server has gone. One that has snapshots stays, as in OpenStack."""
    if volume.status in WORKING:
        rows.update(volume, delete_when_idle=True)
    elif snapshots.staying(volume):
        rows.update(volume, delete_when_idle=False)
        messages.tell(volume, "delete", "The volume was not deleted with its server, since it has snapshots.")
    elif restores.is_on():  # Another server may have had it since the backup.
        rows.update(volume, delete_when_idle=False)
        messages.tell(
            volume, "delete", "The volume was not deleted with its server, since a restore was under way."
        )
    else:
        _start_deleting(volume)


def finish_growing(volume: Volume) -> None:
    """The back end has grown the disk, and the guest may have yet to hear of it."""
    Volume.objects.filter(pk=volume.pk).update(size=F("size") + F("growing_by"), growing_by=0)


def forget(row: Volume | Snapshot) -> None:
    """Its disk is gone."""
    bury(rows.backend_of(row), row.disk)
    type(row).objects.filter(pk=row.pk).delete()


def bury(backend: Backend, disk: str) -> None:
    Tombstone.objects.create(backend=backend, disk=disk)


def image_metadata(image: BootImage) -> dict[str, str]:
    facts = {"image_id": image.id, "image_name": image.name, "size": image.size, "container_format": "bare"}
    facts |= {"disk_format": image.disk_format, "min_ram": image.min_ram, "min_disk": image.min_disk}
    return {**image.properties, **{name: str(value) for name, value in facts.items()}}


def image_properties(volume: Volume) -> dict[str, str]:
    """Those that an image which is made of the volume inherits."""
    return {key: value for key, value in volume.image_metadata.items() if key not in _NOT_INHERITED}


def _take_source(volume: Volume, seen: BootImage | Snapshot | Volume | None) -> dict[str, str]:
    """Fill in what a new volume has from its source, which then stays until it is copied."""
    if seen is None:
        return {}
    if isinstance(seen, BootImage):
        volume.bootable, volume.image_metadata = True, image_metadata(seen)
        return {"image": seen.id}
    source: Snapshot | Volume
    if isinstance(seen, Snapshot):
        source, data = rows.lock_again(seen), {}
        _require_available(source)
        volume.snapshot_id = source.id
    else:
        source, data = rows.lock_for(seen, "clone"), {"source_volume": str(seen.id)}
        volume.source_volume_id = source.id
    if volume.size < source.size:
        raise InvalidVolume(
            f"Volume size {volume.size} GiB cannot be smaller than its source's {source.size}."
        )
    volume.bootable, volume.image_metadata = source.bootable, source.image_metadata
    volume.copying_from = source.disk
    return data | {"source": source.disk}


def _require_available(snapshot: Snapshot) -> None:
    if snapshot.status != Status.AVAILABLE:
        raise InvalidSnapshot(f"Snapshot {snapshot.id} status must be available, but is: {snapshot.status}.")


def _start_replacing(volume: Volume, data: Mapping[str, Any]) -> None:
    rows.start(REPLACE, volume, {**data, "disk": f"volume-{volume.id}-{uuid4().hex[:8]}"})


def _start_deleting(volume: Volume) -> None:
    if volume.backend_id is None:
        volume.delete()
    else:
        rows.update(volume, status=Status.DELETING)
        rows.start(DELETE, volume)
