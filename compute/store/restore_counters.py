"""Counters that reveal a database restored without `restore`, as by `pg_restore` or a copy of its files.

The control database and each cell keep a counter for each other. An exchange raises each side's own, and
then tells the other side. So a database whose counter is below what the other has seen has lost commits.
"""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import F, QuerySet, Value
from django.db.models.functions import Greatest

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells
from cloudsite.core.db.scatter import scatter
from compute.models import Mark
from compute.store.cell_tables import require_table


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
    """Where one side is behind nothing is written, since that would hide it."""
    for each in comparisons:
        if each.behind:
            continue
        try:
            ours, theirs = _row(CONTROL, each.cell), _row(each.cell, each.cell)
            for writer, witness in ((ours, theirs), (theirs, ours)):
                writer.update(own=F("own") + 1)
                number = writer.get().own
                witness.filter(seen__lt=number).update(seen=number)
        except DatabaseUnavailable as error:
            if error.alias != each.cell:
                raise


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
    require_table(cell, Mark)
    uuid = cells.find(cell).uuid
    return Mark.objects.using(cell).filter(pk=uuid).first() or Mark(uuid)


def _row(database: str, cell: str) -> QuerySet[Mark]:
    uuid, rows = cells.find(cell).uuid, Mark.objects.using(database)
    rows.bulk_create([Mark(uuid)], ignore_conflicts=True)
    return rows.filter(pk=uuid)
