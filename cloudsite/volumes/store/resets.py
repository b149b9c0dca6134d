"""An admin's reset of a status. It never takes a row from work, or a volume from a guest."""

from cloudsite.core.db import CONTROL, transaction
from cloudsite.volumes.errors import InvalidVolume
from cloudsite.volumes.models import Snapshot, Transfer, Volume
from cloudsite.volumes.states import FOLLOWS_ATTACHMENT, Status
from cloudsite.volumes.store import notes, rows, volumes


def reset_volume(seen: Volume, status: Status | None, *, attached: bool | None = None) -> None:
    """`attached=False` removes a client's note. An offer of the volume is withdrawn with its status."""
    with transaction(CONTROL):
        volume = rows.lock_again(seen)
        rows.require_no_work(volume)
        rows.backend_of(volume)
        if (volume.status, status, attached) == (Status.ERROR, Status.IN_USE, None) and rows.attachment_of(
            volume
        ):
            volumes.settle(volume)  # The audit had missed its disk, which is back.
            return
        note = notes.note_of(volume)
        if note and attached is False:
            note.delete()
            note = None
            volumes.follow_attachment(volume)
        if note is None and (attached or status in (Status.IN_USE, Status.RESERVED)):
            raise InvalidVolume(f"Volume {volume.id} has no attachment, and a reset cannot make one.")
        if note and status == FOLLOWS_ATTACHMENT[None]:
            raise InvalidVolume(
                f"Volume {volume.id} has an attachment, so it cannot be available. "
                "Reset its attach_status to detached as well."
            )
        if status:
            Transfer.objects.filter(volume=volume).delete()
            rows.update(volume, status=status)


def reset_snapshot(seen: Snapshot, status: Status) -> None:
    with transaction(CONTROL):
        snapshot = rows.lock_again(seen)
        rows.require_no_work(snapshot)
        rows.update(snapshot, status=status)
