"""Fills every slot of a request from one tree, lazily and without trying the hopeless.

This is a depth-first search. Three things keep it from exploding on many identical devices:

- Counting. If the providers cannot hold the sum of the amounts, or the number of slots, or give
  each isolated slot a provider of its own, nothing is tried.
- Symmetry. Providers that the request cannot tell apart have one *kind*. A partial choice that led
  nowhere is remembered by its kinds, so none of its permutations is explored again.
- Fairness. The problem is NP-hard all the same, so the search yields None every so often, and
  the caller gives other trees a turn and watches the clock.
"""

from collections import Counter
from collections.abc import Generator, Hashable, Iterator, Sequence
from itertools import product
from math import prod

from placement.solver.cloud import Provider, Tree
from placement.solver.request import UNNAMED
from placement.solver.slots import Plan, Slot

Choice = Sequence[Provider]  # a provider for each slot, in the plan's order

STEPS_PER_TURN = 500
SMALL_ENOUGH_TO_TRY_ALL = 64


def choices(plan: Plan, tree: Tree, lenders: Sequence[Provider]) -> Iterator[Choice | None]:
    options = plan.options(tree, lenders)
    if options is None:
        return iter(())
    if plan.independent:
        return product(*options)
    if prod(map(len, options)) <= SMALL_ENOUGH_TO_TRY_ALL:
        return _Search(plan, options).fill(0)
    if not _enough_room(plan, options) or not _can_isolate(plan.slots, options):
        return iter(())
    return _SymmetricSearch(plan, options).fill(0)


class _Search:
    def __init__(self, plan: Plan, options: list[list[Provider]]) -> None:
        self.plan = plan
        self.options = options
        # The unnamed group goes first, to settle its traits; then the slots with least choice.
        slots = plan.slots
        self.order = sorted(range(len(slots)), key=lambda i: (bool(slots[i].name), len(options[i])))
        self.unnamed = [i for i in self.order if slots[i].name == UNNAMED]
        self.chosen = [able[0] for able in options]
        self.taken: dict[tuple[int, str], int] = {}
        self.isolated: set[int] = set()
        # For each same-subtree set, the depth and the index of each of its slots.
        self.subtrees: list[list[tuple[int, int]]] = [[] for _ in plan.request.same_subtree]
        for depth, index in enumerate(self.order):
            for subtree in slots[index].subtrees:
                self.subtrees[subtree].append((depth, index))
        self.steps = 0

    def fill(self, depth: int) -> Generator[Choice | None, None, bool]:
        """Yield every way to fill the slots from `depth` on; return whether there was one."""
        index = self.order[depth]
        slot, taken = self.plan.slots[index], self.taken
        last = depth + 1 == len(self.order)
        found = False
        for provider in self.options[index]:
            self.steps += 1
            if not self.steps % STEPS_PER_TURN:
                yield None
            self.chosen[index] = provider
            if not self._allowed(depth, slot, provider):
                continue
            if last:
                found = True
                yield tuple(self.chosen)
                continue
            for name, amount in slot.contested:
                taken[provider.id, name] = taken.get((provider.id, name), 0) + amount
            if slot.isolated:
                self.isolated.add(provider.id)
            found |= yield from self.fill(depth + 1)
            for name, amount in slot.contested:
                taken[provider.id, name] -= amount
            if slot.isolated:
                self.isolated.remove(provider.id)
        return found

    def _allowed(self, depth: int, slot: Slot, provider: Provider) -> bool:
        for name, amount in slot.contested:
            if self.taken.get((provider.id, name), 0) + amount > provider.stock[name].room:
                return False
        if slot.isolated and provider.id in self.isolated:
            return False
        if self.plan.spread_traits and depth + 1 == len(self.unnamed):
            traits = frozenset().union(*(self.chosen[i].traits for i in self.unnamed))
            if any(map(traits.isdisjoint, self.plan.spread_traits)):
                return False
        if not self.plan.request.nested and self._has_relative(depth, provider):
            return False
        for subtree in slot.subtrees:  # noqa: SIM110 (all() is slower, and this is the hot loop)
            if not self._may_have_top(depth, subtree):
                return False
        return True

    def _has_relative(self, depth: int, provider: Provider) -> bool:
        family = self.plan.cloud.tree_of[provider.uuid].members
        earlier = (self.chosen[i] for i in self.order[:depth])
        return any(other is not provider and other.uuid in family for other in earlier)

    def _may_have_top(self, depth: int, subtree: int) -> bool:
        """Whether a provider above all of a same-subtree set so far is, or may yet be, in it."""
        members = self.subtrees[subtree]
        chosen = [self.chosen[index] for at, index in members if at <= depth]
        if len(chosen) == 1:
            return True
        above = frozenset.intersection(*map(self._lineage, chosen))
        for provider in chosen:
            if provider.uuid in above:
                return True
        for _, index in members[len(chosen) :]:
            for provider in self.options[index]:
                if provider.uuid in above:
                    return True
        return False

    def _lineage(self, provider: Provider) -> frozenset[str]:
        return self.plan.cloud.tree_of[provider.uuid].lineage(provider)


