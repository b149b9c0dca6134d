"""Find one volume, snapshot, type or the like. Another project's is as an unknown one."""

from typing import TypeVar

from django.db.models import Q, QuerySet

from cloudsite.core.policy import Caller, Policy
from cloudsite.core.policy.checks import Target
from cloudsite.core.values import looks_like_uuid
from cloudsite.volumes import policies
from cloudsite.volumes.errors import Missing
from cloudsite.volumes.models import Attachment, Message, Snapshot, Transfer, TypeAccess, Volume, VolumeType

Row = TypeVar("Row", Volume, Snapshot, Attachment, Transfer, Message)


def get_volume(caller: Caller, volume_id: str, policy: Policy = policies.SHOW) -> Volume:
    return _get(caller, Volume.objects.select_related("type", "backend", "attachment"), volume_id, policy)


def get_snapshot(caller: Caller, snapshot_id: str, policy: Policy = policies.SHOW_SNAPSHOT) -> Snapshot:
    return _get(
        caller, Snapshot.objects.select_related("volume__type", "volume__backend"), snapshot_id, policy
    )


def get_attachment(caller: Caller, attachment_id: str, policy: Policy = policies.SHOW) -> Attachment:
    return _get(caller, Attachment.objects.select_related("volume"), attachment_id, policy)


def get_transfer(caller: Caller, transfer_id: str, policy: Policy = policies.SHOW_TRANSFER) -> Transfer:
    return _get(caller, Transfer.objects.select_related("volume"), transfer_id, policy)


def get_message(caller: Caller, message_id: str, policy: Policy = policies.SHOW_MESSAGE) -> Message:
    return _get(caller, Message.objects.all(), message_id, policy)


def owner(row: Row) -> Target:
    return {"project_id": row.volume.project_id if isinstance(row, Attachment | Transfer) else row.project_id}


def visible_types(caller: Caller) -> QuerySet[VolumeType]:
    if caller.may(policies.ALL_PROJECTS):
        return VolumeType.objects.all()
    return VolumeType.objects.filter(usable_by(caller))


def usable_by(caller: Caller) -> Q:
    """The public types, and those that the caller's project has been given."""
    granted = TypeAccess.objects.filter(project_id=caller.project_id or "").values("type_id")
    return Q(is_public=True) | Q(pk__in=granted)


def get_type(caller: Caller, name_or_id: str) -> VolumeType:
    visible = visible_types(caller)
    by_id = visible.filter(pk=name_or_id).first() if looks_like_uuid(name_or_id) else None
    if found := by_id or visible.filter(name=name_or_id).first():
        return found
    raise Missing("Volume type", name_or_id)


def _get(caller: Caller, rows: QuerySet[Row], row_id: str, policy: Policy) -> Row:
    row = rows.filter(pk=row_id).first() if looks_like_uuid(row_id) else None
    if row is None or not (
        owner(row)["project_id"] == caller.project_id or caller.may(policies.ALL_PROJECTS)
    ):
        raise Missing(rows.model.__name__, row_id)
    caller.require(policy, **owner(row))
    return row
