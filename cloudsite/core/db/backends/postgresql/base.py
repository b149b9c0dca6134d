"""PostgreSQL with a deadline on every wait, also on an open connection."""

import select
import time
from functools import cached_property
from typing import Any

import psycopg2
from django.db.backends.postgresql import base
from psycopg2 import extensions

from cloudsite.core.db import deadlines
from cloudsite.core.db.backends.guarded import Guarded
from cloudsite.core.db.errors import DatabaseUnavailable
from cloudsite.core.db.router import CONTROL
from cloudsite.core.db.statements import Reused, Script

MOST_PREPARED = 200
"""For each connection. Callers choose a list's order and size, and each plan takes the server's memory."""

_EVENTS = {extensions.POLL_READ: select.POLLIN, extensions.POLL_WRITE: select.POLLOUT}


class DeadlinePassed(psycopg2.OperationalError):
    pass


class _Connection(extensions.connection):
    @cached_property
    def prepared(self) -> dict[Reused, str]:
        """How to run each statement that this session has prepared. A rollback does not undo that."""
        return {}


class _CellConnection(_Connection):
    """Tells `_wait` which limit applies, even while the connection is still being made."""


class _PreparingCursor(extensions.cursor):
    connection: _Connection

    def execute(self, query: Any, vars: Any = None) -> None:
        if isinstance(query, Script):
            query = ";".join(map(self._to_send, query.statements))
        super().execute(self._to_send(query), vars)

    def _to_send(self, statement: str) -> str:
        if not isinstance(statement, Reused):
            return statement
        prepared = self.connection.prepared
        if statement not in prepared and len(prepared) < MOST_PREPARED:
            name = f"reused_{len(prepared)}"
            super().execute(f"PREPARE {name} AS {statement.numbered()}")
            prepared[statement] = statement.executing(name)
        return prepared.get(statement, statement)


def _wait(connection: extensions.connection) -> None:
    """psycopg2 calls this in place of blocking, and closes the connection if it raises."""
    in_cell = isinstance(connection, _CellConnection)
    ends_at = deadlines.end_of_call(deadlines.CELL_TIMEOUT if in_cell else deadlines.CONTROL_TIMEOUT)
    while (state := connection.poll()) != extensions.POLL_OK:
        if not _ready(connection, _EVENTS[state], ends_at - time.monotonic()):
            raise DeadlinePassed("no answer before the deadline")


def _ready(connection: extensions.connection, event: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(connection.fileno(), event)
    return bool(poller.poll(min(max(seconds, 0), 86_400) * 1000))


extensions.set_wait_callback(_wait)


class DatabaseWrapper(Guarded, base.DatabaseWrapper):
    def get_connection_params(self) -> dict[str, Any]:
        params: dict[str, Any] = super().get_connection_params()
        params["connection_factory"] = _Connection if self.alias == CONTROL else _CellConnection
        params["cursor_factory"] = _PreparingCursor
        return params

    def has_gone_stale(self) -> bool:
        # A server has nothing to say on an idle connection, except goodbye.
        return bool(self.connection.closed) or _ready(self.connection, select.POLLIN, 0)

    def outage_behind(self, error: BaseException) -> DatabaseUnavailable | None:
        if isinstance(error, psycopg2.Error) and (self.connection is None or self.connection.closed):
            return DatabaseUnavailable(self.alias, timed_out=isinstance(error, DeadlinePassed))
        return None
