"""Lists of servers, merged across the cells that hold any.

No cell is asked for a whole page. Each gives a little more than an even share, and only one whose last
row falls inside the merged page is asked again. So a page costs about the same from 20 cells as from 2.
A project's page that has fewer rows than the cloud has cells asks only those that its mappings point to.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import starmap
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from django.db import models
from django.db.models import Q, QuerySet

from cloudsite.core.db import cells
from cloudsite.core.db.ordering import Ordering, SortKey
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.scatter import Gathered, scatter
from cloudsite.core.policy import Caller, Policy
from compute.models import InstanceMapping, Server
from compute.policies import servers as policies
from compute.queries import patterns, servers
from compute.queries.markers import unknown_marker
from compute.queries.server_rows import ServerRow, as_watched, columns
from compute.store import undelivered

Row = TypeVar("Row")

NEWEST_FIRST = SortKey("created_at", descending=True)


@dataclass(frozen=True, slots=True)
class Search:
    limit: int
    all_projects: bool = False
    project_id: str | None = None
    """With `all_projects`, the one to list in place of them all."""
    conditions: Sequence[Q | patterns.Scan] = ()
    deleted_too: bool = False
    sort: Sequence[SortKey] = ()
    marker: str | None = None
    stand_ins: bool = False
    """Whether to list a `StandIn` for each live server of a down cell. Only a plain first page can."""


class StandIn(NamedTuple):
    uuid: UUID
    project_id: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Page(Generic[Row]):
    rows: list[Row]
    stand_ins: list[StandIn] = field(default_factory=list)


class BriefRow(NamedTuple):
    uuid: UUID
    name: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class _Shape:
    select: Callable[[QuerySet[Server]], QuerySet[Server, Any]]
    row: Callable[..., Any]


_BRIEF = _Shape(lambda found: found.values_list(*BriefRow._fields), BriefRow)
_OWNERS = _Shape(partial(columns, for_operator=False), ServerRow)
_OPERATORS = _Shape(partial(columns, for_operator=True), ServerRow)


def brief(caller: Caller, search: Search) -> Page[BriefRow | ServerRow]:
    """Rows are merged by their sort keys, so an unusual order needs whole ones."""
    shape = _BRIEF if all(key.field in BriefRow._fields for key in search.sort) else _OWNERS
    return _list(caller, search, _project(caller, search, policies.INDEX, policies.INDEX_ALL), shape)


def detailed(caller: Caller, search: Search) -> Page[ServerRow]:
    shape = _OPERATORS if servers.is_operator(caller) else _OWNERS
    return _list(caller, search, _project(caller, search, policies.DETAIL, policies.DETAIL_ALL), shape)


def count(caller: Caller, search: Search) -> int:
    """Of all that match in the cells that answer, whatever the limit and the marker."""
    project_id = _project(caller, search, policies.INDEX, policies.INDEX_ALL)
    found, names = _scope(search, project_id), _cells(search, project_id)
    gathered = scatter(names, lambda _: patterns.narrowed(found, search.conditions).count())
    return sum(gathered.available(stand_ins=search.stand_ins).values())


def _scope(search: Search, project_id: str | None) -> QuerySet[Server]:
    found = Server.objects.all() if search.deleted_too else Server.objects.filter(deleted_at=None)
    return found if project_id is None else found.filter(project_id=project_id)


def _cells(search: Search, project_id: str | None) -> list[str]:
    if project_id is None:
        return cells.names()
    return servers.cells_of(project_id, deleted_too=search.deleted_too)


def _project(caller: Caller, search: Search, own: Policy, every: Policy) -> str | None:
    caller.require(own)
    if search.all_projects:
        caller.require(every)
        return search.project_id
    return caller.project


def _ordering(sort: Sequence[SortKey]) -> Ordering:
    return Ordering(Server, [*sort, SortKey("created_at", sort[0].descending)], tie_break="uuid")


@lru_cache(maxsize=64)
def _usual_rows(shape: _Shape, count: int, *, of_project: bool, past_marker: bool) -> Prepared[Any]:
    """The usual list is newest first, with no filter. Compiling it for each cell costs more than its rows."""
    found = Server.objects.filter(deleted_at=None)
    found = found.filter(project_id=Param("project", models.CharField())) if of_project else found
    marker = [Param("created_at", models.DateTimeField()), Param("uuid", models.UUIDField())]
    ordered = _ordering([NEWEST_FIRST]).apply(found, marker if past_marker else None)
    return Prepared(lambda: shape.select(ordered)[:count])


def _list(caller: Caller, search: Search, project_id: str | None, shape: _Shape) -> Page[Any]:
    sort = tuple(search.sort or [NEWEST_FIRST])
    ordering = _ordering(sort)
    start = _marker_values(caller, search.marker, ordering) if search.marker else None
    if not search.limit:
        return Page([])
    found = _scope(search, project_id)
    # Read before the cells, or a server that arrived in between would be in neither.
    on_their_way = [] if search.conditions or search.marker else undelivered.deliveries(project_id)
    is_usual = not (search.conditions or search.deleted_too) and sort == (NEWEST_FIRST,)

    @cache
    def matching(cell: str) -> QuerySet[Server]:
        """A cell may be asked for rows several times, and is scanned once."""
        return patterns.narrowed(found, search.conditions)

    def fetch(cell: str, after: Sequence[Any] | None, count: int) -> list[Any]:
        if not is_usual or after is not start:
            return list(starmap(shape.row, shape.select(ordering.apply(matching(cell), after))[:count]))
        usual = _usual_rows(shape, count, of_project=project_id is not None, past_marker=bool(start))
        marker = dict(zip(ordering.fields, start or (), strict=False))
        return list(starmap(shape.row, usual.all(project=project_id, **marker)))

    gather = partial(_gather, fetch=fetch, ordering=ordering, start=start, limit=search.limit)
    if project_id and is_usual and not search.stand_ins and search.limit < len(cells.names()):
        gathered = _gather_newest(project_id, gather, start[0] if start else None, search.limit)
    else:
        gathered = gather(_cells(search, project_id))
    pages = gathered.available(stand_ins=search.stand_ins)
    if shape is _OPERATORS:
        pages = {cell: as_watched(cell, page) for cell, page in pages.items()}
    for delivery in on_their_way:
        page = pages.get(delivery.data["cell"])
        if page is not None and all(str(row.uuid) != delivery.subject for row in page):
            page.append(ServerRow.of(undelivered.server_of(delivery)))
    rows = ordering.merge(pages.values())[: search.limit]
    return Page(rows, _stand_ins(project_id, list(gathered.failures)) if search.stand_ins else [])


def _gather_newest(
    project_id: str,
    gather: Callable[[Sequence[str]], Gathered[list[Any]]],
    until: datetime | None,
    limit: int,
) -> Gathered[list[Any]]:
    """Ask the cells of the newest mappings, and the project's others only if the page may still lack a row.

    That takes a tie, a down cell, or a delete that has just ended.
    """
    theirs = InstanceMapping.objects.listed().filter(project_id=project_id).order_by("-created_at")
    theirs = theirs.filter(created_at__lte=until) if until else theirs
    wanted = limit + 2  # The marker's own, and one to show where the page ends.
    newest = list(theirs.values_list("created_at", "cell")[:wanted])
    likely = sorted({cell for _, cell in newest})
    result = gather(likely)
    sure = (row for rows in result.answers.values() for row in rows if row.created_at > newest[-1][0])
    if len(newest) == wanted and len(list(sure)) < limit:
        rest = gather([cell for cell in servers.cells_of(project_id) if cell not in likely])
        result.answers |= rest.answers
        result.failures |= rest.failures
    return result


def _gather(
    names: Sequence[str],
    fetch: Callable[[str, Sequence[Any] | None, int], list[Any]],
    ordering: Ordering,
    start: Sequence[Any] | None,
    limit: int,
) -> Gathered[list[Any]]:
    """From each cell, at least those of its rows that are among the first `limit` of all."""
    result: Gathered[list[Any]] = Gathered({name: [] for name in names})
    batch = math.ceil(1.05 * limit / max(len(names), 1)) + 5
    wanted = dict.fromkeys(names, min(batch, limit))
    unfinished = set(names)

    def more(cell: str) -> list[Any]:
        had = result.answers[cell]
        after = [getattr(had[-1], name) for name in ordering.fields] if had else start
        return fetch(cell, after, wanted[cell])

    while wanted:
        round_ = scatter(wanted, more)
        result.failures |= round_.failures
        for cell in round_.failures:
            del result.answers[cell]
        for cell, rows in round_.answers.items():
            result.answers[cell] += rows
        unfinished -= {cell for cell in wanted if len(round_.answers.get(cell, ())) < wanted[cell]}
        last_rows = {result.answers[cell][-1].uuid: cell for cell in unfinished}
        batch *= 4
        page = ordering.merge(result.answers.values())[: limit - 1] if unfinished else []
        wanted = {
            last_rows[row.uuid]: min(batch, limit - rank)
            for rank, row in enumerate(page, 1)
            if row.uuid in last_rows
        }
    return result


def _marker_values(caller: Caller, marker: str, ordering: Ordering) -> Sequence[Any]:
    """A marker may have been deleted since its page was read. One in a down cell gives that cell's 500."""
    try:
        server = servers.get(caller, marker, deleted_too=True)
    except servers.NoSuchServer:
        raise unknown_marker(marker) from None
    return [getattr(server, name) for name in ordering.fields]


def _stand_ins(project_id: str | None, down: Sequence[str]) -> list[StandIn]:
    if not down:
        return []
    mappings = InstanceMapping.objects.alive().filter(cell__in=down)
    mappings = mappings if project_id is None else mappings.filter(project_id=project_id)
    return list(map(StandIn._make, mappings.order_by("-created_at", "-uuid").values_list(*StandIn._fields)))
