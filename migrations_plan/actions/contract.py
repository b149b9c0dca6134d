"""Drop what an earlier release retired. This is the one step that cannot be taken back."""

from functools import partial

from django.apps import apps
from django.db import connections

from cloudsite.core.db import schema, transaction
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.errors import Blocked
from migrations_plan.queries import leftovers, survey
from migrations_plan.queries.leftovers import Leftover


def contract(caller: Caller) -> list[Leftover]:
    """Returns what was dropped. Interrupted, it can be run again."""
    caller.require(policies.ADVANCE)
    cloud = survey.reached()
    if cloud is None:
        raise Blocked("contract", ["The control database has no tables. Run `upgrade expand`."])
    databases = survey.databases(cloud)
    due = leftovers.due(databases)
    remaining = survey.remaining(databases) if due else {}
    blockers = gates.contracting(cloud, survey.processes(), databases, remaining, due=bool(due))
    blockers += sorted({f"This release still maps {each.retirement}." for each in due if _mapped(each)})
    if blockers:
        raise Blocked("contract", blockers)
    for leftover in due:
        schema.politely(leftover.database.alias, partial(_drop, leftover))
    return due


def _mapped(leftover: Leftover) -> bool:
    for model in apps.get_models():
        if model._meta.db_table == leftover.retirement.table:
            columns = {field.column for field in model._meta.concrete_fields}
            return not leftover.columns or bool(columns.intersection(leftover.columns))
    return False


def _drop(leftover: Leftover) -> None:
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
