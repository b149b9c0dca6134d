"""The facts that every step of an upgrade is judged by. They can be read before the schema is expanded."""

from dataclasses import dataclass, field

from django.db import connections

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, schema
from cloudsite.core.db.scatter import scatter
from cloudsite.core.fleet import data_migrations, members
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.fleet.release import RELEASE
from migrations_plan import sweep


@dataclass(frozen=True)
class Reached:
    """The newest release for which the cloud has taken each step."""

    expanded: int
    finalized: int
    converted: int


@dataclass(frozen=True)
class Member:
    name: str
    role: str
    release: int


@dataclass(frozen=True)
class Database:
    name: str
    """As operators know it: "control", or a cell's name."""
    schema: int
    missing_migrations: list[str] = field(default_factory=list)
    trouble: str | None = None
    """Why it does not answer."""

    @property
    def alias(self) -> str:
        return CONTROL if self.name == "control" else self.name

    @property
    def expanded(self) -> bool:
        return self.schema >= RELEASE and not self.missing_migrations


def reached() -> Reached | None:
    """None for a control database with no tables."""
    if CloudRelease._meta.db_table not in connections[CONTROL].introspection.table_names():
        return None
    row = CloudRelease.objects.values_list("expanded", "finalized", "converted").first()
    return Reached(*row) if row else None


def processes() -> list[Member]:
    return [Member(*row) for row in members.live().order_by("name").values_list("name", "role", "release")]


def databases(cloud: Reached) -> list[Database]:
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


def remaining(where: list[Database]) -> dict[str, dict[str, int | None]]:
    """Rows to convert, by data migration and database. None is unknown."""
    counts: dict[str, dict[str, int | None]] = {}
    for name, migration in data_migrations.declared().items():
        homes = [database for database in where if database.alias in migration.databases()]
        counts[name] = {database.name: _count(migration, database) for database in homes}
    return counts


def _count(migration: data_migrations.DataMigration, database: Database) -> int | None:
    if database.trouble or not database.expanded:
        return None
    try:
        return sweep.count_pending(migration, database.alias)
    except DatabaseUnavailable:
        return None
    except Exception:
        sweep.log.exception("%s could not count its rows in %s", migration.name, database.name)
        return None
