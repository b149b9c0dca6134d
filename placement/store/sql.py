"""Plain SQL for the two hot paths, claiming and refreshing, where the ORM would cost the most."""

from collections.abc import Iterator, Sequence, Sized
from typing import Any, TypeVar

from django.db import connection

from cloudsite.core.db.statements import Reused, Script

T = TypeVar("T")
Statement = tuple[str, Sequence[Any]]

_COMMON_PARAMETERS = 12
"""Enough for a usual claim. Longer statements come in too many shapes to keep a plan for each."""

_LAST_SQLITE_REVISION = """(SELECT COALESCE(MAX(revision), 0) FROM (
    SELECT MAX(revision) AS revision FROM placement_resourceprovider
    UNION ALL SELECT MAX(revision) FROM placement_deletedprovider))"""


def on_postgres() -> bool:
    return connection.vendor == "postgresql"


def new_revision() -> str:
    """The expression that a write stamps on the providers it changes."""
    return "txid_current()" if on_postgres() else f"{_LAST_SQLITE_REVISION} + 1"


def visible_revisions() -> str:
    """An expression for which writes a statement sees, as `xmin:xmax:running,running,...`."""
    if on_postgres():
        return "concat(txid_current_snapshot(), ',', txid_current_if_assigned())"
    return f"'0:' || ({_LAST_SQLITE_REVISION} + 1) || ':'"


def run(statement: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def run_together(statements: Sequence[Statement]) -> list[tuple[Any, ...]]:
    """Run them in order, on PostgreSQL in one round trip. Returns the last one's rows.

    Short ones are `Reused`, so they must select text columns as that requires.
    """
    if statements and on_postgres():
        texts = [Reused(text) if len(values) <= _COMMON_PARAMETERS else text for text, values in statements]
        return run(Script(texts), [value for _, values in statements for value in values])
    rows = []
    for statement in statements:
        rows = run(*statement)
    return rows


def batches(values: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))


def marks(values: Sized, each: str = "%s") -> str:
    """Placeholders for a list of values. An empty list gives NULL, which `IN` never matches."""
    return ", ".join([each] * len(values)) or "NULL"
