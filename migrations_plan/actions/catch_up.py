"""End the upgrades that a stopped cloud has skipped or left unfinished, so that this release can run on it.

Schemas only grow, so every earlier release's can be applied at once. What remains is the data in forms that
this release no longer reads, which is converted here and now. Every other old form is left to the backfills.
"""

from collections.abc import Sequence
from dataclasses import replace

from cloudsite.core.db import CONTROL, cells, lock, transaction
from cloudsite.core.fleet import data_migrations
from cloudsite.core.fleet.data_migrations import DataMigration
from cloudsite.core.fleet.membership import ADMISSION_LOCK
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.fleet.release import RELEASE
from migrations_plan import gates, retirements, sweep
from migrations_plan.errors import Blocked
from migrations_plan.queries import survey
from migrations_plan.queries.survey import Reached
from migrations_plan.sweep import Tally


def end_earlier_upgrades(cloud: Reached) -> None:
    """Call it with the schemas in place and before the cloud counts as expanded. It can be run again."""
    step, previous = f"expand to release {RELEASE}", RELEASE - 1
    with transaction(CONTROL):
        lock(ADMISSION_LOCK)  # Finalising first keeps out the releases that write only the old forms.
        if blockers := gates.running(survey.processes()):
            raise Blocked(step, blockers)
        CloudRelease.objects.filter(finalized__lt=previous).update(finalized=previous)
    cells.refresh()
    needed = _needed(cloud)
    errors = [f"{each.name}: {error}" for each in needed for error in _convert(each, each.databases()).errors]
    remaining = survey.remaining(survey.databases(replace(cloud, expanded=RELEASE)))
    if blockers := gates.unconverted({each.name: remaining[each.name] for each in needed}):
        raise Blocked(step, blockers + errors)
    CloudRelease.objects.filter(converted__lt=previous).update(converted=previous)


def convert_cell(name: str) -> list[str]:
    """For a cell from a backup, whose old rows the backfills have passed already. Returns any errors."""
    in_cells = [each for each in data_migrations.declared().values() if each.in_cells]
    return [f"{each.name}: {error}" for each in in_cells for error in _convert(each, [name]).errors]


def _needed(cloud: Reached) -> list[DataMigration]:
    """Those that convert what has left the models since the cloud's data was last certified."""
    names = {
        each.data_migration for each in retirements.declared() if cloud.converted < each.release < RELEASE
    }
    return [each for name, each in data_migrations.declared().items() if name in names or None in names]


def _convert(migration: DataMigration, databases: Sequence[str]) -> Tally:
    total = Tally()
    for database in databases:
        after = None
        while True:
            tally, after = sweep.convert_chunk(migration, database, after, sweep.CHUNK.value)
            total.add(tally)
            if after is None:
                break
    return total
