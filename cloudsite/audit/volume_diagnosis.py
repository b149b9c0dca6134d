"""Compare the attachments of a server on which no work is under way with its guest. Nothing here reads."""

from collections.abc import Iterator
from uuid import UUID

from cloudsite.audit.findings import Kind
from cloudsite.audit.server_records import AttachmentRow, ServerRecords
from cloudsite.volumes.states import AttachStatus
from compute.drivers import GuestVolume, Hardware
from compute.states import State


def faults(records: ServerRecords) -> Iterator[tuple[Kind, str, str]]:
    if ids := sorted(str(each.volume_id) for each in unused(records).values()):
        yield (
            Kind.VOLUMES_UNUSED,
            f"The server's guest does not have volume {', '.join(ids)}.",
            "Detach that.",
        )
    if ids := sorted(str(each.volume_id) for each in missing(records)):
        problem = f"The server's guest has volume {', '.join(ids)}, which is not recorded as attached to it."
        yield Kind.VOLUMES_MISSING, problem, "Record it, unless another server has the volume."


def unused(records: ServerRecords) -> dict[UUID, AttachmentRow]:
    """The attachments that the guest lacks. A root volume is never detached."""
    if (guest := _guest(records)) is None:
        return {}
    had = {each.attachment_id for each in guest.volumes}
    return {
        pk: each
        for pk, each in records.attachments.items()
        if not (pk in had or each.released or each.is_root)
    }


def missing(records: ServerRecords) -> list[GuestVolume]:
    """The guest's volumes that have no attachment, or one whose attach or detach was lost half-way."""
    guest = _guest(records)
    settled = {pk for pk, each in records.attachments.items() if each.status == AttachStatus.ATTACHED}
    return [each for each in guest.volumes if each.attachment_id not in settled] if guest else []


def unrecorded(records: ServerRecords) -> list[UUID]:
    """The volumes that any guest of any server has without an attachment, whatever work is under way."""
    had = (each for guest in records.hardware.values() for each in guest.volumes)
    return sorted(each.volume_id for each in had if each.attachment_id not in records.attachments)


def _guest(records: ServerRecords) -> Hardware | None:
    (row,) = records.rows
    return None if row.state == State.DELETED else records.hardware.get(str(row.host))
