"""Splits a request into slots, each filled by one provider, and finds who may fill them."""

from collections.abc import Sequence
from dataclasses import dataclass

from placement.solver.cloud import Cloud, Provider, Resources, Tree
from placement.solver.request import UNNAMED, Filter, Group, Request


@dataclass(frozen=True, slots=True)
class Slot:
    """A named group, or one resource class of the unnamed group."""

    name: str
    resources: Resources
    contested: tuple[tuple[str, int], ...]  # its amounts of classes that other slots ask for too
    isolated: bool
    subtrees: tuple[int, ...]  # its places in `Request.same_subtree`


class Plan:
    """What can be worked out about a request before looking at any tree."""

    def __init__(self, cloud: Cloud, request: Request) -> None:
        self.cloud = cloud
        self.request = request
        self.totals = request.totals
        self.groups = [(name, group, _split(request, name)) for name, group in request.groups.items()]
        self.slots = [slot for _, _, slots in self.groups for slot in slots]
        self.isolates = sum(slot.isolated for slot in self.slots) > 1
        self.contested = {name for slot in self.slots for name, _ in slot.contested}
        self.spread_traits = request.groups.get(UNNAMED, Group()).traits.any_of_each
        self.independent = request.nested and not (
            self.isolates or self.contested or self.spread_traits or request.same_subtree
        )

        groups = request.groups.values()
        self._pinned = {self.cloud.tree_of.get(g.in_tree) for g in groups if g.in_tree}
        self._traits = _merged([request.root_traits, *(group.traits for group in groups)])
        self._member_of = _merged([group.member_of for group in groups])
        self._filtered = bool(self._traits or self._member_of or self._pinned or self.isolates)
        self._amounts = [item for group in groups for item in group.resources.items()]

    def fits_alone(self, tree: Tree) -> bool:
        """Whether a lone provider serves the whole request: the short cut for a plain host."""
        host = tree.root
        if self._filtered and (
            self.isolates
            or not self._member_of.accepts(host.aggregates)
            or not self._traits.accepts(host.traits)
            or not self._pinned <= {tree}
        ):
            return False
        stocks = host.stock
        for resource_class, amount in self._amounts:
            stock = stocks.get(resource_class)
            if stock is None or not stock.fits(amount):
                return False
        return not self.contested or all(self.totals[c] <= stocks[c].room for c in self.contested)

    def options(self, tree: Tree, lenders: Sequence[Provider]) -> list[list[Provider]] | None:
        """For each slot the providers that could fill it, or None if some slot has none."""
        if not self.request.root_traits.accepts(tree.root.traits):
            return None
        everyone = [*tree.members.values(), *lenders]
        options = []
        for name, group, slots in self.groups:
            pool = everyone
            if name != UNNAMED and group.resources:  # One provider serves it, and few have its classes.
                first = next(iter(group.resources))
                pool = [provider for provider in pool if first in provider.stock]
            if group.in_tree:
                pool = self.in_tree(name, tree, pool)
            if group.member_of:
                pool = self.member_of(name, tree, pool)
            if group.traits:
                pool = self.with_traits(name, pool)
            for slot in slots:
                able = [provider for provider in pool if provider.fits(slot.resources)]
                if not able:
                    return None
                options.append(able)
        return options

    def in_tree(self, name: str, tree: Tree, pool: list[Provider]) -> list[Provider]:
        wanted = self.cloud.tree_of.get(self.request.groups[name].in_tree or "")
        if wanted is None or (name == UNNAMED and wanted is not tree):
            return []
        return [provider for provider in pool if provider.uuid in wanted.members]

    def member_of(self, name: str, tree: Tree, pool: list[Provider]) -> list[Provider]:
        member_of = self.request.groups[name].member_of
        if name == UNNAMED:
            if not member_of.forbidden.isdisjoint(tree.root.aggregates):
                return []
            if member_of.met_by(tree.root.aggregates):
                return [
                    provider
                    for provider in pool
                    if member_of.forbidden.isdisjoint(provider.aggregates)
                    and (provider.uuid in tree.members or member_of.met_by(provider.aggregates))
                ]
        return [provider for provider in pool if member_of.accepts(provider.aggregates)]

    def with_traits(self, name: str, pool: list[Provider]) -> list[Provider]:
        return having(self.request.groups[name].traits, name, pool)


def having(traits: Filter, group: str, pool: list[Provider]) -> list[Provider]:
    """Those that may serve the group. The unnamed one's required traits may be on different providers."""
    if group != UNNAMED:
        return [provider for provider in pool if traits.accepts(provider.traits)]
    pool = [provider for provider in pool if traits.forbidden.isdisjoint(provider.traits)]
    return pool if traits.met_by(frozenset().union(*(p.traits for p in pool))) else []


def _split(request: Request, name: str) -> list[Slot]:
    resources = request.groups[name].resources
    elsewhere = {c for other, g in request.groups.items() if other != name for c in g.resources}
    parts = [{c: amount} for c, amount in resources.items()] if name == UNNAMED else [resources]
    return [
        Slot(
            name,
            part,
            contested=tuple(sorted(item for item in part.items() if item[0] in elsewhere)),
            isolated=request.isolate and name != UNNAMED,
            subtrees=tuple(i for i, names in enumerate(request.same_subtree) if name in names),
        )
        for part in parts or [{}]
    ]


def _merged(filters: Sequence[Filter]) -> Filter:
    return Filter(
        tuple(choice for each in filters for choice in each.any_of_each),
        frozenset().union(*(each.forbidden for each in filters)),
    )
