"""Which database holds a model. A model lives in the control database unless a mixin says otherwise."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import DEFAULT_DB_ALIAS

from cloudsite.core.db.errors import NoCellSelected

CONTROL = DEFAULT_DB_ALIAS
CELL0 = "cell0"
"""Holds the servers that no host took. Like every cell's, its name is also its database alias."""


class InCell:
    """Marks a model whose table is in every cell: `class Server(InCell, models.Model)`.

    A plain class and not a model, so that migrations keep it among the bases.
    """


class InEveryDatabase:
    """Marks a model whose table is in the control database and every cell. Queries name one with `using`."""


_selected: ContextVar[str | None] = ContextVar("cell", default=None)


@contextmanager
def using_cell(name: str) -> Iterator[None]:
    """Send queries on cell models to this cell. Querysets are lazy: evaluate them inside the block."""
    from cloudsite.core.db import cells  # It needs models, which need this module.

    cells.get(name)
    token = _selected.set(name)
    try:
        yield
    finally:
        _selected.reset(token)


def current_cell() -> str:
    name = _selected.get()
    if name is None:
        raise NoCellSelected("No cell is selected. Wrap this in `using_cell(name)`.")
    return name


class CellRouter:
    def db_for_read(self, model: type, **hints: Any) -> str:
        if not issubclass(model, (InCell, InEveryDatabase)):
            return CONTROL
        instance: Any = hints.get("instance")
        if isinstance(instance, (InCell, InEveryDatabase)) and (home := hints["instance"]._state.db):
            return str(home)
        if issubclass(model, InEveryDatabase):
            raise NoCellSelected(f"{model.__name__} is in every database. Name one with `using(alias)`.")
        return current_cell()

    db_for_write = db_for_read

    def allow_migrate(self, db: str, app_label: str, model_name: str | None = None, **hints: Any) -> bool:
        """Raw SQL has no model: give it `hints={"in_cell": True}` to run it in the cells."""
        model = hints.get("model", object)
        if issubclass(model, InEveryDatabase):
            return True
        return (db != CONTROL) == bool(issubclass(model, InCell) or hints.get("in_cell"))
