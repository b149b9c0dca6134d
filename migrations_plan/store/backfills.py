"""Run a data migration over a database, one chunk of keys at a time, in flat memory."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from django.db import connections

from cloudsite.core.db import CONTROL, DatabaseUnavailable, using_cell
from cloudsite.core.db.deadlines import patience
from cloudsite.core.fleet.data_migrations import DataMigration
from cloudsite.core.options import Option

log = logging.getLogger(__name__)

BACKFILL = "upgrade.backfill"
CHUNK = Option("backfill_chunk", 500, "Rows that a data migration converts at a time.")
SEARCH_SECONDS = 120
MOST_ERRORS_KEPT = 5


@dataclass
class Tally:
    """The rows that a conversion found and converted, and what held up the rest."""

    found: int = 0
    done: int = 0
    errors: list[str] = field(default_factory=list)
    """The first few. All are logged."""
    down: list[str] = field(default_factory=list)
    """Databases that some rows are waiting for."""

    def add(self, other: "Tally") -> None:
        self.found += other.found
        self.done += other.done
        self.errors = [*self.errors, *other.errors][:MOST_ERRORS_KEPT]
        self.down = sorted({*self.down, *other.down})


def count_pending(migration: DataMigration, database: str) -> int:
    with _searching(database):
        return migration.pending().values(migration.key).distinct().count()


def convert_chunk(migration: DataMigration, database: str, after: Any, size: int) -> tuple[Tally, Any]:
    """Convert the next rows past the key `after`. Also returns the key to go on from, or None at the end."""
    tally = Tally()
    try:
        with _searching(database):
            keys = _pending_keys(migration, size, **({} if after is None else {"gt": after}))
        if not keys:
            return tally, None
        with _selected(database):
            _convert(migration, keys, tally)
            left = _pending_keys(migration, len(keys), **{"in": keys})
    except DatabaseUnavailable as outage:
        tally.down.append(outage.alias)
        return tally, None
    except Exception as error:
        log.exception("%s could not find its rows in %s", migration.name, database)
        tally.errors.append(f"finding its rows: {error!r}")
        return tally, None
    tally.found, tally.done = len(keys), len(keys) - len(left)
    return tally, keys[-1]


def convert_chunks(
    migration: DataMigration, databases: Sequence[str], size: Callable[[], int] = lambda: CHUNK.value
) -> Iterator[Tally]:
    """One pass over each database, for as long as `size` allows another chunk any rows."""
    for database in databases:
        after = None
        while rows := size():
            tally, after = convert_chunk(migration, database, after, rows)
            yield tally
            if after is None:
                break


def _pending_keys(migration: DataMigration, most: int, **lookups: Any) -> list[Any]:
    key = migration.key
    rows = migration.pending().filter(**{f"{key}__{name}": value for name, value in lookups.items()})
    return list(rows.order_by(key).values_list(key, flat=True).distinct()[:most])


def _convert(migration: DataMigration, keys: Sequence[Any], tally: Tally) -> None:
    """Halve a chunk that fails, until the bad rows stand alone."""
    try:
        migration.convert(keys)
    except DatabaseUnavailable as outage:
        tally.add(Tally(down=[outage.alias]))
    except Exception as error:
        if len(keys) == 1:
            log.error("%s could not convert %s: %r", migration.name, keys[0], error)
            tally.add(Tally(errors=[f"row {keys[0]}: {error!r}"]))
            return
        middle = len(keys) // 2
        _convert(migration, keys[:middle], tally)
        _convert(migration, keys[middle:], tally)


def _selected(database: str) -> AbstractContextManager[None]:
    return nullcontext() if database == CONTROL else using_cell(database)


@contextmanager
def _searching(database: str) -> Iterator[None]:
    """A search for pending rows may read a whole table. A hung database is found out before it begins."""
    with _selected(database):
        with connections[database].cursor() as cursor:
            cursor.execute("SELECT 1")
        with patience(SEARCH_SECONDS):
            yield
