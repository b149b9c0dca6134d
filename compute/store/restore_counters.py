"""Counters that reveal a database restored without `restore`, as by `pg_restore` or a copy of its files.

The control database and each cell keep a counter for each other. An exchange raises each side's own, and
then tells the other side. So a database whose counter is below what the other has seen has lost commits.
"""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db import DatabaseError, connections
from django.db.models import F, QuerySet, UUIDField, Value
from django.db.models.functions import Greatest

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, locked, writes
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.scatter import scatter
from cloudsite.core.db.statements import Reused
from compute.models import Mark
from compute.store.cell_tables import require_table

_LOCK = "restore counters"
# Every cell is asked these every few seconds, even in an idle cloud.
_BY_UUID = Prepared(lambda: Mark.objects.filter(pk=Param("uuid", UUIDField())))
_COUNT_AND_SEE = Reused(
    """INSERT INTO compute_mark AS mark (uuid, own, seen, awaited) VALUES (%s, 1, %s, FALSE)
       ON CONFLICT (uuid) DO UPDATE SET own = mark.own + 1,
           seen = CASE WHEN mark.seen < excluded.seen THEN excluded.seen ELSE mark.seen END
       RETURNING own"""
)


@dataclass(frozen=True)
class Comparison:
    """Of the control database with one cell."""

    cell: str
    ours: Mark
    theirs: Mark
    behind: frozenset[str]
    """Which of the two databases."""


def compare(names: Collection[str]) -> list[Comparison]:
    """With each of these cells that answers. What was seen is read before the counter that it follows."""
    before = Mark.objects.using(CONTROL).in_bulk()
    answers = scatter(names, _kept_by).answers
    after = Mark.objects.using(CONTROL).in_bulk()
    found = []
    for cell, theirs in answers.items():
        ours = after.get(theirs.pk, Mark())
        lags = {
            CONTROL: ours.awaited or ours.own < theirs.seen,
            cell: theirs.own < before.get(theirs.pk, Mark()).seen,
        }
        found.append(Comparison(cell, ours, theirs, frozenset(name for name in lags if lags[name])))
    return found


def exchange(comparisons: Collection[Comparison]) -> None:
    """Where one side is behind nothing is written, since that would hide it.

    Each counter is committed before the other side hears of it.
    """
    level = {each.cell: each.theirs.pk for each in comparisons if not each.behind}
    marks = Mark.objects.using(CONTROL)
    with locked(CONTROL, _LOCK):
        if new := [each.theirs.pk for each in comparisons if each.cell in level and not each.ours.pk]:
            marks.bulk_create(map(Mark, new), ignore_conflicts=True)
        marks.filter(pk__in=level.values()).update(own=F("own") + 1)
        ours = dict(marks.values_list("uuid", "own"))
    theirs = scatter(level, lambda cell: _count_and_see(cell, level[cell], ours[level[cell]])).answers
    with locked(CONTROL, _LOCK):
        for cell, number in theirs.items():
            writes.update(Mark, {"pk": level[cell], "seen__lt": number}, CONTROL, seen=number)


def _count_and_see(cell: str, uuid: UUID, seen: int) -> int:
    """Returns the cell's own counter, raised."""
    with connections[cell].cursor() as cursor:
        cursor.execute(_COUNT_AND_SEE, [uuid.hex, seen])
        return int(cursor.fetchall()[0][0])


def level_cell(cell: str) -> None:
    """The cell is known to be behind, and is on hold."""
    seen = _row(CONTROL, cell).get().seen
    _row(cell, cell).filter(own__lt=seen).update(own=seen)


def level_control() -> None:
    """The same for the control database. It stays behind each cell that does not answer now."""
    names = cells.refresh()
    seen = {each.cell: each.theirs.seen for each in compare(names)}
    await_cells(names.keys() - seen.keys())
    for cell, number in seen.items():
        _row(CONTROL, cell).update(own=Greatest("own", Value(number)), awaited=False)


def await_cells(names: Collection[str]) -> None:
    for cell in names:
        _row(CONTROL, cell).update(awaited=True)


def _kept_by(cell: str) -> Mark:
    uuid = cells.find(cell).uuid
    try:
        return _BY_UUID.first(cell, uuid=uuid) or Mark(uuid)
    except DatabaseError as error:
        if not isinstance(error, DatabaseUnavailable):
            require_table(cell, Mark)
        raise


def _row(database: str, cell: str) -> QuerySet[Mark]:
    uuid, rows = cells.find(cell).uuid, Mark.objects.using(database)
    rows.bulk_create([Mark(uuid)], ignore_conflicts=True)
    return rows.filter(pk=uuid)
