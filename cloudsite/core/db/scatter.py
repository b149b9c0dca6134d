"""Ask many cells the same question at once. Every read across cells goes through here.

Each cell has threads of its own, so a hung cell can use up only its own.
"""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from cloudsite.core import context
from cloudsite.core.db import breaker, cells
from cloudsite.core.db.deadlines import CELL_TIMEOUT, deadline
from cloudsite.core.db.errors import DatabaseUnavailable
from cloudsite.core.db.transactions import outside_transaction, using_cell
from cloudsite.core.options import Option
from cloudsite.core.threads import Pool

T = TypeVar("T")

THREADS_PER_CELL = 4
SKIP_DOWN_CELLS = Option(
    "skip_down_cells", True, "Whether a list leaves out a down cell. If false, such a list fails with a 500."
)

_GLANCE_SECONDS = 0.05
_pools: dict[str, Pool] = {}
os.register_at_fork(after_in_child=_pools.clear)


@dataclass
class Gathered(Generic[T]):
    """Each cell asked is in exactly one of the two, so a failure cannot be read as "empty"."""

    answers: dict[str, T] = field(default_factory=dict)
    failures: dict[str, DatabaseUnavailable] = field(default_factory=dict)
    """`.timed_out` tells a hung cell from one that refused."""

    def complete(self) -> dict[str, T]:
        """The answers, for a caller that needs them all."""
        for failure in self.failures.values():
            raise failure
        return self.answers

    def available(self, *, stand_ins: bool = False) -> dict[str, T]:
        """The answers there are, with the reply marked as incomplete if any is missing.

        `stand_ins` says that the caller lists something for each missing row, so nothing is skipped.
        """
        if self.failures:
            if not stand_ins and not SKIP_DOWN_CELLS.value:
                return self.complete()
            context.current().missing_cells.update(self.failures)
        return self.answers


def scatter(names: Iterable[str], ask: Callable[[str], T], *, unexpanded_too: bool = False) -> Gathered[T]:
    """Call `ask(cell)` with each cell selected, under one deadline. It must return rows, not a queryset.

    Any error from `ask` other than its cell's being unavailable is raised here. A cell that lacks this
    release's schema counts as down, unless the question suits the `unexpanded_too`; no cell is then selected.
    """
    outside_transaction("A read across cells")
    gathered: Gathered[T] = Gathered()
    request = context.current()
    ends_at = time.monotonic() + CELL_TIMEOUT.value

    def ask_in(cell: str) -> T:
        selected = nullcontext() if unexpanded_too else using_cell(cell)
        with context.serving(request), cells.as_last_read(), selected, deadline(ends_at - time.monotonic()):
            return ask(cell)

    def collect(cell: str, answer: Callable[[], T]) -> None:
        try:
            gathered.answers[cell] = answer()
        except TimeoutError:
            gathered.failures[cell] = DatabaseUnavailable(cell, timed_out=True)
        except DatabaseUnavailable as failure:
            if failure.alias != cell:
                raise
            gathered.failures[cell] = failure

    wanted = list(dict.fromkeys(names))
    for cell in wanted:
        cells.find(cell)
    live = [cell for cell in wanted if breaker.down_since(cell) is None]
    futures = {cell: _pool(cell).submit(ask_in, cell) for cell in live} if len(live) > 1 else {}
    _await_answers_or_verdicts(futures, ends_at)
    for cell in wanted:
        if future := futures.get(cell):
            collect(cell, partial(future.result, 0))
            future.cancel()
        else:
            collect(cell, partial(ask_in, cell))
    return gathered


def _await_answers_or_verdicts(futures: Mapping[str, Future[T]], ends_at: float) -> None:
    """Probe a late cell at half time, and stop waiting for one that any probe has found down.

    Each waiting caller holds one of the server's threads, and other requests are queued behind it.
    """
    probe_at = ends_at - CELL_TIMEOUT.value / 2
    late = dict(futures)
    while late and (left := ends_at - time.monotonic()) > 0:
        wait(late.values(), min(left, _GLANCE_SECONDS))
        late = {
            cell: future for cell, future in late.items() if not (future.done() or breaker.down_since(cell))
        }
        if time.monotonic() >= probe_at:
            probe_at = ends_at
            for cell in late:
                breaker.suspect(cell)


def _pool(cell: str) -> Pool:
    return _pools.get(cell) or _pools.setdefault(cell, Pool(f"ask-{cell}", THREADS_PER_CELL))
