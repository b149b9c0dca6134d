"""The volumes and snapshots that pages list and offer."""

from django.db.models import QuerySet

from cloudsite.console.queries import matching
from cloudsite.core.policy import Caller
from cloudsite.volumes.models import Message, Snapshot, Volume, VolumeType
from cloudsite.volumes.queries import lists, lookups
from cloudsite.volumes.states import Status

_ALL_VISIBLE = lists.Search(all_projects=True)


def volumes(caller: Caller, words: str = "", status: str = "") -> QuerySet[Volume]:
    rows = lists.VOLUMES.matching(caller, _ALL_VISIBLE).filter(matching.rows(words))
    return (rows.filter(status=status) if status else rows).order_by("-created_at", "id")


def free_volumes(caller: Caller, project_id: str) -> QuerySet[Volume]:
    return volumes(caller, status=Status.AVAILABLE).filter(project_id=project_id)


def of_servers(caller: Caller, ids: list[str]) -> QuerySet[Volume]:
    return volumes(caller).filter(attachment__server_id__in=ids).order_by("attachment__device", "id")


def snapshots(caller: Caller, words: str = "", volume: Volume | None = None) -> QuerySet[Snapshot]:
    rows = lists.SNAPSHOTS.matching(caller, _ALL_VISIBLE).filter(matching.rows(words))
    return (
        (rows.filter(volume=volume) if volume else rows)
        .select_related("volume")
        .order_by("-created_at", "id")
    )


def last_failure(caller: Caller, volume: Volume) -> Message | None:
    return (
        lists.MESSAGES.matching(caller, _ALL_VISIBLE)
        .filter(resource_id=volume.pk)
        .order_by("created_at")
        .last()
    )


def types(caller: Caller) -> QuerySet[VolumeType]:
    return lookups.visible_types(caller).order_by("name")
