"""An immutable picture of every provider, cheap to bring up to date."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

SHARES_VIA_AGGREGATE = "MISC_SHARES_VIA_AGGREGATE"
MAX_AMOUNT = 2**31 - 1
_MAX_CAPACITY = 2**63 - 1  # A ratio may be as large as 3e38.

Resources = Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Stock:
    """One provider's inventory of one resource class, and how much of it is claimed."""

    total: int
    reserved: int = 0
    min_unit: int = 1
    max_unit: int = MAX_AMOUNT
    step_size: int = 1
    allocation_ratio: float = 1.0
    used: int = 0
    capacity: int = field(init=False)
    room: int = field(init=False)  # the most that one more consumer can take

    def __post_init__(self) -> None:
        capacity = min(int((self.total - self.reserved) * self.allocation_ratio), _MAX_CAPACITY)
        object.__setattr__(self, "capacity", capacity)
        object.__setattr__(self, "room", min(capacity - self.used, self.max_unit))

    @property
    def free(self) -> int:
        return max(self.capacity - self.used, 0)

    def allows(self, amount: int) -> bool:
        """Whether this is an amount that may be asked for at all."""
        return self.min_unit <= amount <= self.max_unit and not amount % self.step_size

    def fits(self, amount: int) -> bool:
        return self.min_unit <= amount <= self.room and not amount % self.step_size


@dataclass(frozen=True, slots=True)
class Provider:
    id: int
    uuid: str
    name: str = ""
    parent: str | None = None
    generation: int = 0
    stock: Mapping[str, Stock] = field(default_factory=dict)
    traits: frozenset[str] = frozenset()
    aggregates: frozenset[str] = frozenset()
    changed_at: float = 0.0

    @property
    def shares(self) -> bool:
        return SHARES_VIA_AGGREGATE in self.traits

    def claimed(self, amounts: Resources, times: int) -> Provider:
        """A copy with these amounts claimed so many `times` more, or freed if that is negative."""
        stock = {c: replace(s, used=s.used + times * amounts.get(c, 0)) for c, s in self.stock.items()}
        return replace(self, stock=stock)

    def fits(self, resources: Resources) -> bool:
        for resource_class, amount in resources.items():
            stock = self.stock.get(resource_class)
            if stock is None or not stock.fits(amount):
                return False
        return True


class Tree:
    """A root provider and its descendants: usually a host and its devices."""

    __slots__ = ("_lineages", "aggregates", "fullness", "id", "members", "root", "shown")

    def __init__(self, root: Provider, members: Iterable[Provider]) -> None:
        self.id = root.id
        self.root = root
        self.members = {member.uuid: member for member in sorted(members, key=_BY_ID)}
        self.aggregates = root.aggregates.union(*(m.aggregates for m in self.members.values()))
        self.fullness = (-self.free("MEMORY_MB"), -self.free("VCPU"), root.id)
        self._lineages: dict[str, frozenset[str]] = {}
        self.shown: dict[Hashable, Any] = {}
        """What the API has rendered of it. A tree never changes: the snapshot gets a new one instead."""

    def free(self, resource_class: str) -> int:
        stocks = (member.stock.get(resource_class) for member in self.members.values())
        return sum(stock.free for stock in stocks if stock)

    def lineage(self, provider: Provider) -> frozenset[str]:
        """The UUIDs of a member and of everything above it."""
        if (known := self._lineages.get(provider.uuid)) is None:
            uuids, above = [provider.uuid], provider
            while above.parent:
                above = self.members[above.parent]
                uuids.append(above.uuid)
            known = self._lineages[provider.uuid] = frozenset(uuids)
        return known


_BY_ID = attrgetter("id")
_BY_FULLNESS = attrgetter("fullness")


