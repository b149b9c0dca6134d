"""Which retired columns and tables are still there."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connections

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet.release import RELEASE
from migrations_plan import retirements
from migrations_plan.queries.survey import Database
from migrations_plan.retirements import Retirement


@dataclass(frozen=True)
class Leftover:
    retirement: Retirement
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
