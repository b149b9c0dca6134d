"""Begin to create or delete a snapshot."""

from collections.abc import Mapping

from cloudsite.core.db import CONTROL, transaction
from cloudsite.volumes.errors import InvalidSnapshot, InvalidVolume
from cloudsite.volumes.models import Snapshot, Volume
from cloudsite.volumes.states import BEGINS_FROM, Status
from cloudsite.volumes.store import backends, quotas, rows

CREATE, COPY, DELETE = "volumes.snapshot", "volumes.copy_snapshot", "volumes.delete_snapshot"


def create(
    seen: Volume,
    user_id: str,
    *,
    force: bool,
    name: str | None = None,
    description: str | None = None,
    metadata: Mapping[str, str] | None = None,
) -> Snapshot:
    """It belongs to the volume's project. `force` allows a volume that is in use."""
    with transaction(CONTROL):
        quotas.QUOTAS.hold(seen.project_id)
        volume = rows.lock_for(seen, "snapshot")
        if volume.status == Status.IN_USE and not force:
            raise InvalidVolume(f"Volume {volume.id} status must be available, but is in-use. Use force.")
        quotas.make_room(volume.project_id, snapshots=1, gigabytes=volume.size)
        snapshot = Snapshot(
            volume=volume,
            project_id=volume.project_id,
            user_id=user_id,
            name=name,
            description=description,
            metadata=dict(metadata or {}),
            size=volume.size,
            bootable=volume.bootable,
            image_metadata=volume.image_metadata,
            copying_from=volume.disk,
        )
        snapshot.disk = f"snapshot-{snapshot.id}"
        snapshot.save(force_insert=True)
        kind = CREATE if backends.driver_for(rows.backend_of(volume)).shares_blocks else COPY
        rows.start(kind, snapshot, {"source": volume.disk, "source_volume": str(volume.id)})
    return snapshot


def delete(seen: Snapshot, *, force: bool = False) -> None:
    """`force` is for a status that an admin has set."""
    with transaction(CONTROL):
        snapshot = rows.lock_again(seen)
        if force:
            rows.require_no_work(snapshot)
        elif snapshot.status not in (allowed := BEGINS_FROM["delete"]):
            raise InvalidSnapshot(
                f"Snapshot {snapshot.id} status must be {' or '.join(allowed)}, but is: {snapshot.status}."
            )
        rows.update(snapshot, status=Status.DELETING)
        rows.start(DELETE, snapshot)


def staying(volume: Volume) -> list[Snapshot]:
    """Those of a locked volume that no work is deleting. An admin's reset gives the status and no work."""
    locked = volume.snapshots.select_for_update().order_by("pk")
    return [each for each in locked if each.status != Status.DELETING or not rows.work_on(each)]
