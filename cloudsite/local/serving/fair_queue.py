"""Which request gets the next free thread. A tenant is a project, or failing that a user or an address.

The tenant with the fewest running goes first, and none gets all of the threads. That alone is not enough,
since a process's threads share one interpreter: a single long list slows every request beside it. So a
tenant that has used more than its share of the time is also paced, but only while a project that has
not is being served. Alone, or among its like, it runs at full speed.
"""

import math
import mmap
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from cloudsite.core.buckets import Buckets
from cloudsite.core.options import Option

THREAD_SHARE = Option(
    "project_thread_share", 0.75, "The share of an API process's threads that one project may hold."
)
TIME_SHARE = Option(
    "project_time_share",
    0.3,
    "The share of an API node's time that a busy project gets while quiet ones are served. "
    "1: it is never paced.",
)
FREE_SECONDS = 0.025
"""A request of less processor time costs nothing if its tenant has no other. So a plain client is quiet."""

# Levels of a tenant's bucket. A second of it is a second of the tenant's share.
_QUIET, _BUSY, _FULL = 2.5, 5.0, 9.0
_QUIET_LATELY = 2.0
_LONE_PAUSE = 0.25
"""The longest that a tenant's only request is paced, so that a burst does not delay what follows it."""
_MOST_WAITING = 5
"""A turn costs at most this many times its processor time, since a hung cell is not the tenant's doing."""
_BETWEEN_STARTS = 0.02
"""A request is paid for when it ends. Without this, all of a paced tenant's would start together."""

_used = Buckets()
_last_quiet = memoryview(mmap.mmap(-1, 16)).cast("d")
"""Shared by the forks: when a quiet project was last served, and the hash of its name."""

Start = Callable[[], object]


class Spent(NamedTuple):
    """The seconds of a turn."""

    processor: float
    """Of its own thread. That leaves out the databases' work, and the threads that ask the cells."""
    elapsed: float


class FairQueue:
    """Only one thread may use it."""

    def __init__(self, threads: int, processes: int) -> None:
        self._threads = threads
        self._threads_each = max(int(threads * THREAD_SHARE.value), 1)
        self._cores_each = max(TIME_SHARE.value, 0.001) * processes if TIME_SHARE.value < 1 else math.inf
        self._waiting: dict[str, deque[Start]] = {}
        self._running: Counter[str] = Counter()
        self._came_at: dict[str, float] = {}
        self._crowded: set[str] = set()
        """Tenants that have had two requests here at once, since they last had none."""

    def add(self, tenant: str, start: Start) -> None:
        if tenant in self._running or tenant in self._waiting:
            self._crowded.add(tenant)
        else:
            self._came_at[tenant] = time.monotonic()
        self._waiting.setdefault(tenant, deque()).append(start)

    def remove(self, tenant: str, start: Start) -> None:
        self._waiting[tenant].remove(start)
        if not self._waiting[tenant]:
            del self._waiting[tenant]
        self._forget_if_gone(tenant)

    def start_due(self) -> float:
        """Start all that may start. Returns the seconds until a paced request is due."""
        while self._waiting and self._running.total() < self._threads:
            pauses = {
                tenant: self._pause(tenant)
                for tenant in self._waiting
                if self._running[tenant] < self._threads_each
            }
            due = [tenant for tenant, pause in pauses.items() if pause <= 0]
            if not due:
                return min(pauses.values(), default=math.inf)
            tenant = min(due, key=self._running.__getitem__)
            queue = self._waiting.pop(tenant)
            start = queue.popleft()
            if queue:
                self._waiting[tenant] = queue  # Last among its equals now.
            self._running[tenant] += 1
            if _contested_for(tenant) > 0 and (level := _used.level(tenant)) > _QUIET:
                _used.fill_to(tenant, level + _BETWEEN_STARTS)
            start()
        return math.inf

    def finish(self, tenant: str, spent: Spent, proved: str | None) -> None:
        """End a turn. `proved` is the tenant that the request's token has shown, if any."""
        payer = proved or tenant
        level = _used.level(payer)
        owed = spent.processor - (0 if tenant in self._crowded else FREE_SECONDS)
        if owed > 0:
            its_part = min(spent.elapsed / self._running.total(), _MOST_WAITING * owed)
            level += max(owed, its_part) / self._cores_each
        _used.fill_to(payer, min(level, _FULL))
        if proved and level < _QUIET:
            _last_quiet[0], _last_quiet[1] = time.monotonic(), float(hash(proved))
        self._running[tenant] -= 1
        if not self._running[tenant]:
            del self._running[tenant]
        self._forget_if_gone(tenant)

    def _pause(self, tenant: str) -> float:
        pause = min(_used.level(tenant) - _BUSY, _contested_for(tenant))
        if tenant in self._crowded:
            return pause
        return min(pause, self._came_at[tenant] + _LONE_PAUSE - time.monotonic())

    def _forget_if_gone(self, tenant: str) -> None:
        if tenant not in self._running and tenant not in self._waiting:
            self._crowded.discard(tenant)
            del self._came_at[tenant]


def _contested_for(tenant: str) -> float:
    """The seconds for which another, quiet project still counts as being served."""
    served_at, name = _last_quiet
    return 0.0 if name == float(hash(tenant)) else served_at + _QUIET_LATELY - time.monotonic()
