"""Which nodes a request may take, and why there are none.

Waiting batches are served first come, first served. Each sets aside the nodes that it would take now, up
to its count, and nothing that came later may have those. So a large batch gathers nodes as they come
free, while requests that do not compete with it, or fit in what it leaves, go ahead.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Count, F, Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from baremetal.models import Batch, Demand, Node
from baremetal.states import AllocationState, Provision
from baremetal.store import providers
from cloudsite.core.db.prepared import Param, Prepared

_QUEUE = Prepared(
    lambda: (
        Batch.objects.filter(
            state=AllocationState.ALLOCATING.value, resource_class=Param("resource_class", models.CharField())
        )
        .defer("extra")
        .order_by("created_at", "pk")
    )
)


@dataclass(frozen=True, slots=True)
class Offer:
    """A node that qualifies for a batch."""

    node_id: int
    group: str | None
    """Its value of the property to spread by."""


class _FreeNode(NamedTuple):
    id: int
    uuid: str
    owner: str | None
    traits: set[str]
    properties: dict[str, Any]


def conditions(demand: Demand) -> Iterator[tuple[Q, str]]:
    """What a node must be, and how to say that some were not."""
    if demand.candidate_nodes:
        yield Q(uuid__in=demand.candidate_nodes), "not among the candidates"
    yield Q(resource_class=demand.resource_class), f"not of resource class {demand.resource_class}"
    for trait in demand.traits:
        # A search of the list's text works in both databases. No trait has a quote or a small letter.
        yield Q(traits__icontains=f'"{trait}"'), f"without trait {trait}"
    yield Q(instance_uuid=None), "already taken"
    yield Q(provision_state=Provision.AVAILABLE.value), "not in the available state"
    yield Q(maintenance=False), "in maintenance"
    yield Q(power_state__isnull=False), "with an unknown power state"
    if claimed := providers.claimed_by_others(demand.resource_class):
        yield ~Q(uuid__in=claimed), "claimed in Placement by something else"


def qualifying(demand: Demand) -> QuerySet[Node]:
    return _considered(demand).filter(*(condition for condition, _ in conditions(demand)))


def batches_ahead_of(demand: Demand) -> list[Batch]:
    queue = _QUEUE.all(resource_class=demand.resource_class)
    return list(takewhile(lambda b: b.uuid != demand.uuid and b.created_at <= demand.created_at, queue))


def set_aside(queue: Sequence[Batch]) -> set[int]:
    """The nodes that are kept for these batches, which are of one class. One query, however many they are."""
    kept: set[int] = set()
    free = _free_by_owner(queue)
    pools: dict[str, list[Offer]] = {}
    for batch in queue:
        if batch.owner not in free:
            continue
        kind = repr((batch.traits, batch.candidate_nodes, batch.owner, batch.spread_by))
        if kind not in pools:
            pools[kind] = _offers_among(free[batch.owner], batch)
        chosen = choose(pools[kind], batch.count, batch.max_per_group, without=kept)
        if len(chosen) == batch.count or batch.wait_until > timezone.now():
            kept.update(chosen)
    return kept


def offers(batch: Batch) -> list[Offer]:
    """In a fixed order, so that every worker makes the same plan. Locked nodes come last."""
    return _offers_among(_in_order(qualifying(batch)), batch)


def ahead_of_same_owner(batch: Batch) -> int:
    """How many of its owner's batches have waited longer, for any class."""
    waiting = Batch.objects.filter(state=AllocationState.ALLOCATING.value, owner=batch.owner)
    return waiting.filter(pk__lt=batch.pk).count()


def choose(
    pool: Sequence[Offer], count: int, max_per_group: int | None, *, without: Collection[int] = ()
) -> list[int]:
    """Up to `count` nodes, spread as evenly as can be: one from each group, then a second, and so on."""
    seen: Counter[str | None] = Counter()
    ranked: list[tuple[int, int, int]] = []
    for offer in pool:
        if offer.node_id not in without:
            seen[offer.group] += 1
            if max_per_group is None or seen[offer.group] <= max_per_group:
                ranked.append((seen[offer.group], len(ranked), offer.node_id))
    return [node_id for _, _, node_id in sorted(ranked)[:count]]


def explain(demand: Demand, kept: Collection[int]) -> str:
    """How many nodes each condition removed, in turn."""
    stages = [*conditions(demand)]
    if kept:
        stages.append((~Q(pk__in=kept), "kept for batches that came first"))
    stages.append((Q(locked_by=None), "locked by other work"))
    passed, counts = Q(), {"all": Count("pk")}
    for number, (condition, _) in enumerate(stages):
        passed &= condition
        counts[f"after_{number}"] = Count("pk", filter=passed)
    left = list(_considered(demand).aggregate(**counts).values())
    whose = f" owned by {demand.owner}" if demand.owner else ""
    removed = [
        f"{before - after} {phrase}"
        for (_, phrase), before, after in zip(stages, left, left[1:], strict=False)
        if before != after
    ]
    return f"Of {left[0]} node{pluralize(left[0])}{whose}: {', '.join([*removed, f'{left[-1]} left'])}."


def _in_order(nodes: QuerySet[Node]) -> list[_FreeNode]:
    ordered = nodes.order_by(F("locked_by").asc(nulls_first=True), "pk")
    rows = ordered.values_list("pk", "uuid", "owner", "traits", "properties")
    return [_FreeNode(pk, str(uuid), owner, set(traits), more) for pk, uuid, owner, traits, more in rows]


def _free_by_owner(queue: Sequence[Batch]) -> dict[str | None, list[_FreeNode]]:
    """The nodes that each owner's batches could have. Under None are all, for batches with no owner."""
    if not queue:
        return {}
    nodes = qualifying(Batch(resource_class=queue[0].resource_class))
    owners = {batch.owner for batch in queue}
    free: dict[str | None, list[_FreeNode]] = {}
    for node in _in_order(nodes if None in owners else nodes.filter(owner__in=owners)):
        for owner in {None, node.owner}:
            free.setdefault(owner, []).append(node)
    return free


def _offers_among(nodes: Sequence[_FreeNode], batch: Batch) -> list[Offer]:
    traits, candidates = set(batch.traits), set(batch.candidate_nodes)
    fitting = [
        node for node in nodes if traits <= node.traits and (not candidates or node.uuid in candidates)
    ]
    if batch.spread_by is None:
        return [Offer(node.id, None) for node in fitting]
    groups = ((node.id, node.properties.get(batch.spread_by)) for node in fitting)
    return [Offer(pk, str(group)) for pk, group in groups if group is not None]


def _considered(demand: Demand) -> QuerySet[Node]:
    return Node.objects.filter(owner=demand.owner) if demand.owner else Node.objects.all()
