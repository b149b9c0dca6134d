"""How a database's absence and misuse show, the same for PostgreSQL and SQLite."""

from django.db import DEFAULT_DB_ALIAS, OperationalError

from cloudsite.core.errors import CloudError

DISK_IS_FULL = "has run out of disk space"


class DatabaseUnavailable(CloudError, OperationalError):
    """A database refused, dropped or outlasted a call. A write that ends so may still commit."""

    def __init__(self, alias: str, *, timed_out: bool = False, reason: str = "") -> None:
        self.alias = alias
        self.timed_out = timed_out
        self.reason = reason or ("did not answer in time" if timed_out else "cannot be reached")
        if alias == DEFAULT_DB_ALIAS:
            self.status = 503
            message = f"The control database {self.reason}. Try again shortly."
        else:
            # OpenStack's clients expect a 500 for a down cell, and stop safely on it.
            message = f"Cell {alias} is down: its database {self.reason}. Try again when it is back."
        super().__init__(message)


class NoCellSelected(RuntimeError):
    """A bug: a cell's model was used outside `using_cell`."""


class TransactionDoomed(RuntimeError):
    """A bug: an error that left a nested transaction was caught, and that had no savepoint."""


class TransactionCrossed(RuntimeError):
    """A bug: a transaction reached for another database, or for hardware."""
