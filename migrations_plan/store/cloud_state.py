"""Read how far an upgrade has got, even before the schema is expanded, and record each step."""

from typing import Literal

from django.db import connections

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, schema
from cloudsite.core.db.models import Cell
from cloudsite.core.db.scatter import scatter
from cloudsite.core.fleet import data_migrations, members
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.fleet.release import RELEASE
from migrations_plan import gates
from migrations_plan.states import Database, LiveProcess, Remaining, UpgradeProgress
from migrations_plan.store import backfills


def progress() -> UpgradeProgress | None:
    """None for a control database with no tables."""
    if CloudRelease._meta.db_table not in connections[CONTROL].introspection.table_names():
        return None
    row = CloudRelease.objects.values_list("expanded", "finalized", "converted").first()
    return UpgradeProgress(*row) if row else None


def processes() -> list[LiveProcess]:
    rows = members.live().order_by("name").values_list("name", "role", "release")
    return [LiveProcess(*row) for row in rows]


def databases(cloud: UpgradeProgress) -> list[Database]:
    known = schema.every_migration()

    def lacking(alias: str) -> list[str]:
        return sorted(known - schema.applied(alias))

    found = [Database("control", cloud.expanded, lacking(CONTROL))]
    every_cell = cells.refresh().values()
    gathered = scatter([cell.name for cell in every_cell], lacking, unexpanded_too=True)
    for cell in every_cell:
        failure = gathered.failures.get(cell.name)
        missing = gathered.answers.get(cell.name, [])
        found.append(Database(cell.name, cell.expanded_to, missing, failure.reason if failure else None))
    return found


def remaining(where: list[Database]) -> Remaining:
    counts: Remaining = {}
    for name, migration in data_migrations.declared().items():
        homes = [database for database in where if database.alias in migration.databases()]
        counts[name] = {database.name: _count(migration, database) for database in homes}
    return counts


def record(step: Literal["expanded", "finalized", "converted"], release: int) -> None:
    """Record that the cloud has taken this step for that release. It never goes back."""
    CloudRelease.objects.filter(**{f"{step}__lt": release}).update(**{step: release})


def record_expanded_cell(name: str) -> None:
    Cell.objects.filter(name=name, expanded_to__lt=RELEASE).update(expanded_to=RELEASE)


def record_if_converted() -> None:
    """Record that this release's data is wholly converted, if it is.

    Only counting done after finalising proves that: until then an old process can write the old form.
    """
    cloud = progress()
    if cloud is None or not cloud.converted < RELEASE <= cloud.finalized:
        return
    if not gates.unconverted(remaining(databases(cloud))):
        record("converted", RELEASE)


def _count(migration: data_migrations.DataMigration, database: Database) -> int | None:
    if database.trouble or not database.expanded:
        return None
    try:
        return backfills.count_pending(migration, database.alias)
    except DatabaseUnavailable:
        return None
    except Exception:
        backfills.log.exception("%s could not count its rows in %s", migration.name, database.name)
        return None
