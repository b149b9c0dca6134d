"""The three steps of an upgrade, in order: expand, finalise and contract."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from django.apps import apps

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, locked, schema
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet.membership import ADMISSION_LOCK
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.actions import backfills
from migrations_plan.states import UpgradeProgress
from migrations_plan.store import catch_up, cloud_state, leftovers


@dataclass(frozen=True)
class Expanded:
    database: str
    applied: list[str] = field(default_factory=list)
    trouble: str | None = None


def expand(caller: Caller, *, offline: bool = False) -> Iterator[Expanded]:
    """Add the new release's tables and columns to every database, beside the running old release.

    Yields each database as it is done. A cell that fails is reported, and the others go on.
    With `offline`, a stopped cloud may be at any earlier release, or part of the way through an upgrade.
    """
    caller.require(policies.ADVANCE)
    cloud = cloud_state.progress()
    catching_up = offline and cloud is not None and gates.is_behind(cloud)
    if cloud:
        blockers = gates.running(cloud_state.processes()) if catching_up else gates.expanding(cloud)
        if blockers:
            raise gates.Blocked(f"expand to release {RELEASE}", blockers)
    yield Expanded("control", schema.migrate(CONTROL) if cloud else schema.create(CONTROL))
    for name in cells.refresh():
        yield _expand_cell(name)
    if cloud and catching_up:
        catch_up.end_earlier_upgrades(cloud)
    # Last, so that no new process starts while healthy cells would still look down to it.
    with locked(CONTROL, ADMISSION_LOCK):
        cloud_state.record("expanded", RELEASE)
    cells.refresh()


def finalize(caller: Caller) -> list[str]:
    """Keep the release before from starting again. Returns the data migrations set going on the workers."""
    caller.require(policies.ADVANCE)
    step = f"finalise release {RELEASE}"
    cloud = _require_tables(step)
    databases = cloud_state.databases(cloud)
    with locked(CONTROL, ADMISSION_LOCK):  # No old process can slip in between the check and the change.
        if blockers := gates.finalizing(cloud, cloud_state.processes(), databases):
            raise gates.Blocked(step, blockers)
        cloud_state.record("finalized", RELEASE)
    remaining = cloud_state.remaining(databases)
    unfinished = [name for name, counts in remaining.items() if set(counts.values()) - {0}]
    for name in unfinished:
        backfills.start(caller, name)
    cloud_state.record_if_converted()
    return unfinished


def contract(caller: Caller) -> list[leftovers.Leftover]:
    """Drop, for good, what an earlier release retired, and return it. Interrupted, it can be run again."""
    caller.require(policies.ADVANCE)
    cloud = _require_tables("contract")
    databases = cloud_state.databases(cloud)
    due = leftovers.due(databases)
    remaining = cloud_state.remaining(databases) if due else {}
    blockers = gates.contracting(cloud, cloud_state.processes(), databases, remaining, due=bool(due))
    blockers += sorted({f"This release still maps {each.retirement}." for each in due if _mapped(each)})
    if blockers:
        raise gates.Blocked("contract", blockers)
    for leftover in due:
        schema.with_lock_retries(leftover.database.alias, partial(leftovers.drop, leftover))
    return due


def _expand_cell(name: str) -> Expanded:
    try:
        applied = schema.migrate(name)
    except DatabaseUnavailable as outage:
        return Expanded(name, trouble=f"Its database {outage.reason}.")
    except Conflict as refusal:
        return Expanded(name, trouble=refusal.message)
    cloud_state.record_expanded_cell(name)
    return Expanded(name, applied)


def _mapped(leftover: leftovers.Leftover) -> bool:
    for model in apps.get_models():
        if model._meta.db_table == leftover.retirement.table:
            columns = {field.column for field in model._meta.concrete_fields}
            return not leftover.columns or bool(columns.intersection(leftover.columns))
    return False


def _require_tables(step: str) -> UpgradeProgress:
    if (cloud := cloud_state.progress()) is None:
        raise gates.Blocked(step, ["The control database has no tables. Run `upgrade expand`."])
    return cloud
