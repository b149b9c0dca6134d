"""The copy of the list of cells that every cell keeps, for a control database that is restored from a backup.

Such a database has not heard of a cell that was added or moved since, and would use one that was given up.
"""

from uuid import UUID

from django.db.models import F

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.db.models import Cell
from cloudsite.core.db.scatter import scatter
from compute.models import CellRecord
from compute.store.cell_tables import require_table


def note(name: str, *, removed: bool = False) -> None:
    """Record a change to the cell, which must still have its row."""
    _record_new_cells()
    cell = Cell.objects.get(name=name)
    record = CellRecord.objects.using(CONTROL).filter(pk=cell.uuid)
    record.update(sealed_url=cell.sealed_url, removed=removed, version=F("version") + 1)


def spread(only: str | None = None) -> None:
    """Copy the records to each cell that answers, or to one. The others' workers fetch them later."""
    _record_new_cells()
    records = list(CellRecord.objects.using(CONTROL).values())

    def copy_to(cell: str) -> None:
        theirs = {each.uuid: each.version for each in _kept_by(cell)}
        for record in records:
            if record["version"] > theirs.get(record["uuid"], -1):
                store(CellRecord(**record), cell)

    scatter([only] if only else cells.refresh(), copy_to)


def store(record: CellRecord, database: str) -> None:
    """Unless that database has a later version."""
    rows = CellRecord.objects.using(database)
    rows.bulk_create([record], ignore_conflicts=True)
    older = rows.filter(pk=record.pk, version__lt=record.version)
    older.update(sealed_url=record.sealed_url, removed=record.removed, version=record.version)


def unheard_of() -> list[CellRecord]:
    """The changes that some cell knows of and the control database lacks. Removals come first."""
    _record_new_cells()
    copies = scatter(cells.refresh(), _kept_by, unexpanded_too=True).answers
    newest: dict[UUID, CellRecord] = {}
    for record in sorted((each for rows in copies.values() for each in rows), key=lambda each: each.version):
        newest[record.uuid] = record
    known = dict(CellRecord.objects.using(CONTROL).values_list("uuid", "version"))
    news = [each for each in newest.values() if each.version > known.get(each.uuid, -1)]
    return sorted(news, key=lambda each: (not each.removed, each.name))


def _kept_by(cell: str) -> list[CellRecord]:
    require_table(cell, CellRecord)
    return list(CellRecord.objects.using(cell))


def _record_new_cells() -> None:
    rows = CellRecord.objects.using(CONTROL)
    new = Cell.objects.exclude(uuid__in=rows.values("uuid"))
    rows.bulk_create(
        [CellRecord(each.uuid, each.name, each.sealed_url, added_at=each.created_at) for each in new],
        ignore_conflicts=True,
    )
