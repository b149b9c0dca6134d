"""A client's own notes of where a volume is attached. `servers` gives a volume to a guest."""

from uuid import UUID

from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.models import Attachment
from cloudsite.volumes.queries.lookups import get_attachment, get_volume
from cloudsite.volumes.states import AttachStatus
from cloudsite.volumes.store import notes


def create(caller: Caller, volume_id: str, server_id: UUID | None) -> Attachment:
    return notes.reserve(get_volume(caller, volume_id, policies.ATTACH), AttachStatus.RESERVED, server_id)


def complete(caller: Caller, attachment_id: str) -> None:
    notes.complete(get_attachment(caller, attachment_id, policies.COMPLETE_ATTACHMENT))


def delete(caller: Caller, attachment_id: str) -> None:
    attachment = get_attachment(caller, attachment_id, policies.DELETE_ATTACHMENT)
    notes.remove(attachment.volume, attachment.pk)


def reserve(caller: Caller, volume_id: str) -> None:
    notes.reserve(get_volume(caller, volume_id, policies.RESERVE), AttachStatus.ATTACHING)


def unreserve(caller: Caller, volume_id: str) -> None:
    notes.unreserve(get_volume(caller, volume_id, policies.UNRESERVE))


def attach(
    caller: Caller,
    volume_id: str,
    *,
    server_id: UUID | None,
    host_name: str | None,
    device: str,
    read_only: bool | None,
) -> None:
    volume = get_volume(caller, volume_id, policies.MARK_ATTACHED)
    notes.attach(volume, server_id=server_id, host_name=host_name, device=device, read_only=read_only)


def set_detaching(caller: Caller, volume_id: str, detaching: bool) -> None:
    policy = policies.BEGIN_DETACHING if detaching else policies.ROLL_DETACHING
    notes.set_detaching(get_volume(caller, volume_id, policy), detaching)


def detach(caller: Caller, volume_id: str, attachment_id: UUID | None, *, force: bool = False) -> None:
    policy = policies.FORCE_DETACH if force else policies.MARK_DETACHED
    notes.remove(get_volume(caller, volume_id, policy), attachment_id, force=force)
