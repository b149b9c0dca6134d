"""Choose and claim the host that a server moves to. `store.moves` takes the move on from there."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from uuid import UUID

from cloudsite.core.errors import BadRequest
from cloudsite.volumes import service as volumes
from compute import hardware, scheduler
from compute.models import EmbeddedFlavor, Host, HostMapping, Migration, MigrationType, Move, RequestSpec
from compute.scheduler.requests import not_on, only_on
from compute.store import moves
from compute.store.holdings.claim import counts_once
from placement import service as placement


class NoDestination(BadRequest):
    """The message names no host, so the server's owner may read it."""


@dataclass(frozen=True, slots=True)
class DestinationRequest:
    """What a move asks of its destination. Operations store it under the key `wish`."""

    host: str | None = None
    """By name. None leaves the choice to the scheduler."""
    may_stay: bool = False
    """The source is a candidate too, and the first, as in a resize that no other host can take."""
    forced: bool = False
    """Overrule the server's zone and hints. Capacity and its group's policy hold all the same."""


@dataclass(frozen=True, slots=True)
class Evacuation:
    """What more a server asks of its destination when its host is down."""

    among: Collection[Host] | None = None
    """Those that can take over its disks, if it must keep them."""
    avoid: Collection[Host] = ()
    traits: Sequence[str] = ()
    """Those of an image that replaces its own."""

    def narrow(self, request: placement.Request) -> placement.Request:
        request = replace(request, root_traits=request.root_traits & placement.Filter.of(self.traits))
        request = not_on(request, (str(host.uuid) for host in self.avoid))
        return request if self.among is None else only_on(request, (str(host.uuid) for host in self.among))


def requested_host(name: str) -> HostMapping:
    if mapping := HostMapping.objects.filter(name=name).first():
        return mapping
    raise BadRequest(f"Compute host {name} could not be found.")


def require_host_in(cell: str, name: str) -> None:
    """Refuse a destination that a user names and that no server of this cell could have."""
    if (theirs := requested_host(name).cell) != cell:
        raise BadRequest(
            f"Host {name} is in cell {theirs}, and the server is in cell {cell}. "
            "A server stays in its cell: name a host there, or none."
        )


def choose(
    server: UUID,
    source: str,
    wanted: DestinationRequest,
    flavor: EmbeddedFlavor | None = None,
    rules: Callable[[RequestSpec], Sequence[scheduler.Rule]] = scheduler.rules_for,
    *,
    machine: hardware.Stored = None,
    live: bool = False,
    evacuation: Evacuation | None = None,
) -> scheduler.Decision:
    """A host in the server's cell, under its own rules. It claims nothing. Raises NoDestination."""
    spec = RequestSpec.objects.select_related("mapping").get(pk=server)
    if flavor:
        spec.flavor = asdict(flavor)
    if machine is not None:
        spec.machine = machine
    if wanted.forced:
        spec.availability_zone, spec.hints = None, {}
    known = dict(HostMapping.objects.filter(name__in=[source, wanted.host]).values_list("name", "uuid"))
    if wanted.host and wanted.host not in known:
        raise NoDestination("No valid host was found. The requested host has been removed.")
    request = scheduler.request_for(
        spec,
        cell=spec.mapping.cell,
        host=known[wanted.host] if wanted.host else None,
        avoid=[known[source]] if source in known and not wanted.may_stay else [],
    )
    if source in known:
        request = scheduler.keeping_secure_boot(request, spec, known[source])
    request = scheduler.reaching(request, volumes.backends_of(str(server)))
    if evacuation:
        request, rules = evacuation.narrow(request), partial(scheduler.rules_for, evacuating=True)
    if wanted.may_stay and source in known and wanted.host in (None, source) and counts_once():
        held = placement.holding(str(server)).allocations
        in_place = replace(request, only=frozenset([str(known[source])]), replacing=held)
        if (decision := scheduler.choose(in_place, rules(spec), closed_cells_too=True)).choices:
            return decision
    request = scheduler.without(request, scheduler.unfit_to_receive(spec, source, live=live))
    decision = scheduler.choose(request, rules(spec), closed_cells_too=True)
    if not decision.choices:
        raise NoDestination(decision.refusal)
    return decision


def claim(migration: Migration, wanted: DestinationRequest, evacuation: Evacuation | None = None) -> str:
    """Choose the destination, claim it for the new flavor, and give the ports inactive bindings there.

    Returns its name, for the caller to write to the migration. A repeat returns the same one.
    """
    flavor, live = EmbeddedFlavor(**migration.new_flavor), migration.type == MigrationType.LIVE
    for lost in range(scheduler.RACES):
        if move := Move.objects.filter(pk=migration.uuid).first():
            if move.destination is None:
                raise NoDestination("The migration was rolled back before it had a destination.")
            return move.destination
        decision = choose(
            migration.server_id,
            migration.source,
            wanted,
            flavor,
            machine=migration.new_machine,
            live=live,
            evacuation=evacuation,
        )
        try:
            with moves.locked(migration) as move:
                if move is None:
                    (decision.without_preferences() if lost > scheduler.RACES // 2 else decision).confirm()
                    [choice] = decision.choices
                    moves.begin(migration, choice.host.name, choice.allocations)
        except scheduler.LOST_RACE:
            continue
        except placement.NothingToMove:
            raise NoDestination("The server has no claim on its host. Was it deleted in placement?") from None
    raise NoDestination("Too many servers are being placed at once. Try again.")
