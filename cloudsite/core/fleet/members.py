"""Who is in the fleet, and what all of them can do."""

import time
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from cloudsite.core.db.router import CONTROL, open_transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet.models import CloudRelease, Process
from cloudsite.core.options import Option

HEARTBEAT = Option("heartbeat_seconds", 3.0, "Seconds between a process's heartbeats.")
DOWN_AFTER = Option("process_down_seconds", 30.0, "Seconds without a heartbeat before a process is down.")


@dataclass(frozen=True)
class Fleet:
    """The live processes at one moment."""

    processes: tuple[Process, ...] = ()
    finalized: int = 0
    """No older release can run again."""
    converted: int = 0
    """The newest release whose data migrations are certified: no old-shaped row is left or can appear."""
    seen_at: float = 0.0

    def workers(self, database: str) -> list[Process]:
        return [process for process in self.processes if process.serves(database)]

    def knows(self, kind: str) -> bool:
        return all(kind in process.kinds for process in self.processes)

    def api_maximum(self, service: str, ours: tuple[int, int]) -> tuple[int, int]:
        theirs = (process.api_maxima.get(service, ours) for process in self.processes)
        major, minor = min([ours, *map(tuple, theirs)])
        return major, minor


_fleet = Fleet()


def live() -> QuerySet[Process]:
    return Process.objects.filter(heartbeat_at__gt=Now() - timedelta(seconds=DOWN_AFTER.value))


def forget_if_dead(process: Process) -> bool:
    return bool(Process.objects.filter(pk=process.pk).exclude(pk__in=live()).delete()[0])


def last_seen() -> Fleet:
    """The fleet as of this process's last heartbeat. Never queries."""
    return _fleet


def current() -> Fleet:
    """The same, but read again if it is old, as in a command, which has no heartbeat."""
    if time.monotonic() - _fleet.seen_at > 2 * HEARTBEAT.value and open_transaction() in (None, CONTROL):
        return refresh()
    return _fleet


def refresh() -> Fleet:
    global _fleet
    finalized, converted = CloudRelease.objects.values_list("finalized", "converted").first() or (0, 0)
    _fleet = Fleet(tuple(live().order_by("name")), finalized, converted, time.monotonic())
    return _fleet


def require_final(release: int, feature: str) -> None:
    """For a feature of `release` that leaves behind what the release before would mishandle.

    A fleet that knows a kind of work can still be taken back, with the rows that the work has left.
    Call this outside a cell's transaction.
    """
    if current().finalized < release:
        raise Conflict(f"{feature} is not available until the cloud's upgrade is finalised. Try again later.")
