"""The list of cells, as each process sees it: at most a second old, and read again for an unknown name."""

import time
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field

from cloudsite.core import secrets
from cloudsite.core.context import setting
from cloudsite.core.db import aliases
from cloudsite.core.db.errors import DatabaseUnavailable
from cloudsite.core.db.models import Cell
from cloudsite.core.db.router import CONTROL, open_transaction
from cloudsite.core.errors import NotFound
from cloudsite.core.fleet.release import RELEASE

FRESH_FOR = 1.0


@dataclass(frozen=True)
class _Snapshot:
    cells: dict[str, Cell] = field(default_factory=dict)
    stale_at: float = 0.0


_snapshot = _Snapshot()
_content: ContextVar[bool] = ContextVar("content_with_last_read", default=False)


def as_last_read() -> AbstractContextManager[object]:
    """For a cell's own threads, while another keeps the list fresh. Each would need a control connection."""
    return setting(_content, True)


def every() -> list[Cell]:
    """All cells by name, cell0 and the disabled ones included."""
    return list(_cells().values())


def names() -> list[str]:
    return list(_cells())


def find(name: str) -> Cell:
    """The cell's record, whether or not it is in service."""
    cell = _cells().get(name) or refresh().get(name)
    if cell is None:
        raise NotFound(f"There is no cell named {name}.")
    return cell


def get(name: str) -> Cell:
    """The cell, for use. One that lacks this release's tables and columns counts as down."""
    cell = find(name)
    if cell.expanded_to < RELEASE:
        raise DatabaseUnavailable(name, reason="has not been expanded; run `upgrade expand`")
    return cell


def refresh() -> dict[str, Cell]:
    """Read the list now. Call it after changing a `Cell`, for this process to see the change at once."""
    global _snapshot
    if open_transaction() not in (None, CONTROL):
        return _snapshot.cells
    before = _snapshot.cells
    found = {cell.name: cell for cell in Cell.objects.order_by("name")}
    for name, cell in found.items():
        if name not in before or before[name].sealed_url != cell.sealed_url:
            aliases.point(name, secrets.decrypt(cell.sealed_url))
    _snapshot = _Snapshot(found, time.monotonic() + FRESH_FOR)
    for name in before.keys() - found.keys():
        aliases.drop(name)
    return found


def move(name: str, url: str) -> None:
    """Record a new URL for the same database, as after a fail-over or a change of password."""
    if secrets.decrypt(find(name).sealed_url) != url:
        Cell.objects.filter(name=name).update(sealed_url=secrets.encrypt(url))
        refresh()


def _cells() -> dict[str, Cell]:
    snapshot = _snapshot
    return snapshot.cells if time.monotonic() < snapshot.stale_at or _content.get() else refresh()
