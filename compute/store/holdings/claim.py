"""A server's claim in Placement, as a `Holding`.

While a move is open the migration holds the source's claim, and the server the destination's. A resize in
place has one guest, so the host is charged the larger of its two sizes and not their sum: the server holds
the new size, and the migration only what the old one has beyond that.
"""

from collections.abc import Sequence

from cloudsite.core.fleet import members
from compute.models import EmbeddedFlavor, HostMapping, InstanceMapping, Migration, Move
from compute.store.flavor_requests import amounts_for
from compute.store.holdings.claim_audit import ClaimAudit, allocations_of, room_on
from compute.store.holdings.protocol import Assignment, Held, NewServer, Recorded
from placement import service as placement
from placement.service import INSTANCE, Allocations


class Claim(ClaimAudit):
    def reserve(self, servers: Sequence[NewServer]) -> None:
        placement.claim(*(_claim_for(new.assignment) for new in servers))

    def bind(self, assignment: Assignment) -> None:
        claim = _claim_for(assignment)
        if assignment.generation is None:
            placement.amend(assignment.server, claim.owner, add=assignment.allocations)
        else:
            placement.claim(claim)

    def unbind(self, server: str) -> None:
        placement.release(server)

    def prepare_move(self, move: Move) -> None:
        server, owner = str(move.mapping_id), _owner(move)
        source = _left_behind(placement.holding(server).allocations, move.source, move.allocations)
        leaving, coming = exchange(source, move.allocations, in_place=move.destination == move.source)
        if coming != move.allocations:
            Move.objects.filter(pk=move.pk).update(allocations=coming)
        if source and not leaving:
            placement.amend(server, owner, add=coming)
        else:
            placement.move(server, str(move.uuid), owner, source=leaving, destination=coming)

    def switch(self, move: Move) -> None:
        """Both hosts stay claimed until the move ends."""

    def settle(self, move: Move) -> None:
        placement.release(str(move.uuid))

    def roll_back(self, move: Move) -> None:
        server = str(move.mapping_id)
        if move.destination == move.source and not placement.holding(str(move.uuid)).allocations:
            placement.amend(server, _owner(move), remove=move.allocations)  # It only grew.
        else:
            placement.undo_move(server, str(move.uuid), _owner(move), destination=move.allocations)

    def quarantine(self, server: str, host: str) -> None:
        """A silent host takes no new servers, so its room needs no keeping."""

    def release(self, server: str) -> None:
        placement.release(server)


def host_of(server: str) -> str | None:
    """The name of the host on which the server has a claim."""
    roots = {root_of(each) for each in placement.holding(server).allocations}
    return HostMapping.objects.filter(uuid__in=roots).values_list("name", flat=True).first()


def root_of(provider: str) -> str:
    return placement.cloud().root_of(provider)


def exchange(old: Allocations, new: Allocations, *, in_place: bool) -> tuple[Allocations, Allocations]:
    """What a move hands over to its migration, and what it claims afresh for the server."""
    kept = _in_common(old, new) if in_place and counts_once() else {}
    return placement.merged(old, {}, kept), placement.merged(new, {}, kept)


def reclaim_source(resize: Migration, server: Recorded, held: Held) -> Allocations:
    """Claim the old size again for a resize that awaits confirming. Returns what its move had claimed."""
    new = allocations_of(each for each in held.claim if each.resource_class in amounts_for(server.flavor))
    in_place = resize.source == server.host
    room = room_on(resize.source, EmbeddedFlavor(**resize.old_flavor), replacing=new if in_place else None)
    leaving, coming = exchange(room, new, in_place=in_place)
    owner = placement.Owner(server.project_id, server.user_id, placement.MIGRATION)
    placement.amend(str(resize.uuid), owner, add=leaving)
    return coming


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


def _claim_for(assignment: Assignment) -> placement.Claim:
    owner = placement.Owner(assignment.project_id, assignment.user_id, INSTANCE)
    return placement.Claim(assignment.server, assignment.allocations, owner, assignment.generation)


def _owner(move: Move) -> placement.Owner:
    owners = InstanceMapping.objects.values_list("project_id", "user_id")
    return placement.Owner(*owners.get(pk=move.mapping_id), INSTANCE)
