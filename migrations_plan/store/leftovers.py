"""Find the retired columns and tables that are still there, and drop them."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connections

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet.release import RELEASE
from migrations_plan import retirements
from migrations_plan.states import Database


@dataclass(frozen=True)
class Leftover:
    retirement: retirements.Retirement
    database: Database
    columns: tuple[str, ...]
    """Those of the retired columns that have not been dropped."""


def due(databases: Sequence[Database]) -> list[Leftover]:
    found = []
    for retirement in retirements.declared():
        for database in databases:
            at_home = retirement.in_cells == (database.alias != CONTROL)
            if retirement.due <= RELEASE and at_home and not database.trouble:
                present = _columns(database.alias, retirement.table)
                columns = tuple(column for column in retirement.columns if column in present)
                if columns or (present and not retirement.columns):
                    found.append(Leftover(retirement, database, columns))
    return found


def not_yet_due() -> list[str]:
    waiting = (each for each in retirements.declared() if each.due > RELEASE)
    return [f"{each}: retired in release {each.release}, dropped from release {each.due}" for each in waiting]


def _columns(alias: str, table: str) -> set[str]:
    connection = connections[alias]
    if table not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        return {column.name for column in connection.introspection.get_table_description(cursor, table)}


def drop(leftover: Leftover) -> None:
    connection = connections[leftover.database.alias]
    quote, table = connection.ops.quote_name, leftover.retirement.table
    with transaction(connection.alias), connection.cursor() as cursor:
        if not leftover.columns:
            cursor.execute(f"DROP TABLE {quote(table)}")
            return
        if connection.vendor == "sqlite":  # It refuses to drop a column that an index names.
            for name, index in connection.introspection.get_constraints(cursor, table).items():
                if index["index"] and set(index["columns"]).intersection(leftover.columns):
                    cursor.execute(f"DROP INDEX {quote(name)}")
        for column in leftover.columns:
            cursor.execute(f"ALTER TABLE {quote(table)} DROP COLUMN {quote(column)}")
