"""A circuit breaker for each cell, in each process.

A failed call only makes a cell suspect, since one slow query proves nothing. A probe on a fresh
connection decides, and callers wait the moment it takes. A down cell is then refused at once, and the
same thread goes on probing until it answers.
"""

import logging
import os
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.db import Error, connections

from cloudsite.core.db.deadlines import CELL_TIMEOUT, deadline
from cloudsite.core.db.errors import DatabaseUnavailable

log = logging.getLogger(__name__)

PROBE_INTERVAL = 1.0
FIRST_PROBE_SHARE = 0.25
"""Of a call's time limit. The first probe is short because requests are waiting for its verdict."""


@dataclass
class _Outage:
    since: datetime = field(default_factory=lambda: datetime.now(UTC))
    decided: threading.Event = field(default_factory=threading.Event)
    confirmed: DatabaseUnavailable | None = None


_lock = threading.Lock()
_outages: dict[str, _Outage] = {}
_probing = threading.local()
os.register_at_fork(after_in_child=_outages.clear)


def check(cell: str) -> None:
    """Raise if the cell is known to be down."""
    outage = _outages.get(cell)
    if outage is None or getattr(_probing, "now", False):
        return
    outage.decided.wait(CELL_TIMEOUT.value)
    if cause := outage.confirmed:
        raise DatabaseUnavailable(cell, timed_out=cause.timed_out, reason=cause.reason)


def down_since(cell: str) -> datetime | None:
    """When this process lost the cell, or None if it believes the cell is up. Never waits."""
    outage = _outages.get(cell)
    return outage.since if outage and outage.confirmed else None


def suspect(cell: str) -> None:
    if getattr(_probing, "now", False):
        return
    with _lock:
        if cell not in _outages:
            outage = _outages[cell] = _Outage()
            threading.Thread(target=_watch, args=(cell, outage), name=f"probe-{cell}", daemon=True).start()


def forget(cell: str) -> None:
    """Stop watching a cell that was removed or has moved."""
    with _lock:
        _outages.pop(cell, None)


def _watch(cell: str, outage: _Outage) -> None:
    _probing.now = True
    try:
        cause = _probe(cell, CELL_TIMEOUT.value * FIRST_PROBE_SHARE)
        if cause:
            log.warning("Cell %s is down: its database %s", cell, cause.reason)
        while cause and _outages.get(cell) is outage:
            outage.confirmed = cause
            outage.decided.set()
            time.sleep(PROBE_INTERVAL)
            if not (cause := _probe(cell, CELL_TIMEOUT.value)):
                log.warning("Cell %s is back", cell)
    finally:
        with _lock:
            if _outages.get(cell) is outage:
                del _outages[cell]
        outage.confirmed = None
        outage.decided.set()


def _probe(cell: str, seconds: float) -> DatabaseUnavailable | None:
    if cell not in connections.settings:
        return None
    connection = connections.create_connection(cell)
    try:
        with deadline(seconds), connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseUnavailable as error:
        return error
    except Error:
        log.exception("Cell %s answered its probe with an error", cell)
    finally:
        connection.close()
    return None
