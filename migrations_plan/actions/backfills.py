"""Convert old-shaped rows: here and now, or throttled on the workers."""

from collections.abc import Callable
from dataclasses import dataclass

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import NotFound
from cloudsite.core.fleet import data_migrations
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.states import Remaining
from migrations_plan.store import backfills, cloud_state
from migrations_plan.store.backfills import BACKFILL, Tally


@dataclass(frozen=True)
class Run:
    tallies: dict[str, Tally]
    remaining: Remaining

    @property
    def complete(self) -> bool:
        return not gates.unconverted(self.remaining)

    def worth_repeating(self, most: int | None) -> bool:
        """Whether it got somewhere, and stopped for its limit or only because new rows had appeared."""
        done = sum(tally.done for tally in self.tallies.values())
        hindered = any(tally.errors or tally.down for tally in self.tallies.values())
        return done > 0 and (done == most or not hindered)


def count(caller: Caller) -> Remaining:
    caller.require(policies.MIGRATE_DATA)
    cloud = cloud_state.progress()
    if cloud is None or cloud.expanded < RELEASE:
        raise gates.Blocked("migrate data", ["The control database is not expanded. Run `upgrade expand`."])
    return cloud_state.remaining(cloud_state.databases(cloud))


def run(caller: Caller, most: int | None, progress: Callable[[str, int], None]) -> Run:
    """Run every data migration once, converting at `most` that many rows in all."""
    caller.require(policies.MIGRATE_DATA)
    tallies: dict[str, Tally] = {}

    def allowance() -> int:
        done = sum(tally.done for tally in tallies.values())
        return backfills.CHUNK.value if most is None else min(backfills.CHUNK.value, most - done)

    for name, migration in data_migrations.declared().items():
        tallies[name] = Tally()
        for tally in backfills.convert_chunks(migration, migration.databases(), allowance):
            tallies[name].add(tally)
            progress(name, tally.found)
    cloud_state.record_if_converted()
    return Run(tallies, count(caller))


def start(caller: Caller, name: str) -> None:
    """Have the workers convert it in the background. Starting it twice does no harm."""
    caller.require(policies.MIGRATE_DATA)
    operations.start(BACKFILL, _named(name).name, database=CONTROL, key=f"{BACKFILL} {name}")


def pause(caller: Caller, name: str) -> None:
    """What is converted stays so, and a later start takes up the rest."""
    caller.require(policies.MIGRATE_DATA)
    operations.revoke(CONTROL, kind=BACKFILL, subject=_named(name).name)


def _named(name: str) -> data_migrations.DataMigration:
    known = data_migrations.declared()
    if name not in known:
        raise NotFound(f"There is no data migration named {name}. There are: {', '.join(known)}.")
    return known[name]
