"""Refuse a migration that would break, or block, the release before it. A test runs this in CI."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import sqlparse
from django.db import connections
from django.db.migrations import Migration, RunPython, SeparateDatabaseAndState
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState

from cloudsite.core.db import schema
from migrations_plan import retirements
from migrations_plan.guard import statements
from migrations_plan.manifests import Manifest

NOT_REPEATABLE = (
    "is not atomic, so an interruption could leave half of it. Keep `atomic = False` for a migration "
    "that holds only `AddIndexOnline` or `AddUniqueIndexOnline`."
)


@dataclass(frozen=True)
class Objection:
    migration: str
    advice: str
    sql: str = ""

    def __str__(self) -> str:
        return f"{self.migration} {self.advice}" + (f"\n    {self.sql}" if self.sql else "")


def review_since(previous: Manifest, aliases: Sequence[str]) -> list[Objection]:
    """Judge every migration that `previous` lacks. Give a control and a cell alias of each vendor."""
    graph = MigrationLoader(None).graph
    objections = []
    for key in sorted(graph.nodes):
        migration = graph.nodes[key]
        if migration is not None and str(migration) not in previous.migrations:
            objections += review(migration, graph.make_state(key, at_end=False), previous, aliases)
    gone = set(previous.migrations) - schema.every_migration()
    return objections + [Objection(name, "was released and must stay. Add a new one.") for name in gone]


def review(
    migration: Migration, before: ProjectState, previous: Manifest, aliases: Sequence[str]
) -> list[Objection]:
    found = []
    if any(isinstance(operation, RunPython) for operation in _flattened(migration.operations)):
        found.append((statements.DATA, ""))
    for alias in aliases:
        emitted = _sql(migration, before, alias)
        if connections[alias].vendor == "postgresql":
            found += statements.objections(emitted, previous.columns)
            if not migration.atomic and not all("CONCURRENTLY" in statement for statement in emitted):
                found.append((NOT_REPEATABLE, ""))
        else:
            found += statements.rebuilds(emitted, _with_unmapped_columns(migration, before))
    return [Objection(str(migration), advice, sql) for advice, sql in dict.fromkeys(found)]


def _sql(migration: Migration, before: ProjectState, alias: str) -> list[str]:
    with connections[alias].schema_editor(collect_sql=True, atomic=False) as editor:
        migration.apply(before.clone(), editor, collect_sql=True)
    text = sqlparse.format("\n".join(editor.collected_sql), strip_comments=True)
    return [" ".join(statement.split()).rstrip(";") for statement in sqlparse.split(text)]


def _flattened(operations: Iterable[Operation]) -> Iterator[Operation]:
    for operation in operations:
        if isinstance(operation, SeparateDatabaseAndState):
            yield from _flattened(operation.database_operations)
        else:
            yield operation


def _with_unmapped_columns(migration: Migration, before: ProjectState) -> set[str]:
    """Tables that hold a retired column which their model no longer has."""
    models = migration.mutate_state(before).apps.get_models()
    mapped = {model._meta.db_table: {f.column for f in model._meta.concrete_fields} for model in models}
    return {
        each.table for each in retirements.declared() if set(each.columns) - mapped.get(each.table, set())
    }
