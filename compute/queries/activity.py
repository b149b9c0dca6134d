"""What servers are doing, and what has lately been done to them, across cells."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, F

from cloudsite.core.db import cells
from cloudsite.core.db.scatter import scatter
from cloudsite.core.policy import Caller
from cloudsite.core.values import is_short_id
from compute import states
from compute.models import Action, InstanceMapping, Server
from compute.policies import servers as policies
from compute.queries import servers


class LoggedAction(NamedTuple):
    name: str
    server_id: UUID
    server_name: str
    server_state: str
    request_id: str
    user_id: str
    error: str | None
    started_at: datetime


def statuses(caller: Caller, *, all_projects: bool) -> Counter[str]:
    """How many servers have each status. Those of a down cell count as UNKNOWN."""
    caller.require(policies.INDEX_ALL if all_projects else policies.INDEX)
    whose = {} if all_projects else {"project_id": caller.project}
    rows = Server.objects.filter(deleted_at=None, **whose).values_list("state", "task").order_by()
    gathered = scatter(_cells(caller, all_projects), lambda _: list(rows.annotate(Count("pk"))))
    counts: Counter[str] = Counter()
    for answer in gathered.available(stand_ins=True).values():
        for state, task, count in answer:
            counts[states.status(state, task)] += count
    if gathered.failures:
        lost = InstanceMapping.objects.alive().filter(cell__in=list(gathered.failures), **whose)
        counts[states.UNKNOWN] += lost.count()
    return counts


def recent(caller: Caller, *, all_projects: bool, limit: int, request_id: str = "") -> list[LoggedAction]:
    """Newest first, from the cells that answer."""
    caller.require(policies.LIST_ACTIONS)
    rows = Action.objects.all()
    if is_short_id(request_id.removeprefix("req-")):
        rows = rows.filter(request_id__startswith=request_id)
    elif request_id:
        rows = rows.filter(request_id=request_id)
    if all_projects:
        caller.require(policies.INDEX_ALL)
    else:
        rows = rows.filter(server__project_id=caller.project)
    named = rows.annotate(server_name=F("server__name"), server_state=F("server__state"), error=F("message"))
    newest = named.order_by("-pk").values_list(*LoggedAction._fields)
    gathered = scatter(_cells(caller, all_projects), lambda _: list(newest[:limit]))
    found = (LoggedAction(*row) for answer in gathered.available(stand_ins=True).values() for row in answer)
    return sorted(found, key=lambda action: action.started_at, reverse=True)[:limit]


def _cells(caller: Caller, all_projects: bool) -> list[str]:
    return cells.names() if all_projects else servers.cells_of(caller.project, deleted_too=True)
