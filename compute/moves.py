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

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from uuid import UUID

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from compute import scheduler
from compute.models import (
    EmbeddedFlavor,
    HostMapping,
    InstanceMapping,
    Migration,
    MigrationType,
    Move,
    RequestSpec,
    Server,
)
from placement import service as placement
from placement.service import Allocations

RACES = 50
"""How often a move chooses again. It loses a race only to another that was placed."""


class NoDestination(BadRequest):
    """The message names no host, so the server's owner may read it."""


@dataclass(frozen=True, slots=True)
class Wish:
    host: str | None = None
    """By name. None leaves the choice to the scheduler."""
    may_stay: bool = False
    """The source is a candidate too, and the first, as in a resize that no other host can take."""
    forced: bool = False
    """Overrule the server's zone and hints. Capacity and its group's policy hold all the same."""


def record(
    caller: Caller, server: Server, type: MigrationType, flavor: EmbeddedFlavor | None = None
) -> Migration:
    return Migration.objects.create(
        server=server,
        type=type,
        source=str(server.host),
        old_flavor=server.flavor,
        new_flavor=asdict(flavor) if flavor else server.flavor,
        user_id=caller.user_id,
        project_id=caller.project_id,
    )


def require_host_in(cell: str, name: str) -> None:
    """Refuse a destination that a user names and that no server of this cell could have."""
    theirs = HostMapping.objects.filter(name=name).values_list("cell", flat=True).first()
    if theirs is None:
        raise BadRequest(f"Compute host {name} could not be found.")
    if theirs != cell:
        raise BadRequest(
            f"Host {name} is in cell {theirs}, and the server is in cell {cell}. "
            "A server stays in its cell: name a host there, or none."
        )


def choose(
    server: UUID,
    source: str,
    wish: Wish,
    flavor: EmbeddedFlavor | None = None,
    rules: Callable[[RequestSpec], Sequence[scheduler.Rule]] = scheduler.rules_for,
) -> scheduler.Decision:
    """A host in the server's cell, under its own rules. It claims nothing. Raises NoDestination."""
    spec = RequestSpec.objects.select_related("mapping").get(pk=server)
    if flavor:
        spec.flavor = asdict(flavor)
    if wish.forced:
        spec.availability_zone, spec.hints = None, {}
    known = dict(HostMapping.objects.filter(name__in=[source, wish.host]).values_list("name", "uuid"))
    if wish.host and wish.host not in known:
        raise NoDestination("No valid host was found. The requested host has been removed.")
    request = scheduler.request_for(
        spec,
        cell=spec.mapping.cell,
        host=known[wish.host] if wish.host else None,
        avoid=[known[source]] if source in known and not wish.may_stay else [],
    )
    if wish.may_stay and source in known and wish.host in (None, source) and _counts_once():
        held = placement.holding(str(server)).allocations
        in_place = replace(request, only=frozenset([str(known[source])]), replacing=held)
        if (decision := scheduler.choose(in_place, rules(spec), closed_cells_too=True)).choices:
            return decision
    decision = scheduler.choose(request, rules(spec), closed_cells_too=True)
    if not decision.choices:
        raise NoDestination(decision.refusal)
    return decision


def claim(migration: Migration, wish: Wish) -> str:
    """Choose the destination, claim it for the new flavor, and give the ports inactive bindings there.

    Returns its name, for the caller to write to the migration. A repeat returns the same one.
    """
    flavor = EmbeddedFlavor(**migration.new_flavor)
    for lost in range(RACES):
        if move := Move.objects.filter(pk=migration.uuid).first():
            if move.destination is None:
                raise NoDestination("The migration was rolled back before it had a destination.")
            return move.destination
        decision = choose(migration.server_id, migration.source, wish, flavor)
        try:
            with _holding(migration) as move:
                if move is None:
                    _open(migration, decision.content_with_less() if lost > RACES // 2 else decision)
        except scheduler.LOST_RACE:
            continue
        except placement.NothingToMove:
            raise NoDestination("The server has no claim on its host. Was it deleted in placement?") from None
    raise NoDestination("Too many servers are being placed at once. Try again.")


def switch(migration: Migration) -> bool:
    """Make the destination's bindings the active ones."""
    with _holding(migration) as move:
        if not (move and move.is_open):
            return False
        network.switch_binding(str(migration.server_id), str(move.destination))
        return True


def settle(migration: Migration) -> bool:
    """Leave the server with the destination's claim and bindings, and nothing on the source."""
    with _holding(migration) as move:
        if not (move and move.is_open):
            return False
        Move.objects.filter(pk=move.pk).update(is_open=False)
        network.bind(str(migration.server_id), str(move.destination))
        placement.release(str(migration.uuid))
        return True


def roll_back(migration: Migration) -> bool:
    """Leave the server as it was before. One that has been deleted meanwhile gets nothing back."""
    with _holding(migration) as move:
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
def _holding(migration: Migration) -> Iterator[Move | None]:
    with transaction(CONTROL):
        lock(f"move:{migration.uuid}")
        yield Move.objects.filter(pk=migration.uuid).first()


def _open(migration: Migration, decision: scheduler.Decision) -> None:
    decision.confirm()
    server, (choice,) = str(migration.server_id), decision.choices
    network.prepare_binding(server, choice.host.name)
    source = _left_behind(placement.holding(server).allocations, migration.source, choice.allocations)
    leaving, coming = exchange(source, choice.allocations, in_place=choice.host.name == migration.source)
    _write(migration, is_open=True, destination=choice.host.name, allocations=coming)
    if source and not leaving:
        placement.amend(server, _owner(migration), add=coming)
    else:
        placement.move(server, str(migration.uuid), _owner(migration), source=leaving, destination=coming)


def exchange(old: Allocations, new: Allocations, *, in_place: bool) -> tuple[Allocations, Allocations]:
    """What a move hands over to its migration, and what it claims afresh for the server."""
    kept = _in_common(old, new) if in_place and _counts_once() else {}
    return placement.merged(old, {}, kept), placement.merged(new, {}, kept)


def _counts_once() -> bool:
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
        if scheduler.root_of(provider) == str(host) or replaced & resources.keys()
    }


def _write(migration: Migration, **fields: object) -> None:
    Move.objects.create(
        uuid=migration.uuid, mapping_id=migration.server_id, source=migration.source, **fields
    )


def _owner(migration: Migration) -> placement.Owner:
    owners = InstanceMapping.objects.values_list("project_id", "user_id")
    return placement.Owner(*owners.get(pk=migration.server_id), "INSTANCE")
