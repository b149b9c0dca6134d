"""Drop what an earlier release retired. This is the one step that cannot be taken back."""

from functools import partial

from django.apps import apps

from cloudsite.core.db import schema
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.errors import Blocked
from migrations_plan.store import cloud_state, leftovers
from migrations_plan.store.leftovers import Leftover


def contract(caller: Caller) -> list[Leftover]:
    """Returns what was dropped. Interrupted, it can be run again."""
    caller.require(policies.ADVANCE)
    cloud = cloud_state.progress()
    if cloud is None:
        raise Blocked("contract", ["The control database has no tables. Run `upgrade expand`."])
    databases = cloud_state.databases(cloud)
    due = leftovers.due(databases)
    remaining = cloud_state.remaining(databases) if due else {}
    blockers = gates.contracting(cloud, cloud_state.processes(), databases, remaining, due=bool(due))
    blockers += sorted({f"This release still maps {each.retirement}." for each in due if _mapped(each)})
    if blockers:
        raise Blocked("contract", blockers)
    for leftover in due:
        schema.with_lock_retries(leftover.database.alias, partial(leftovers.drop, leftover))
    return due


def _mapped(leftover: Leftover) -> bool:
    for model in apps.get_models():
        if model._meta.db_table == leftover.retirement.table:
            columns = {field.column for field in model._meta.concrete_fields}
            return not leftover.columns or bool(columns.intersection(leftover.columns))
    return False
