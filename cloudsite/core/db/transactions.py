"""Transactions that name their database and stay inside it.

No commit spans two databases, so a transaction that touches a second one only looks atomic; and it
would hold its locks for as long as that database, or a hypervisor, cares to hang. Both raise, always.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from django.db import connections
from django.db import transaction as django_transaction  # noqa: TID251

from cloudsite.core.context import setting
from cloudsite.core.db.errors import DatabaseUnavailable, TransactionCrossed, TransactionDoomed
from cloudsite.core.db.router import CONTROL, selected_cell, transaction_alias


@contextmanager
def using_cell(name: str) -> Iterator[None]:
    """Send queries on cell models to this cell. Querysets are lazy: evaluate them inside the block."""
    from cloudsite.core.db import cells  # It needs models, and this module is loaded before Django's apps.

    cells.get(name)
    with setting(selected_cell, name):
        yield


@contextmanager
def transaction(alias: str, *, savepoint: bool = False) -> Iterator[None]:
    """Commit the block's writes together. For a cell, this selects it too.

    A nested block joins the outer one, and an error that leaves it dooms them both. To catch such an
    error and go on, ask for a `savepoint`, which costs two more round trips.

    Django ends a doomed block as if it had committed, and likewise one whose rollback to a savepoint met
    an outage. Here they raise.
    """
    check_stays_in(alias)
    with nullcontext() if alias == CONTROL else using_cell(alias):
        connection = connections[alias]  # Selecting a cell makes its alias known.
        try:
            with django_transaction.atomic(alias, savepoint=savepoint), setting(transaction_alias, alias):
                yield
                if connection.closed_in_transaction:
                    raise DatabaseUnavailable(alias)
                if connection.needs_rollback:
                    raise TransactionDoomed(f"A transaction on {alias} went on after an error, and is lost.")
        except Exception as error:
            is_lost = connection.in_atomic_block and connection.closed_in_transaction
            if is_lost and not isinstance(error, DatabaseUnavailable):
                raise DatabaseUnavailable(alias) from error
            raise


def on_commit(alias: str, then: Callable[[], object]) -> None:
    """Call `then` once the open transaction commits, or now if there is none.

    After a commit its failure is not the caller's. So it suits only a nudge, which a poll makes up for.
    """

    def nudge() -> None:
        with suppress(DatabaseUnavailable):  # That is logged where it is found.
            then()

    if transaction_alias.get() == alias:
        connections[alias].on_commit(nudge, robust=True)
    else:
        then()


def lock(name: str) -> None:
    """Hold a named lock until the open transaction ends. SQLite's writers are serial already."""
    alias = transaction_alias.get()
    if alias is None:
        raise TransactionCrossed(f"The lock {name!r} needs a transaction.")
    connection = connections[alias]
    if connection.vendor == "postgresql":
        key = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key])


def outside_transaction(what: str) -> None:
    """Drivers call this before they touch hardware."""
    if (alias := transaction_alias.get()) is not None:
        raise TransactionCrossed(f"{what} must not run inside a transaction, and one is open on {alias}.")


def check_stays_in(alias: str) -> None:
    if (inside := transaction_alias.get()) not in (None, alias):
        raise TransactionCrossed(f"A transaction on {inside} must not touch {alias}.")


@contextmanager
def locked(alias: str, name: str) -> Iterator[None]:
    """A `transaction` that begins by taking the named `lock`."""
    with transaction(alias):
        lock(name)
        yield
