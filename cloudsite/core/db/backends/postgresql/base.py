"""PostgreSQL with a deadline on every wait, also on an open connection."""

import math
import re
import select
import time
from functools import cached_property
from typing import Any

import psycopg2
from django.db.backends.postgresql import base
from psycopg2 import errors, extensions

from cloudsite.core.db import deadlines
from cloudsite.core.db.backends.guarded import Guarded
from cloudsite.core.db.backends.postgresql import primaries
from cloudsite.core.db.errors import DISK_IS_FULL, DatabaseUnavailable
from cloudsite.core.db.router import CONTROL
from cloudsite.core.db.statements import Reused, Script

MOST_PREPARED = 200
"""For each connection. Callers choose a list's order and size, and each plan takes the server's memory."""

SERVER_MARGIN = 0.5
"""Seconds after a call's limit at which the server ends the statement. The caller has left by then."""

_EVENTS = {extensions.POLL_READ: select.POLLIN, extensions.POLL_WRITE: select.POLLOUT}

_SESSION_SETTINGS = {
    # Frees the locks of a process that froze inside a transaction.
    "idle_in_transaction_session_timeout": "15s",
    "jit": "off",
}
_SINCE_15 = {
    # Ends a query whose caller has hung up.
    "client_connection_check_interval": "250ms",
}

# libpq gives no error codes while it connects.
_READ_ONLY = re.compile("session is read-only|server is in hot standby mode")
_LOGIN = re.compile("authentication failed|no password supplied|no pg_hba.conf entry")


class DeadlinePassed(psycopg2.OperationalError):
    pass


class _Connection(extensions.connection):
    usual_limit = deadlines.CONTROL_TIMEOUT
    told_limit: float | None = None
    """The call limit that the server is known to enforce."""
    server: primaries.Server

    @cached_property
    def prepared(self) -> dict[Reused, str]:
        """How to run each statement that this session has prepared. A rollback does not undo that."""
        return {}


class _CellConnection(_Connection):
    """Tells `_wait` which limit applies, even while the connection is still being made."""

    usual_limit = deadlines.CELL_TIMEOUT


class _PreparingCursor(extensions.cursor):
    connection: _Connection

    def execute(self, query: Any, vars: Any = None) -> None:
        if (limit := deadlines.call_limit(self.connection.usual_limit)) != self.connection.told_limit:
            self._tell_limit(limit)
        if isinstance(query, Script):
            query = ";".join(map(self._to_send, query.statements))
        super().execute(self._to_send(query), vars)

    def _tell_limit(self, seconds: float) -> None:
        """The server keeps the limit too, so that a statement ends even if its caller was killed."""
        connection = self.connection
        failed = connection.info.transaction_status == extensions.TRANSACTION_STATUS_INERROR
        if failed or "statement_timeout" in connection.info.options:  # The URL's own stands.
            return
        milliseconds = 0 if seconds > 86_400 else math.ceil((seconds + SERVER_MARGIN) * 1000)
        super().execute(f"SET statement_timeout = {milliseconds}")
        could_be_rolled_back = connection.info.transaction_status != extensions.TRANSACTION_STATUS_IDLE
        connection.told_limit = None if could_be_rolled_back else seconds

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
    ends_at = deadlines.end_of_call(getattr(connection, "usual_limit", deadlines.CONTROL_TIMEOUT))
    while (state := connection.poll()) != extensions.POLL_OK:
        if not _ready(connection, _EVENTS[state], ends_at - time.monotonic()):
            raise DeadlinePassed("no answer before the deadline")


def _ready(connection: extensions.connection, event: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(connection.fileno(), event)
    return bool(poller.poll(min(max(seconds, 0), 86_400) * 1000))


extensions.set_wait_callback(_wait)


def _set_up_session(connection: extensions.connection, options: str) -> None:
    """By statements, since a pooler refuses start-up options. Those that the URL has are left alone."""
    wanted = _SESSION_SETTINGS | (_SINCE_15 if connection.server_version >= 15_00_00 else {})
    statements = [f"SET {name} = '{value}'" for name, value in wanted.items() if name not in options]
    connection.autocommit = True
    with connection.cursor() as cursor:
        cursor.execute(";".join([*statements, "SHOW transaction_read_only"]))
        if cursor.fetchone() == ("on",):
            raise psycopg2.OperationalError(f"{connection.info.host}: session is read-only")


class DatabaseWrapper(Guarded, base.DatabaseWrapper):
    def get_connection_params(self) -> dict[str, Any]:
        params: dict[str, Any] = super().get_connection_params()
        params["connection_factory"] = _Connection if self.alias == CONTROL else _CellConnection
        params["cursor_factory"] = _PreparingCursor
        return params

    def get_new_connection(self, conn_params: dict[str, Any]) -> _Connection:
        usual_limit = conn_params["connection_factory"].usual_limit
        connection, server = primaries.connect(conn_params, self._open, usual_limit)
        connection.server = server
        return connection

    def _open(self, params: dict[str, Any]) -> _Connection:
        connection: _Connection = super().get_new_connection(params)
        try:
            _set_up_session(connection, params.get("options", ""))
        except BaseException:
            connection.close()
            raise
        return connection

    def has_gone_stale(self) -> bool:
        connection = self.connection
        return (
            bool(connection.closed)
            # A server has nothing to say on an idle connection, except goodbye.
            or _ready(connection, select.POLLIN, 0)
            or connection.server.is_replaced()
            or connection.get_parameter_status("default_transaction_read_only") == "on"
        )

    def outage_behind(self, error: BaseException) -> DatabaseUnavailable | None:
        if not isinstance(error, psycopg2.Error):
            return None
        if isinstance(error, DeadlinePassed | errors.QueryCanceled):
            return DatabaseUnavailable(self.alias, timed_out=True)
        if isinstance(error, errors.DiskFull):
            return DatabaseUnavailable(self.alias, reason=DISK_IS_FULL)
        refused_as_standby = not error.pgcode and _READ_ONLY.search(str(error))
        if refused_as_standby or isinstance(error, errors.ReadOnlySqlTransaction):
            return DatabaseUnavailable(self.alias, reason="is read-only, as a standby is")
        if self.connection is None or self.connection.closed:
            # Any user may read the reason. The server's own words name accounts, and go only to the log.
            reason = "refused the login" if _LOGIN.search(str(error)) else ""
            return DatabaseUnavailable(self.alias, reason=reason)
        return None
