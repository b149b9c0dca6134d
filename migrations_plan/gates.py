"""The checks that guard each step of an upgrade. Each returns what blocks it."""

from collections.abc import Sequence

from cloudsite.core.errors import Conflict
from cloudsite.core.fleet.release import RELEASE
from migrations_plan.states import Database, LiveProcess, Remaining, UpgradeProgress

_OR_OFFLINE = "or stop every process and run `upgrade expand --offline`."


class Blocked(Conflict):
    """A step of an upgrade is not safe yet. Every reason is given at once."""

    def __init__(self, step: str, blockers: Sequence[str]) -> None:
        super().__init__("\n".join([f"Cannot {step}:", *(f"  - {blocker}" for blocker in blockers)]))
        self.blockers = list(blockers)


def expanding(cloud: UpgradeProgress) -> list[str]:
    """A down cell does not block this: it is reported, and expanded later."""
    previous = RELEASE - 1
    if cloud.expanded > RELEASE:
        return [f"This is release {RELEASE}, and the schema is release {cloud.expanded}'s. Use that one."]
    if cloud.expanded == RELEASE:
        return []
    if cloud.expanded < previous:
        return [
            f"The cloud is at release {cloud.expanded}. Upgrade to each release in turn, skipping none, "
            f"{_OR_OFFLINE}"
        ]
    blockers = []
    if cloud.finalized < previous:
        blockers.append(
            f"The upgrade to release {previous} is not final. Run its `upgrade finalize`, {_OR_OFFLINE}"
        )
    if cloud.converted < previous:
        blockers.append(
            f"Release {previous}'s data is not migrated. Run its `online_data_migrations`, {_OR_OFFLINE}"
        )
    return blockers


def is_behind(cloud: UpgradeProgress) -> bool:
    """Whether it has yet to end the upgrade to the previous release, and so can be expanded only offline."""
    return cloud.expanded < RELEASE and bool(expanding(cloud))


def running(processes: Sequence[LiveProcess]) -> list[str]:
    return [f"{process.name} is running, on release {process.release}. Stop it." for process in processes]


def finalizing(
    cloud: UpgradeProgress, processes: Sequence[LiveProcess], databases: Sequence[Database]
) -> list[str]:
    return [*(expanding(cloud) if cloud.expanded > RELEASE else []), *_unready(databases), *older(processes)]


def contracting(
    cloud: UpgradeProgress,
    processes: Sequence[LiveProcess],
    databases: Sequence[Database],
    remaining: Remaining,
    *,
    due: bool,
) -> list[str]:
    """While any cell is unknown nobody can say that nothing is due in it, so that blocks regardless."""
    if not due:
        return _unready(databases)
    blockers = finalizing(cloud, processes, databases)
    if cloud.finalized < RELEASE:
        blockers.append(f"Release {cloud.finalized} could still come back. Run `upgrade finalize`.")
    return blockers + unconverted(remaining)


def older(processes: Sequence[LiveProcess]) -> list[str]:
    return [f"{each.name} still runs release {each.release}." for each in processes if each.release < RELEASE]


def unreachable(databases: Sequence[Database]) -> list[str]:
    return [f"Cell {each.name} is down: its database {each.trouble}." for each in databases if each.trouble]


def unconverted(remaining: Remaining) -> list[str]:
    return [
        f"{name} has {'uncounted' if count is None else count} rows left in {database}."
        for name, counts in remaining.items()
        for database, count in counts.items()
        if count != 0
    ]


def _unready(databases: Sequence[Database]) -> list[str]:
    behind = [each.name for each in databases if not each.expanded and not each.trouble]
    return unreachable(databases) + [f"{name} is not expanded. Run `upgrade expand`." for name in behind]
