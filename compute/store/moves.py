"""The control database's side of a server's move: live or cold migration, resize or evacuation.

    destinations.claim(migration, DestinationRequest())     # Chooses a host, and calls `begin`.
    moves.switch(migration)       # The guest is on the destination; going back is still possible.
    moves.settle(migration)       # For good. Or, from any point before:
    moves.roll_back(migration)

A workflow of a cell has no fence in the control database. So each of these commits with the move's own row
there, which makes it safe to repeat and makes a late one do nothing: once rolled back, never claimed.

They join the caller's control transaction, so that a resize can change its quota and its request spec in the
same commit. The two endings return whether they were the call that took effect.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from cloudsite.core.db import CONTROL, lock, transaction
from compute.models import Migration, Move
from compute.store.holdings import HOLDINGS
from placement.service import Allocations


@contextmanager
def locked(migration: Migration) -> Iterator[Move | None]:
    """A transaction that has the move to itself. It gives None if the move has not begun."""
    with transaction(CONTROL):
        lock(f"move:{migration.uuid}")
        yield Move.objects.filter(pk=migration.uuid).first()


def begin(migration: Migration, host: str, allocations: Allocations) -> None:
    """Hold everything on the destination too. Call it inside `locked`."""
    move = create(migration, is_open=True, destination=host, allocations=allocations)
    for each in HOLDINGS:
        each.prepare_move(move)


def switch(migration: Migration) -> None:
    with locked(migration) as move:
        if move and move.is_open:
            for each in HOLDINGS:
                each.switch(move)


def settle(migration: Migration) -> bool:
    """Leave the server holding everything on the destination, and nothing on the source."""
    with locked(migration) as move:
        if not (move and _close(move)):
            return False
        for each in HOLDINGS:
            each.settle(move)
        return True


def roll_back(migration: Migration) -> bool:
    """Leave the server as it was before."""
    with locked(migration) as move:
        if move is None:
            create(migration, is_open=False)
        if not (move and _close(move)):
            return False
        for each in HOLDINGS:
            each.roll_back(move)
        return True


def create(migration: Migration, **fields: object) -> Move:
    return Move.objects.create(
        uuid=migration.uuid, mapping_id=migration.server_id, source=migration.source, **fields
    )


def _close(move: Move) -> bool:
    """False if it was closed already."""
    return move.is_open and bool(Move.objects.filter(pk=move.pk).update(is_open=False))