@dataclass(frozen=True, slots=True)
class Cloud:
    tree_of: dict[str, Tree] = field(default_factory=dict)  # by the UUID of any member
    oldest_first: list[Tree] = field(default_factory=list)
    emptiest_first: list[Tree] = field(default_factory=list)  # by free memory, then free CPUs
    sharing: dict[str, dict[str, Provider]] = field(default_factory=dict)  # by aggregate, UUID

    def root_of(self, provider: str) -> str:
        """The UUID of the host that a provider, such as a device, belongs to."""
        tree = self.tree_of.get(provider)
        return tree.root.uuid if tree else provider

    def provider(self, uuid: str) -> Provider | None:
        tree = self.tree_of.get(uuid)
        return tree.members[uuid] if tree else None

    def stands_alone(self, tree: Tree) -> bool:
        """Whether a tree is a single provider that neither lends to others nor borrows from them."""
        return len(tree.members) == 1 and (
            not self.sharing or self.sharing.keys().isdisjoint(tree.aggregates)
        )

    def lenders(self, tree: Tree) -> list[Provider]:
        """The providers outside a tree that share their resources with it."""
        if not self.sharing:
            return []
        found = {
            uuid: provider
            for aggregate in tree.aggregates
            for uuid, provider in self.sharing.get(aggregate, {}).items()
            if uuid not in tree.members
        }
        return sorted(found.values(), key=_BY_ID)

    def without(self, claimed: Mapping[str, Resources]) -> Cloud:
        """A copy in which these amounts, by provider, are free."""
        providers = filter(None, map(self.provider, claimed))
        return self.updated([each.claimed(claimed[each.uuid], times=-1) for each in providers])

    def updated(self, changed: Collection[Provider], removed: Collection[str] = ()) -> Cloud:
        """A copy with these providers put in and taken out. Only their trees are built again."""
        if not changed and not removed:
            return self
        touched = [*removed, *(p.uuid for p in changed), *(p.parent for p in changed if p.parent)]
        stale = {self.tree_of[uuid] for uuid in touched if uuid in self.tree_of}
        before = {uuid: member for tree in stale for uuid, member in tree.members.items()}
        after = {uuid: member for uuid, member in before.items() if uuid not in removed}
        after.update((provider.uuid, provider) for provider in changed)

        cloud = Cloud(
            self.tree_of.copy(),
            self.oldest_first.copy(),
            self.emptiest_first.copy(),
            self._sharing_with(before.values(), after.values()),
        )
        for uuid in before.keys() - after.keys():
            del cloud.tree_of[uuid]
        for tree in stale:
            del cloud.oldest_first[bisect_left(cloud.oldest_first, tree.id, key=_BY_ID)]
            rank = bisect_left(cloud.emptiest_first, tree.fullness, key=_BY_FULLNESS)
            del cloud.emptiest_first[rank]
        for tree in _grow_trees(after.values()):
            cloud.tree_of.update(dict.fromkeys(tree.members, tree))
            insort(cloud.oldest_first, tree, key=_BY_ID)
            insort(cloud.emptiest_first, tree, key=_BY_FULLNESS)
        return cloud

    def _sharing_with(
        self, before: Iterable[Provider], after: Iterable[Provider]
    ) -> dict[str, dict[str, Provider]]:
        leaving = [(agg, p) for p in before if p.shares for agg in p.aggregates]
        joining = [(agg, p) for p in after if p.shares for agg in p.aggregates]
        pools = {agg: dict(self.sharing.get(agg, {})) for agg, _ in leaving + joining}
        for aggregate, provider in leaving:
            del pools[aggregate][provider.uuid]
        for aggregate, provider in joining:
            pools[aggregate][provider.uuid] = provider
        return {agg: pool for agg, pool in (self.sharing | pools).items() if pool}


def _grow_trees(providers: Iterable[Provider]) -> Iterable[Tree]:
    children: dict[str | None, list[Provider]] = {}
    for provider in providers:
        children.setdefault(provider.parent, []).append(provider)
    for root in children.get(None, ()):
        members = [root]
        for member in members:
            members.extend(children.get(member.uuid, ()))
        yield Tree(root, members)
