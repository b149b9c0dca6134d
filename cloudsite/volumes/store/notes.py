"""The attachments that clients make through the volume API.

Such a note takes the volume's one attachment, and gives nobody its disk. Nothing here changes an attachment
that Compute holds: the volume would read `available` while a guest still writes it.
"""

from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.volumes.errors import InvalidVolume, Missing
from cloudsite.volumes.models import Attachment, Volume
from cloudsite.volumes.states import AttachStatus
from cloudsite.volumes.store import rows, volumes

_PENDING = (AttachStatus.RESERVED, AttachStatus.ATTACHING)


def reserve(seen: Volume, status: AttachStatus, server_id: UUID | None = None) -> Attachment:
    with transaction(CONTROL):
        volume = rows.lock_for(seen, "attach")
        rows.backend_of(volume)
        note = Attachment.objects.create(
            volume=volume, by_compute=False, status=status, server_id=server_id, read_only=volume.read_only
        )
        volumes.follow_attachment(volume)
    return note


def attach(
    seen: Volume, *, server_id: UUID | None, host_name: str | None, device: str, read_only: bool | None
) -> None:
    """Fill in the note that reserved the volume, or make one. By default it has the volume's mode."""
    with transaction(CONTROL):
        volume = rows.lock_again(seen)
        note = note_of(volume) or reserve(volume, AttachStatus.ATTACHING)
        if note.status not in _PENDING or note.server_id not in (None, server_id):
            raise InvalidVolume(f"Volume {volume.id} is already attached, and there is no multi-attach.")
        if volume.read_only and read_only is False:
            raise InvalidVolume(f"Volume {volume.id} is read-only, so the mode must be ro.")
        note.server_id, note.host_name, note.device = server_id, host_name, device
        note.read_only = volume.read_only or bool(read_only)
        _save(volume, note, AttachStatus.ATTACHED)


def complete(seen: Attachment) -> None:
    with transaction(CONTROL):
        volume = rows.lock_again(seen.volume)
        if (note := note_of(volume, seen.pk)) and note.status in _PENDING:
            _save(volume, note, AttachStatus.ATTACHED)


def set_detaching(seen: Volume, detaching: bool) -> None:
    with transaction(CONTROL):
        volume = rows.lock_again(seen)
        if (note := note_of(volume)) is None or note.status in _PENDING:
            raise InvalidVolume(f"Volume {volume.id} must be in-use or detaching, but is: {volume.status}.")
        _save(volume, note, AttachStatus.DETACHING if detaching else AttachStatus.ATTACHED)


def unreserve(seen: Volume) -> None:
    with transaction(CONTROL):
        if (note := note_of(rows.lock_again(seen))) and note.status not in _PENDING:
            raise InvalidVolume(f"Volume {seen.id} is attached. Detach it instead.")
        remove(seen)


def remove(seen: Volume, attachment_id: UUID | None = None, *, force: bool = False) -> None:
    """A volume that has none is no error. `force` also ends a status that an admin has set."""
    with transaction(CONTROL):
        volume = rows.lock_again(seen)
        if note := note_of(volume, attachment_id):
            note.delete()
            if force:
                rows.require_no_work(volume)
                volumes.settle(volume)
            else:
                volumes.follow_attachment(volume)


def note_of(volume: Volume, attachment_id: UUID | None = None) -> Attachment | None:
    """Of a locked volume. It must be the one that the caller names, if they name one."""
    found = rows.attachment_of(volume)
    if attachment_id and (found is None or found.pk != attachment_id):
        raise Missing("Attachment", attachment_id)
    if found and found.by_compute:
        remedy = (
            "It is freed when the host of that instance answers, or an operator forces the host down."
            if found.released
            else "Detach it through the Compute API, as with `openstack server remove volume`."
        )
        raise Conflict(f"Instance {found.server_id} holds volume {volume.id}. {remedy}")
    return found


def _save(volume: Volume, note: Attachment, status: AttachStatus) -> None:
    note.status, note.attached_at = status, note.attached_at or timezone.now()
    note.save()
    volumes.follow_attachment(volume)
