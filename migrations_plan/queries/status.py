"""Where an upgrade stands, what to do next, and what is in the way."""

from dataclasses import dataclass, field
from enum import StrEnum

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.states import Database, LiveProcess, Remaining, UpgradeProgress
from migrations_plan.store import cloud_state, leftovers
from migrations_plan.store.backfills import BACKFILL


class Verdict(StrEnum):
    READY = "ready"
    """Nothing is outstanding: the next release can be installed."""
    WARNING = "warning"
    """A step is outstanding, and it is safe to take."""
    BLOCKED = "blocked"


@dataclass(frozen=True)
class Backfill:
    name: str
    remaining: dict[str, int | None]
    """By database. None is unknown."""
    running: bool
    """Whether the workers are converting it in the background."""
    done: int
    """By the run in progress."""


@dataclass(frozen=True)
class NextStep:
    command: str | None
    why: str
    blockers: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Status:
    verdict: Verdict
    next: NextStep
    release: int = RELEASE
    """That of the code that answers."""
    cloud: UpgradeProgress | None = None
    processes: list[LiveProcess] = field(default_factory=list)
    databases: list[Database] = field(default_factory=list)
    data_migrations: list[Backfill] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    """What a later release will drop."""


def status(caller: Caller) -> Status:
    caller.require(policies.SHOW)
    cloud = cloud_state.progress()
    if cloud is None:
        return Status(Verdict.WARNING, NextStep("upgrade expand", "The control database has no tables."))
    processes, databases = cloud_state.processes(), cloud_state.databases(cloud)
    remaining = cloud_state.remaining(databases)
    step = _next_step(cloud, processes, databases, remaining)
    if step is None:
        verdict, step = Verdict.READY, NextStep(None, f"The cloud is wholly at release {RELEASE}.")
    else:
        verdict = Verdict.BLOCKED if step.blockers else Verdict.WARNING
    running = dict(operations.unfinished(CONTROL, kind=BACKFILL).values_list("subject", "data"))
    backfills = [
        Backfill(name, counts, name in running, running.get(name, {}).get("tally", {}).get("done", 0))
        for name, counts in remaining.items()
    ]
    return Status(verdict, step, RELEASE, cloud, processes, databases, backfills, leftovers.not_yet_due())


def _next_step(
    cloud: UpgradeProgress, processes: list[LiveProcess], databases: list[Database], remaining: Remaining
) -> NextStep | None:
    down = gates.unreachable(databases)
    if cloud.expanded > RELEASE:
        return NextStep(None, "An upgrade to a newer release is under way.", gates.expanding(cloud))
    if behind := [database.name for database in databases if not database.expanded]:
        why = f"Release {RELEASE}'s schema is missing from {', '.join(behind)}."
        return NextStep("upgrade expand", why, gates.expanding(cloud) + down)
    if older := gates.older(processes):
        why = f"Restart each process on release {RELEASE}, one at a time. {' '.join(older)}"
        return NextStep(None, why, down)
    if cloud.finalized < RELEASE:
        why = f"Every process runs release {RELEASE}. Finalising ends the way back."
        return NextStep("upgrade finalize", why, down)
    if (left := gates.unconverted(remaining)) or cloud.converted < RELEASE:
        return NextStep("online_data_migrations", " ".join(left) or "The data awaits a last check.", down)
    if due := leftovers.due(databases):
        names = ", ".join(sorted({str(leftover.retirement) for leftover in due}))
        return NextStep("upgrade contract", f"No release that can run here uses {names}.", down)
    return NextStep(None, "No upgrade can begin or end while a cell is unknown.", down) if down else None
