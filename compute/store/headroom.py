"""A cache of a large project's unused quota, which spares it the sum of all its servers at every boot.

After a sum, half of the room that it found is noted, and later checks spend that for a minute. Deletions
give nothing back, so the note can only understate the room. It never refuses: when it runs out, the
servers are summed again. Callers hold the project's quota lock.
"""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models.functions import Now

from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.fleet import members
from compute.models import Headroom

TRUSTED_FOR = timedelta(minutes=1)
SINCE_RELEASE = 2

_ROOM: Prepared[Any] = Prepared(
    lambda: Headroom.objects.filter(pk=Param("project", models.CharField()), expires_at__gt=Now()).values()
)


def is_kept() -> bool:
    """Not while an older release may still run, which grows projects and spends nothing."""
    return members.current().converted >= SINCE_RELEASE


def spend(project_id: str, wanted: Mapping[str, int]) -> bool:
    room = _ROOM.first(project=project_id)
    if room is None:
        return False
    left = {resource: room[resource] - max(amount, 0) for resource, amount in wanted.items()}
    return min(left.values()) >= 0 and bool(Headroom.objects.filter(pk=project_id).update(**left))


def note(project_id: str, room: Mapping[str, int]) -> None:
    halves = {resource: amount // 2 for resource, amount in room.items()}
    Headroom.objects.update_or_create(pk=project_id, defaults={**halves, "expires_at": Now() + TRUSTED_FOR})


def forget(project_id: str | None = None) -> None:
    """Call when a project's limits change, or with None when every project's may have."""
    (Headroom.objects.all() if project_id is None else Headroom.objects.filter(pk=project_id)).delete()
