"""End the upgrades that a stopped cloud has skipped or left unfinished, so that this release can run on it.

Schemas only grow, so every earlier release's can be applied at once. What remains is the data in forms that
this release no longer reads, which is converted here and now. Every other old form is left to the backfills.
"""

from collections.abc import Sequence
from dataclasses import replace

from cloudsite.core.db import CONTROL, cells, locked
from cloudsite.core.fleet import data_migrations
from cloudsite.core.fleet.membership import ADMISSION_LOCK
from cloudsite.core.fleet.release import RELEASE
from migrations_plan import gates, retirements
from migrations_plan.states import UpgradeProgress
from migrations_plan.store import backfills, cloud_state


def end_earlier_upgrades(cloud: UpgradeProgress) -> None:
    """Call it with the schemas in place and before the cloud counts as expanded. It can be run again."""
    step, previous = f"expand to release {RELEASE}", RELEASE - 1
    with locked(
        CONTROL, ADMISSION_LOCK
    ):  # Finalising first keeps out the releases that write only the old forms.
        if blockers := gates.running(cloud_state.processes()):
            raise gates.Blocked(step, blockers)
        cloud_state.record("finalized", previous)
    cells.refresh()
    needed = _needed(cloud)
    errors = [error for each in needed for error in _convert(each, each.databases())]
    remaining = cloud_state.remaining(cloud_state.databases(replace(cloud, expanded=RELEASE)))
    if blockers := gates.unconverted({each.name: remaining[each.name] for each in needed}):
        raise gates.Blocked(step, blockers + errors)
    cloud_state.record("converted", previous)


def convert_cell(name: str) -> list[str]:
    """For a cell from a backup, whose old rows the backfills have passed already. Returns any errors."""
    in_cells = [each for each in data_migrations.declared().values() if each.in_cells]
    return [error for each in in_cells for error in _convert(each, [name])]


def _needed(cloud: UpgradeProgress) -> list[data_migrations.DataMigration]:
    """Those that convert what has left the models since the cloud's data was last wholly converted."""
    names = {
        each.data_migration for each in retirements.declared() if cloud.converted < each.release < RELEASE
    }
    return [each for name, each in data_migrations.declared().items() if name in names or None in names]


def _convert(migration: data_migrations.DataMigration, databases: Sequence[str]) -> list[str]:
    """Returns the first few errors."""
    total = backfills.Tally()
    for chunk in backfills.convert_chunks(migration, databases):
        total.add(chunk)
    return [f"{migration.name}: {error}" for error in total.errors]
