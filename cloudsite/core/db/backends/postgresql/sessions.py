"""What a new PostgreSQL session is told, and the reasons for which a server is no use to us."""

import re

import psycopg2
from psycopg2 import errors, extensions

_SETTINGS = {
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


def set_up(connection: extensions.connection, options: str) -> None:
    """By statements, since a pooler refuses start-up options. Those that the URL has are left alone."""
    wanted = _SETTINGS | (_SINCE_15 if connection.server_version >= 15_00_00 else {})
    statements = [f"SET {name} = '{value}'" for name, value in wanted.items() if name not in options]
    connection.autocommit = True
    with connection.cursor() as cursor:
        cursor.execute(";".join([*statements, "SHOW transaction_read_only"]))
        if cursor.fetchone() == ("on",):
            raise psycopg2.OperationalError(f"{connection.info.host}: session is read-only")


def says_read_only(error: psycopg2.Error) -> bool:
    if error.pgcode:
        return isinstance(error, errors.ReadOnlySqlTransaction)
    return bool(_READ_ONLY.search(str(error)))


def refusal_in(error: psycopg2.Error) -> str:
    """A reason that any user may read. The server's own words name accounts, and go only to the log."""
    return "refused the login" if _LOGIN.search(str(error)) else ""
