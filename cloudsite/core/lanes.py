"""Bound the API threads that one host or BMC can hold, for requests that call it and wait for its answer."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cloudsite.core import turns
from cloudsite.core.errors import CloudError
from cloudsite.core.options import Option

CALLS = Option("direct_calls_per_host", 2, "Calls that an API process makes to one host or BMC at once.")
WAIT = Option(
    "direct_call_wait_seconds", 5.0, "Seconds that a call waits for its turn at a host or BMC before a 503."
)

_freed = threading.Condition()
_began: dict[str, list[float]] = {}
"""By lane, when each of its calls began."""


@contextmanager
def lane(name: str, refusal: Callable[[], CloudError]) -> Iterator[None]:
    """A request that must wait gives up its turn. Behind calls that are all overdue, it does not wait."""
    began = _enter(name, 0)
    try:
        if began is None and not _is_stuck(name):
            with turns.given_up():
                began = _enter(name, WAIT.value)
        if began is None:
            error = refusal()
            error.headers["Retry-After"] = str(max(round(WAIT.value), 1))
            raise error
        yield
    finally:
        if began is not None:
            _leave(name, began)


def _enter(name: str, seconds: float) -> float | None:
    with _freed:
        if not _freed.wait_for(lambda: len(_began.get(name, ())) < max(CALLS.value, 1), seconds):
            return None
        _began.setdefault(name, []).append(now := time.monotonic())
        return now


def _is_stuck(name: str) -> bool:
    with _freed:
        return name in _began and time.monotonic() > max(_began[name]) + WAIT.value


def _leave(name: str, began: float) -> None:
    with _freed:
        _began[name].remove(began)
        if not _began[name]:
            del _began[name]
        _freed.notify_all()
