"""The audit's repairs of volumes' rows. The caller has locked any row that it passes."""

from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.volumes.models import Attachment, Backend, Snapshot, Transfer, Volume, VolumeType
from cloudsite.volumes.states import AttachStatus, Status
from cloudsite.volumes.store import attachments, messages, rows, snapshots, types, volumes

NOBODY = "cloudsite"
"""The project of a volume whose owner is not known. Only admins see it."""


def adopt(backend: Backend, disk: str, disk_id: UUID, size: int) -> None:
    """Record a disk that no row names. Nobody can attach or delete it until an admin resets its status."""
    types.ensure_default()
    volume = Volume(
        id=disk_id,
        project_id=NOBODY,
        user_id=NOBODY,
        name=f"recovered-{disk}",
        size=size,
        status=Status.MAINTENANCE,
        disk=disk,
        backend=backend,
        type=VolumeType.objects.get(name=types.BUILT_IN),
        zone=backend.zone,
    )
    Volume.objects.bulk_create([volume], ignore_conflicts=True)


def drop_replacements() -> None:
    """After a restore. A revert or a rebuild has ended since the backup, and must not erase later data."""
    operations.revoke(CONTROL, kind=volumes.REPLACE, step="write")


def follow_disk(row: Volume | Snapshot, disk: str, size: int) -> None:
    rows.update(row, disk=disk, size=size)


def mark_lost(row: Volume | Snapshot) -> None:
    rows.update(row, status=Status.ERROR)
    messages.tell(row, "audit", "The data is missing from its back end.")


def end_lost_work(row: Volume | Snapshot) -> None:
    if row.status == Status.DELETING:
        rows.start(volumes.DELETE if isinstance(row, Volume) else snapshots.DELETE, row)
        return
    messages.tell(row, "audit", f"The work on it was lost while it was {row.status}.")
    if isinstance(row, Volume) and row.status != Status.CREATING:
        volumes.settle(row)
    else:
        rows.update(row, status=Status.ERROR, copying_from=None)


def attach_again(
    server: str, owner: tuple[str, str], volume_id: UUID, attachment_id: UUID, device: str, *, read_only: bool
) -> None:
    """Record an attachment that a guest has, for a server of that project and user."""
    with transaction(CONTROL):
        volume = rows.lock(Volume, volume_id)
        if other := rows.attachment_of(volume):
            if other.pk == attachment_id:
                Attachment.objects.filter(pk=other.pk).update(status=AttachStatus.ATTACHED)
                volumes.follow_attachment(volume)
                return
            if other.by_compute:
                raise Conflict(
                    f"Volume {volume.id} is attached to server {other.server_id}. Stop one of the two "
                    "guests at once. Detach it from that server, or remove it from this guest on its host."
                )
            other.delete()
        rows.require_no_work(volume)
        is_root = device == attachments.ROOT_DEVICE
        Attachment.objects.create(
            id=attachment_id,
            volume=volume,
            server_id=UUID(server),
            by_compute=True,
            status=AttachStatus.ATTACHED,
            device=device,
            read_only=read_only,
            is_root=is_root,
            attached_at=timezone.now(),
        )
        Transfer.objects.filter(volume=volume).delete()
        if volume.project_id == NOBODY:
            rows.update(volume, project_id=owner[0], user_id=owner[1], bootable=is_root, read_only=read_only)
        volumes.settle(volume)
