"""What a search asks for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from placement.solver.cloud import Resources

UNNAMED = ""


@dataclass(frozen=True, slots=True)
class Filter:
    """A condition on a set of names, be they traits or aggregates."""

    any_of_each: tuple[frozenset[str], ...] = ()
    forbidden: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, required: Iterable[str] = (), forbidden: Iterable[str] = (), any_of: Iterable[str] = ()
    ) -> Filter:
        """All of `required`, none of `forbidden` and, if it names any, one of `any_of`."""
        choices = [frozenset([name]) for name in required] + [frozenset(any_of)]
        return cls(tuple(filter(None, choices)), frozenset(forbidden))

    def __bool__(self) -> bool:
        return bool(self.any_of_each or self.forbidden)

    def __and__(self, other: Filter) -> Filter:
        return Filter(self.any_of_each + other.any_of_each, self.forbidden | other.forbidden)

    @property
    def names(self) -> frozenset[str]:
        return self.forbidden.union(*self.any_of_each)

    def met_by(self, names: frozenset[str]) -> bool:
        """Whether the required names are there, whatever else is."""
        return not any(map(names.isdisjoint, self.any_of_each))

    def accepts(self, names: frozenset[str]) -> bool:
        for choice in self.any_of_each:
            if names.isdisjoint(choice):
                return False
        return self.forbidden.isdisjoint(names)


@dataclass(frozen=True, slots=True)
class Group:
    """Resources that are asked for together.

    A named group is served by one provider, which must itself pass the filters. The unnamed group
    may take each resource class from a different provider of the tree, or from one that shares
    with the tree. Those providers need its traits between them, and a root's aggregates count for
    its whole tree.
    """

    resources: Resources = field(default_factory=dict)
    traits: Filter = Filter()
    member_of: Filter = Filter()
    in_tree: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    groups: Mapping[str, Group]  # by name
    isolate: bool = False  # no provider serves two named groups
    root_traits: Filter = Filter()
    same_subtree: tuple[frozenset[str], ...] = ()  # of each set's providers, one is above the rest
    nested: bool = True  # False: at most one provider from each tree
    only: frozenset[str] | None = None  # the UUIDs of the only roots to consider
    exclude: frozenset[str] = frozenset()  # the UUIDs of roots to leave out
    replacing: Mapping[str, Resources] = field(default_factory=dict)  # by provider: it counts as free

    @classmethod
    def of(
        cls,
        resources: Resources,
        *,
        traits: Filter | None = None,
        member_of: Filter | None = None,
        in_tree: str | None = None,
        root_traits: Filter | None = None,
        only: Iterable[str] | None = None,
        exclude: Iterable[str] = (),
    ) -> Request:
        """A request with only the unnamed group. Amounts of zero are left out."""
        asked = {name: amount for name, amount in resources.items() if amount}
        return cls(
            {UNNAMED: Group(asked, traits or Filter(), member_of or Filter(), in_tree)},
            root_traits=root_traits or Filter(),
            only=None if only is None else frozenset(only),
            exclude=frozenset(exclude),
        )

    @property
    def totals(self) -> dict[str, int]:
        totals: dict[str, int] = {}
        for group in self.groups.values():
            for resource_class, amount in group.resources.items():
                totals[resource_class] = totals.get(resource_class, 0) + amount
        return totals

    @property
    def trait_names(self) -> frozenset[str]:
        return self.root_traits.names.union(*(g.traits.names for g in self.groups.values()))
