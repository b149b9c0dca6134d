"""How long each server existed within a period, for accounting. A deleted one counts until it is purged."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from cloudsite.core.db import CELL0
from cloudsite.core.db.pages import Marker, Paging, window
from cloudsite.core.db.scatter import scatter
from cloudsite.core.policy import Caller
from compute.models import InstanceMapping, Server
from compute.policies import quotas as policies
from compute.queries import hosts
from compute.queries.markers import unknown_marker

_MARKER = Marker(missing=unknown_marker)


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime

    def hours_of(self, server: Server) -> float:
        began = max(server.launched_at or self.end, self.start)
        ended = min(server.deleted_at or self.end, self.end)
        return max((ended - began).total_seconds(), 0) / 3600


def servers_during(
    caller: Caller,
    period: Period,
    project_id: str | None = None,
    marker: UUID | None = None,
    limit: int | None = None,
) -> list[Server]:
    """Of one project or of all, in the order of their ids, without those of down cells."""
    rows = Server.objects.filter(
        Q(deleted_at=None) | Q(deleted_at__gt=period.start), launched_at__lt=period.end
    )
    mappings = InstanceMapping.objects.all()
    if project_id is None:
        caller.require(policies.LIST_USAGE)
        asked = hosts.cells_with_hosts()
    else:
        caller.require(policies.SHOW_USAGE, project_id=project_id)
        rows, mappings = rows.filter(project_id=project_id), mappings.filter(project_id=project_id)
        asked = list(mappings.exclude(cell=CELL0).values_list("cell", flat=True).distinct())
    rows = rows.only("project_id", "name", "flavor", "state", "launched_at", "deleted_at")
    rows = window(rows, Paging(limit, str(marker) if marker else None), markers=mappings, marker=_MARKER)
    pages = scatter(asked, lambda _: list(rows.all())).available()
    return sorted((server for page in pages.values() for server in page), key=lambda each: each.pk)[:limit]
