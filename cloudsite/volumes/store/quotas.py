"""Cinder's quotas. Snapshots count against `gigabytes` too."""

from django.db.models import F, Sum

from cloudsite.core.errors import TooLarge
from cloudsite.core.options import Option
from cloudsite.core.quotas.engine import Quotas, Resource, exceeds, rows_of
from cloudsite.volumes.models import Snapshot, Volume, VolumeLimit

VOLUMES, SNAPSHOTS, GIGABYTES, LARGEST = "volumes", "snapshots", "gigabytes", "per_volume_gigabytes"

DEFAULTS = {
    name: Option(f"quota_{name}", limit, f"A project's default limit on {what}. -1 is no limit.")
    for name, limit, what in (
        (VOLUMES, 10, "volumes"),
        (SNAPSHOTS, 10, "snapshots of volumes"),
        (GIGABYTES, 1000, "GiB of volumes and their snapshots"),
        (LARGEST, -1, "the GiB of one volume"),
    )
}


class OverQuota(TooLarge):
    def __init__(self, resource: str, limit: int) -> None:
        remedy = "Ask for less" if resource == LARGEST else "Delete volumes or snapshots"
        super().__init__(
            f"Quota exceeded for {resource}. The limit is {limit}. {remedy}, or ask for a higher one."
        )


def _gigabytes(project_id: str) -> int:
    volumes = Volume.objects.filter(project_id=project_id).aggregate(all=Sum(F("size") + F("growing_by")))
    snapshots = Snapshot.objects.filter(project_id=project_id).aggregate(all=Sum("size"))
    return int(volumes["all"] or 0) + int(snapshots["all"] or 0)


QUOTAS = Quotas(
    "volume",
    {
        VOLUMES: Resource(DEFAULTS[VOLUMES], rows_of(Volume.objects.all())),
        SNAPSHOTS: Resource(DEFAULTS[SNAPSHOTS], rows_of(Snapshot.objects.all())),
        GIGABYTES: Resource(DEFAULTS[GIGABYTES], _gigabytes),
        LARGEST: Resource(DEFAULTS[LARGEST]),
    },
    refusal=OverQuota,
    not_offered=("backups", "backup_gigabytes", "groups"),
    own_limits=VolumeLimit.objects.all(),
)


def make_room(project_id: str, *, largest: int = 0, **wanted: int) -> None:
    """Refuse to pass a limit, and hold the room until the commit. `largest` is one volume's new size."""
    allowed = QUOTAS.scoped_limits(project_id)
    if exceeds(largest, allowed.project[LARGEST]):
        raise OverQuota(LARGEST, allowed.project[LARGEST])
    if limited := {name: amount for name, amount in wanted.items() if allowed.restrict({name: amount})}:
        QUOTAS.hold(project_id)
        for each in allowed.excess(limited, QUOTAS.usage(project_id, None, limited)):
            raise OverQuota(each.resource, each.limit)
