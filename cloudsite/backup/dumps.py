"""Copy one database to a file and back, with its own vendor's tools."""

import math
import os
import shutil
import signal
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connections
from psycopg2.extensions import make_dsn

from cloudsite.core.db.deadlines import patience
from cloudsite.core.errors import CloudError

_SECONDS_BETWEEN_PINGS = 1.0
_PING_SECONDS = 30.0
"""A database is slow while it is dumped or loaded."""


@contextmanager
def snapshot(alias: str) -> Iterator[str | None]:
    """Fix the moment that a dump will show. Those of all databases are then only milliseconds apart."""
    if connections[alias].vendor != "postgresql":
        connections[alias].introspection.table_names()
        yield None
        return
    with closing(connections.create_connection(alias)) as holder, holder.cursor() as cursor:
        cursor.execute("SET idle_in_transaction_session_timeout = 0")
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        cursor.execute("SELECT pg_export_snapshot()")
        yield cursor.fetchone()[0]


def dump(alias: str, moment: str | None, target: Path) -> None:
    """Raises `DatabaseUnavailable` if the database goes down meanwhile."""
    if file := connections[alias].settings_dict.get("FILE"):
        _copy_sqlite(Path(file), target)
    else:
        _run(alias, "pg_dump", "--format=custom", f"--snapshot={moment}", f"--file={target}")


def is_empty(alias: str) -> bool:
    file = connections[alias].settings_dict.get("FILE")
    return (file and not Path(file).exists()) or not connections[alias].introspection.table_names()


def load(alias: str, source: Path) -> None:
    """Into an empty database, wholly or not at all."""
    connections[alias].close()
    if file := connections[alias].settings_dict.get("FILE"):
        _copy_sqlite(source, Path(file))
    else:
        _run(alias, "pg_restore", "--single-transaction", "--no-owner", "--no-acl", str(source))


def analyse(alias: str) -> None:
    """A dump holds no statistics, and the planner needs them."""
    if connections[alias].vendor == "postgresql":
        _execute(alias, "ANALYZE", math.inf)


def _copy_sqlite(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
            reading.backup(writing)
    except sqlite3.Error as error:
        raise CloudError(f"Cannot copy {source} to {target}: {error}.") from None


def _run(alias: str, program: str, *arguments: str) -> None:
    path = shutil.which(program)
    if path is None:
        raise CloudError(f"{program} is not installed. On Debian: apt-get install postgresql-client.")
    given = connections[alias].settings_dict
    login = {key.lower(): given[key] for key in ("HOST", "PORT", "USER", "PASSWORD") if given[key]}
    login = {"connect_timeout": 10, "dbname": given["NAME"], **login, **given["OPTIONS"]}
    # In the environment, since any user can read a command line.
    environment = os.environ | ({"PGPASSWORD": login.pop("password")} if "password" in login else {})
    login.pop("sslpassword", None)  # It has no variable. The tools read it from a libpq service file.
    command = [path, "--no-password", f"--dbname={make_dsn(**login)}", *arguments]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            complaint = _wait_while_it_answers(alias, process)
        finally:
            process.kill()
    if process.returncode:
        _execute(alias, "SELECT 1", _PING_SECONDS)  # An outage is the better reason.
        killed = process.returncode < 0 and signal.strsignal(-process.returncode)
        raise CloudError(f"{program} failed: {killed or ' '.join(complaint.split())}")


def _wait_while_it_answers(alias: str, process: "subprocess.Popen[str]") -> str:
    """The tools would wait for ever on a database that has frozen. Returns what this one complained of."""
    while True:
        try:
            return process.communicate(timeout=_SECONDS_BETWEEN_PINGS)[1]
        except subprocess.TimeoutExpired:
            _execute(alias, "SELECT 1", _PING_SECONDS)


def _execute(alias: str, statement: str, seconds: float) -> None:
    with patience(seconds), connections[alias].cursor() as cursor:
        cursor.execute(statement)
