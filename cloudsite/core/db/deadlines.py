"""How long a call to a database may take.

A frozen server still holds its connections open, so no server-side or TCP time-out ever fires. The
caller must stop waiting by itself. Every call has a limit of its own, and `deadline` can bound many.
"""

import math
import time
from contextlib import AbstractContextManager
from contextvars import ContextVar

from cloudsite.core.context import setting
from cloudsite.core.options import Option

CELL_TIMEOUT = Option("cell_timeout", 2.0, "Seconds that a call to a cell's database may take.")
CONTROL_TIMEOUT = Option("control_timeout", 30.0, "Seconds that a call to the control database may take.")

_ends_at: ContextVar[float] = ContextVar("deadline", default=math.inf)
_patience: ContextVar[float | None] = ContextVar("patience", default=None)


def deadline(seconds: float) -> AbstractContextManager[object]:
    """All of the block's calls together get this long, or less if an outer deadline is nearer."""
    return setting(_ends_at, min(_ends_at.get(), time.monotonic() + seconds))


def patience(seconds: float) -> AbstractContextManager[object]:
    """Each of the block's calls gets this long in place of the usual limit. For DDL and maintenance."""
    return setting(_patience, seconds)


def call_limit(usual: Option[float]) -> float:
    """The most seconds that a call which starts now may take, if no deadline is nearer."""
    return _patience.get() or usual.value


def end_of_call(usual: Option[float]) -> float:
    """The monotonic time at which a call that starts now must give up."""
    return min(_ends_at.get(), time.monotonic() + call_limit(usual))
