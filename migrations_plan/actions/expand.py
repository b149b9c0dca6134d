"""Add the new release's tables and columns to every database, beside the running old release."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, lock, schema, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet.membership import ADMISSION_LOCK
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.errors import Blocked
from migrations_plan.store import catch_up, cloud_state


@dataclass(frozen=True)
class Expanded:
    database: str
    applied: list[str] = field(default_factory=list)
    trouble: str | None = None


def expand(caller: Caller, *, offline: bool = False) -> Iterator[Expanded]:
    """Yields each database as it is done. A cell that fails is reported, and the others go on.

    With `offline`, a stopped cloud may be at any earlier release, or part of the way through an upgrade.
    """
    caller.require(policies.ADVANCE)
    cloud = cloud_state.progress()
    catching_up = offline and cloud is not None and gates.is_behind(cloud)
    if cloud and (
        blockers := gates.running(cloud_state.processes()) if catching_up else gates.expanding(cloud)
    ):
        raise Blocked(f"expand to release {RELEASE}", blockers)
    yield Expanded("control", schema.migrate(CONTROL) if cloud else schema.create(CONTROL))
    for name in cells.refresh():
        yield _expand_cell(name)
    if cloud and catching_up:
        catch_up.end_earlier_upgrades(cloud)
    # Last, so that no new process starts while healthy cells would still look down to it.
    with transaction(CONTROL):
        lock(ADMISSION_LOCK)
        cloud_state.record("expanded", RELEASE)
    cells.refresh()


def _expand_cell(name: str) -> Expanded:
    try:
        applied = schema.migrate(name)
    except DatabaseUnavailable as outage:
        return Expanded(name, trouble=f"Its database {outage.reason}.")
    except Conflict as refusal:
        return Expanded(name, trouble=refusal.message)
    cloud_state.record_expanded_cell(name)
    return Expanded(name, applied)
