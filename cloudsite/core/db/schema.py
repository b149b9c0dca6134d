"""Bring a database's tables up to this release, also while it serves."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from django.db import OperationalError, connections
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.transaction import atomic  # noqa: TID251
from psycopg2.errors import DeadlockDetected, LockNotAvailable

from cloudsite.core.db.deadlines import patience
from cloudsite.core.db.router import CONTROL
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.options import Option

log = logging.getLogger(__name__)

T = TypeVar("T")

LOCK_WAIT = Option(
    "schema_lock_wait", 0.2, "Seconds that a schema change waits for a lock. Traffic queues behind it."
)
KEEP_TRYING = Option("schema_retry_seconds", 120.0, "Seconds for which a schema change is tried again.")
STATEMENT_LIMIT = 60.0
"""Only an index build takes longer; anything else that does has met a hung database."""
_SOLE_MIGRATOR = 0x636C6F7564


@cache
def every_migration() -> frozenset[str]:
    """The names of this release's migrations."""
    return frozenset(f"{app}.{name}" for app, name in MigrationLoader(None).graph.nodes)


def applied(alias: str) -> set[str]:
    return {f"{app}.{name}" for app, name in MigrationRecorder(connections[alias]).applied_migrations()}


def is_current(alias: str) -> bool:
    return every_migration() <= applied(alias)


def create(alias: str) -> list[str]:
    """Migrate a database that is not in use yet, making its file if it is SQLite's.

    A new cloud starts finalised.
    """
    if file := connections[alias].settings_dict.get("FILE"):
        Path(file).touch(mode=0o600)
    names = migrate(alias)
    if alias == CONTROL:
        reached = dict.fromkeys(("expanded", "finalized", "converted"), RELEASE)
        CloudRelease.objects.get_or_create(pk=1, defaults=reached)
    return names


def migrate(alias: str) -> list[str]:
    """Apply what is missing, and return its names. Interrupted, it loses only the migration in progress."""
    if is_current(alias):
        return []
    with _sole_migrator(alias):
        executor = MigrationExecutor(connections[alias])
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
        state = executor._create_project_state(with_applied_migrations=True)  # type: ignore[attr-defined]
        for migration, _ in plan:
            with patience(STATEMENT_LIMIT if migration.atomic else math.inf):
                executor.recorder.ensure_schema()
                state = with_lock_retries(
                    alias, partial(_apply, executor, migration, state), blocking=migration.atomic
                )
    return [str(migration) for migration, _ in plan]


def with_lock_retries(alias: str, change: Callable[[], T], *, blocking: bool = True) -> T:
    """Make a schema change that gives way: it waits only a moment for its locks, and then tries again.

    A change that is not `blocking`, as a concurrent index build, holds nobody up and may wait.
    """
    if connections[alias].vendor != "postgresql" or not blocking:
        return change()
    gives_up_at = time.monotonic() + KEEP_TRYING.value
    while True:
        _execute(alias, "SELECT set_config('lock_timeout', %s, false)", f"{LOCK_WAIT.value}s")
        try:
            return change()
        except OperationalError as error:
            if not isinstance(error.__cause__, (LockNotAvailable, DeadlockDetected)):
                raise
            if time.monotonic() > gives_up_at:
                raise Conflict(
                    f"A long transaction keeps a table in {alias} locked. End it and run this again."
                ) from error
            log.info("A table in %s is locked; trying again", alias)
        finally:
            _if_connected(alias, "RESET lock_timeout")
        time.sleep(2 * LOCK_WAIT.value)


def _apply(executor: MigrationExecutor, migration: Migration, state: ProjectState) -> ProjectState:
    # Django records a migration after its commit if it has deferred SQL. Killed in between, it could
    # never be run again; so on PostgreSQL one transaction holds both. SQLite's editor must own its own.
    connection = executor.connection
    together = migration.atomic and connection.vendor == "postgresql"
    with atomic(connection.alias) if together else nullcontext():
        return executor.apply_migration(state.clone(), migration)


@contextmanager
def _sole_migrator(alias: str) -> Iterator[None]:
    if connections[alias].vendor != "postgresql":
        yield
        return
    if not _execute(alias, "SELECT pg_try_advisory_lock(%s)", _SOLE_MIGRATOR):
        raise Conflict(f"Another process is changing the schema of {alias}. Wait for it.")
    try:
        yield
    finally:
        _if_connected(alias, f"SELECT pg_advisory_unlock({_SOLE_MIGRATOR})")


def _execute(alias: str, sql: str, parameter: str | int) -> object:
    with connections[alias].cursor() as cursor:
        cursor.execute(sql, [parameter])
        return cursor.fetchone()[0]


def _if_connected(alias: str, sql: str) -> None:
    """Undo a setting of the session, unless an outage has ended the session already."""
    if connections[alias].connection is not None:
        with connections[alias].cursor() as cursor:
            cursor.execute(sql)
