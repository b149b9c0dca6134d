"""What every move of a server shares: its destination, its claims and its port bindings.

    migration = moves.record(caller, server, MigrationType.RESIZE, flavor)   # In the action's transaction.
    destination = moves.claim(migration, Wish(host="cell1-host2"))           # In a step.
    moves.switch(migration)       # The guest is on the destination; going back is still possible.
    moves.settle(migration)       # For good. Or, from any point before:
    moves.roll_back(migration)

While a move is open the migration holds the source's claim, and the server the destination's. These writes
go to the control database, where a workflow of a cell has no fence. So each commits with the move's own row
there, which makes it safe to repeat and makes a late one do nothing: once rolled back, never claimed.

A resize in place has one guest, so the host is charged the larger of its two sizes and not their sum: the
server holds the new size, and the migration only what the old one has beyond that.

All but `claim` join the caller's control transaction and return whether they were the call that took effect,
so that a resize can change its quota and its request spec in the same commit.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.fleet import members
from cloudsite.network import service as network
from compute.models import (
    HostMapping,
    InstanceMapping,
    Migration,
    Move,
)
from placement import service as placement
from placement.service import Allocations


def switch(migration: Migration) -> bool:
    """Make the destination's bindings the active ones."""
    with locked(migration) as move:
        if not (move and move.is_open):
            return False
        network.switch_binding(str(migration.server_id), str(move.destination))
        return True


def settle(migration: Migration) -> bool:
    """Leave the server with the destination's claim and bindings, and nothing on the source."""
    with locked(migration) as move:
        if not (move and move.is_open):
            return False
        Move.objects.filter(pk=move.pk).update(is_open=False)
        network.bind(str(migration.server_id), str(move.destination))
        placement.release(str(migration.uuid))
        return True


def roll_back(migration: Migration) -> bool:
    """Leave the server as it was before. One that has been deleted meanwhile gets nothing back."""
    with locked(migration) as move:
        if move is None:
            _write(migration, is_open=False)
        if not (move and move.is_open):
            return False
        Move.objects.filter(pk=move.pk).update(is_open=False)
        server = str(migration.server_id)
        network.bind(server, move.source)
        if move.destination == move.source and not placement.holding(str(migration.uuid)).allocations:
            placement.amend(server, _owner(migration), remove=move.allocations)  # It only grew.
        else:
            placement.undo_move(server, str(migration.uuid), _owner(migration), destination=move.allocations)
        return True


@contextmanager
def locked(migration: Migration) -> Iterator[Move | None]:
    with transaction(CONTROL):
        lock(f"move:{migration.uuid}")
        yield Move.objects.filter(pk=migration.uuid).first()


def begin(migration: Migration, host: str, allocations: Allocations) -> None:
    server = str(migration.server_id)
    network.prepare_binding(server, host)
    source = _left_behind(placement.holding(server).allocations, migration.source, allocations)
    leaving, coming = exchange(source, allocations, in_place=host == migration.source)
    _write(migration, is_open=True, destination=host, allocations=coming)
    if source and not leaving:
        placement.amend(server, _owner(migration), add=coming)
    else:
        placement.move(server, str(migration.uuid), _owner(migration), source=leaving, destination=coming)


def exchange(old: Allocations, new: Allocations, *, in_place: bool) -> tuple[Allocations, Allocations]:
    """What a move hands over to its migration, and what it claims afresh for the server."""
    kept = _in_common(old, new) if in_place and counts_once() else {}
    return placement.merged(old, {}, kept), placement.merged(new, {}, kept)


def counts_once() -> bool:
    """Release 2 cannot roll back a resize in place whose migration holds nothing."""
    return members.current().finalized >= 3


def _in_common(old: Allocations, new: Allocations) -> Allocations:
    """What a server keeps through a resize in place. The migration must be able to claim the rest."""
    cloud = placement.cloud()
    common: dict[str, dict[str, int]] = {}
    for provider in filter(None, map(cloud.provider, old.keys() & new.keys())):
        for name, had in old[provider.uuid].items():
            kept, stock = min(had, new[provider.uuid].get(name, 0)), provider.stock.get(name)
            if kept == had or (stock and stock.allows(had - kept)):
                common.setdefault(provider.uuid, {})[name] = kept
    return common


def _left_behind(held: Allocations, source: str, destination: Allocations) -> Allocations:
    """All that is on the source, and what the destination replaces. The rest is some other service's."""
    host = HostMapping.objects.filter(name=source).values_list("uuid", flat=True).first()
    replaced = {name for resources in destination.values() for name in resources}
    return {
        provider: resources
        for provider, resources in held.items()
        if root_of(provider) == str(host) or replaced & resources.keys()
    }


def _write(migration: Migration, **fields: object) -> None:
    Move.objects.create(
        uuid=migration.uuid, mapping_id=migration.server_id, source=migration.source, **fields
    )


def _owner(migration: Migration) -> placement.Owner:
    owners = InstanceMapping.objects.values_list("project_id", "user_id")
    return placement.Owner(*owners.get(pk=migration.server_id), "INSTANCE")


def root_of(provider: str) -> str:
    """The host that a provider, such as a device, belongs to."""
    tree = placement.cloud().tree_of.get(provider)
    return tree.root.uuid if tree else provider