class _SymmetricSearch(_Search):
    def __init__(self, plan: Plan, options: list[list[Provider]]) -> None:
        super().__init__(plan, options)
        self.provider_kinds: dict[int, int] = {}
        self.slot_kinds = _numbered([(s.name == UNNAMED, s.contested, s.subtrees) for s in plan.slots])
        self.dead_ends: dict[int, set[Hashable]] = {}

    def fill(self, depth: int) -> Generator[Choice | None, None, bool]:
        if depth in self.dead_ends and self._shape(depth) in self.dead_ends[depth]:
            return False
        found = yield from super().fill(depth)
        if not found:
            self.dead_ends.setdefault(depth, set()).add(self._shape(depth))
        return found

    def _shape(self, depth: int) -> Hashable:
        """All that the remaining slots can observe of the choices made so far."""
        self.provider_kinds = self.provider_kinds or self._classify_providers()
        served: dict[int, list[int]] = {}
        for index in self.order[:depth]:
            served.setdefault(self.chosen[index].id, []).append(self.slot_kinds[index])
        return tuple(sorted((self.provider_kinds[i], *sorted(s)) for i, s in served.items()))

    def _classify_providers(self) -> dict[int, int]:
        plan = self.plan
        providers = {provider.id: provider for able in self.options for provider in able}
        slots_of: dict[int, list[int]] = {number: [] for number in providers}
        for index, able in enumerate(self.options):
            for provider in able:
                slots_of[provider.id].append(index)
        ancestors = {u for p in providers.values() for u in self._lineage(p) if u != p.uuid}

        def position(provider: Provider) -> Hashable:
            if plan.request.nested and not plan.request.same_subtree:
                return None
            is_leaf = provider.parent and provider.uuid not in ancestors
            return ("under", provider.parent) if is_leaf else provider.uuid

        def kind(provider: Provider) -> Hashable:
            stocks = ((name, provider.stock.get(name)) for name in plan.contested)
            return (
                tuple(slots_of[provider.id]),
                tuple(stock and min(stock.room, plan.totals[name]) for name, stock in stocks),
                tuple(map(provider.traits.isdisjoint, plan.spread_traits)),
                position(provider),
            )

        return dict(zip(providers, _numbered([kind(p) for p in providers.values()]), strict=True))


def _numbered(values: Sequence[Hashable]) -> list[int]:
    """Small integers that are equal where the values are."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]


def _enough_room(plan: Plan, options: list[list[Provider]]) -> bool:
    for name in plan.contested:
        asking = [i for i, slot in enumerate(plan.slots) if name in slot.resources]
        rooms = {p.id: p.stock[name].room for i in asking for p in options[i]}.values()
        if sum(rooms) < plan.totals[name]:
            return False
        at_least = 0
        amounts = Counter(plan.slots[i].resources[name] for i in asking)
        for amount in sorted(amounts, reverse=True):
            at_least += amounts[amount]
            if sum(room // amount for room in rooms) < at_least:
                return False
    return True


def _can_isolate(slots: Sequence[Slot], options: list[list[Provider]]) -> bool:
    """Whether each isolated slot can have its own provider: a bipartite matching."""
    holder: dict[int, int] = {}

    def seat(index: int, asked: set[int]) -> bool:
        for provider in options[index]:
            if provider.id not in asked:
                asked.add(provider.id)
                if provider.id not in holder or seat(holder[provider.id], asked):
                    holder[provider.id] = index
                    return True
        return False

    return all(seat(index, set()) for index, slot in enumerate(slots) if slot.isolated)
