"""The audit's half of the `Claim` holding: read servers' claims, judge them and repair them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from django.db.models import Q

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from compute.models import EmbeddedFlavor, HostMapping, Move
from compute.states import State
from compute.store.flavor_requests import amounts_for, request_of
from compute.store.holdings.protocol import Held, Mismatch, Reading, Recorded, Share
from placement import service as placement
from placement.service import INSTANCE, MIGRATION, Allocations

OUR_CONSUMERS = (INSTANCE, MIGRATION)


class ClaimAudit:
    mismatches: Collection[str] = ("claim_leaked", "claim_wrong")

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
                yield Mismatch(
                    "claim_leaked", f"No server or migration owns the claim on {claimed}.", "Free it."
                )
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
        kept = (
            each
            for each in held.claim
            if each.host in (None, server.host) and each.resource_class not in ours
        )
        owner = placement.Owner(server.project_id, server.user_id, INSTANCE)
        with transaction(CONTROL):
            placement.claim(placement.Claim(held.uuid, allocations_of(kept), owner, held.generation))
            if server.host:
                placement.amend(held.uuid, owner, add=room_on(server.host, server.flavor))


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
