"""Copy one database to a file and back, with its own vendor's tools."""

import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connections

from cloudsite.core.errors import CloudError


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
        _run(alias, "pg_restore", "--single-transaction", "--no-owner", "--no-acl", "--dbname=", str(source))
        with connections[alias].cursor() as cursor:
            cursor.execute("ANALYZE")


def _copy_sqlite(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


def _run(alias: str, program: str, *arguments: str) -> None:
    path = shutil.which(program)
    if path is None:
        raise CloudError(f"{program} is not installed. On Debian: apt-get install postgresql-client.")
    # In the environment, since any user can read a command line.
    given = connections[alias].settings_dict
    login = {f"PG{key}": given[key] for key in ("HOST", "PORT", "USER", "PASSWORD")} | {
        "PGDATABASE": given["NAME"]
    }
    login |= {f"PG{key.upper()}": value for key, value in given["OPTIONS"].items() if key.startswith("ssl")}
    environment = os.environ | {"PGCONNECT_TIMEOUT": "10"} | {k: str(v) for k, v in login.items() if v}
    ended = subprocess.run(
        [path, "--no-password", *arguments], env=environment, capture_output=True, text=True, check=False
    )
    if ended.returncode:
        raise CloudError(f"{program} failed: {' '.join(ended.stderr.split())}")
