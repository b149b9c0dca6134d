"""Plain SQL for the two hot paths, claiming and refreshing, where the ORM would cost the most."""

from collections.abc import Sequence, Sized
from typing import Any

from django.db import connection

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


def marks(values: Sized, each: str = "%s") -> str:
    """Placeholders for a list of values. An empty list gives NULL, which `IN` never matches."""
    return ", ".join([each] * len(values)) or "NULL"
