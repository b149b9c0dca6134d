"""A server's claim in Placement, as a `Holding`.

While a move is open the migration holds the source's claim, and the server the destination's. A resize in
place has one guest, so the host is charged the larger of its two sizes and not their sum: the server holds
the new size, and the migration only what the old one has beyond that.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from django.db.models import Q

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet import members
from compute.models import EmbeddedFlavor, HostMapping, InstanceMapping, Migration, Move
from compute.states import State
from compute.store.flavor_requests import amounts_for, request_of
from compute.store.holdings.protocol import Assignment, Held, Mismatch, NewServer, Reading, Recorded, Share
from placement import service as placement
from placement.service import INSTANCE, MIGRATION, Allocations

OUR_CONSUMERS = (INSTANCE, MIGRATION)


class Claim:
    mismatches: Collection[str] = ("claim_leaked", "claim_wrong")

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

    def read(self, found: Reading, only: Collection[str] | None) -> None:
        claims, cloud = placement.every_allocation(), placement.cloud()
        names = {str(uuid): name for uuid, name in HostMapping.objects.values_list("uuid", "name")}
        shares: dict[str, set[Share]] = defaultdict(set)
        for consumer, provider, name, amount in claims:
            shares[consumer].add(Share(provider, name, amount, names.get(cloud.root_of(provider))))

        migrating = [uuid for uuid, *_ in placement.consumers(type=MIGRATION)]
        moves = Move.objects.filter(Q(is_open=True) | Q(pk__in=migrating))
        for uuid, server, source in moves.values_list("uuid", "mapping", "source"):
            shares.pop(str(uuid), None)
            if only is None or str(server) in only:
                found.of(server).moves.add(str(uuid))
                found.of(server).move_sources.add(source)

        for consumer, claim in shares.items():
            relevant = consumer in found or any(share.host for share in claim)
            if relevant and (only is None or consumer in only):
                found.of(consumer).claim = claim
        for consumer, consumer_type, generation in placement.consumers(only):
            if consumer in found:
                found.of(consumer).consumer_type, found.of(consumer).generation = consumer_type, generation

    def audit(self, held: Held, server: Recorded | None) -> Iterator[Mismatch]:
        claimed = ", ".join(sorted(held.claimed_hosts))
        if server is None:
            if claimed and held.consumer_type in OUR_CONSUMERS:
                problem = f"No server or migration owns the claim on {claimed}."
                yield Mismatch("claim_leaked", problem, "Free it.")
            return
        problem = f"The server is {server.whereabouts}, and has a claim on {claimed or 'no host'}."
        repair = f"Claim its flavor on {server.host} alone."
        if server.host is None:
            if claimed:
                yield Mismatch("claim_leaked", problem, "Free it.")
        elif held.claimed_hosts != {server.host}:
            yield Mismatch("claim_wrong", problem, repair)
        elif wrong := ", ".join(_wrong_amounts(held, server.flavor)):
            yield Mismatch("claim_wrong", f"The server's claim differs from its flavor in {wrong}.", repair)

    def repair(self, held: Held, server: Recorded | None) -> None:
        """What other services have added to a living server's claim stays."""
        if server is None or server.state == State.DELETED:
            placement.release(held.uuid)
            return
        ours = amounts_for(server.flavor) if server.host else ()
        nearby = (each for each in held.claim if each.host in (None, server.host))
        kept = (each for each in nearby if each.resource_class not in ours)
        owner = placement.Owner(server.project_id, server.user_id, INSTANCE)
        with transaction(CONTROL):
            placement.claim(placement.Claim(held.uuid, allocations_of(kept), owner, held.generation))
            if server.host:
                placement.amend(held.uuid, owner, add=room_on(server.host, server.flavor))


def host_of(server: str) -> str | None:
    """The name of the host on which the server has a claim."""
    roots = {placement.cloud().root_of(each) for each in placement.holding(server).allocations}
    return HostMapping.objects.filter(uuid__in=roots).values_list("name", flat=True).first()


def exchange(old: Allocations, new: Allocations, *, in_place: bool) -> tuple[Allocations, Allocations]:
    """What a move hands over to its migration, and what it claims afresh for the server."""
    kept = _in_common(old, new) if in_place and counts_once() else {}
    return placement.merged(old, {}, kept), placement.merged(new, {}, kept)


def reclaim_source(resize: Migration, server: Recorded, held: Held) -> Allocations:
    """Claim the old size again for a resize that awaits confirming. Returns what its move had claimed."""
    new = allocations_of(each for each in held.claim if each.resource_class in amounts_for(server.flavor))
    in_place = resize.source == server.host
    old = EmbeddedFlavor(**resize.old_flavor).on_host(server.boots_from_volume)
    room = room_on(resize.source, old, replacing=new if in_place else None)
    leaving, coming = exchange(room, new, in_place=in_place)
    owner = placement.Owner(server.project_id, server.user_id, placement.MIGRATION)
    placement.amend(str(resize.uuid), owner, add=leaving)
    return coming


def room_on(host: str, flavor: EmbeddedFlavor, replacing: Allocations | None = None) -> Allocations:
    """Even on a disabled host, which keeps the servers that it has."""
    for mapping in HostMapping.objects.filter(name=host):
        request = replace(request_of(flavor), only=frozenset([str(mapping.uuid)]), replacing=replacing or {})
        for fit in placement.find_hosts(request, limit=1):
            return fit.allocations
    raise Conflict(f"Host {host} has no room for the server's claim. Make room, and repair again.")


def allocations_of(shares: Iterable[Share]) -> Allocations:
    held: dict[str, dict[str, int]] = {}
    for share in shares:
        held.setdefault(share.provider, {})[share.resource_class] = share.amount
    return held


def _wrong_amounts(held: Held, flavor: EmbeddedFlavor) -> list[str]:
    """A share may be on a sharing provider, and other services may add to a claim there."""
    anywhere, on_host = Counter[str](), Counter[str]()
    for share in held.claim:
        anywhere[share.resource_class] += share.amount
        on_host[share.resource_class] += share.amount if share.host else 0
    wanted = amounts_for(flavor)
    return sorted(name for name, amount in wanted.items() if not on_host[name] <= amount <= anywhere[name])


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
        if placement.cloud().root_of(provider) == str(host) or replaced & resources.keys()
    }


def _claim_for(assignment: Assignment) -> placement.Claim:
    owner = placement.Owner(assignment.project_id, assignment.user_id, INSTANCE)
    return placement.Claim(assignment.server, assignment.allocations, owner, assignment.generation)


def _owner(move: Move) -> placement.Owner:
    owners = InstanceMapping.objects.values_list("project_id", "user_id")
    return placement.Owner(*owners.get(pk=move.mapping_id), INSTANCE)
