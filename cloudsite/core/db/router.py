"""The database router, and the cell and transaction that this thread is in.

A model lives in the control database unless a mixin says otherwise.
"""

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

    @property
    def cell(self: Any) -> str:
        """The one that this row was read from, or saved in."""
        return str(self._state.db)


class InEveryDatabase:
    """Marks a model whose table is in the control database and every cell. Queries name one with `using`."""


selected_cell: ContextVar[str | None] = ContextVar("cell", default=None)
"""Set by `using_cell`."""
transaction_alias: ContextVar[str | None] = ContextVar("transaction", default=None)
"""Set by `transaction`."""


def open_transaction() -> str | None:
    """The database on which this thread has a transaction open."""
    return transaction_alias.get()


def current_cell() -> str:
    name = selected_cell.get()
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
