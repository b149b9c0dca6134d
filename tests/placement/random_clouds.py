"""Small random clouds and requests, and a solver too plain to be wrong."""

import itertools
from collections import Counter

from placement.solver.cloud import SHARES_VIA_AGGREGATE, Provider, Stock
from placement.solver.request import UNNAMED, Filter, Group, Request

CLASSES = ["VCPU", "MEMORY_MB", "VGPU"]
TRAITS = ["HW_NUMA_ROOT", "HW_CPU_X86_AVX2", "STORAGE_DISK_SSD"]
AGGREGATES = [f"aaaaaaaa-0000-4000-8000-00000000000{i}" for i in range(3)]


def some(rng, names, chance):
    return frozenset(name for name in names if rng.random() < chance)


def random_stock(rng):
    if rng.random() < 0.7:
        return Stock(rng.choice([1, 2, 2, 4]))
    return Stock(
        total=rng.randint(2, 6),
        reserved=rng.randint(0, 1),
        min_unit=rng.choice([1, 1, 2]),
        max_unit=rng.choice([2, 3, 9]),
        step_size=rng.choice([1, 1, 2]),
        allocation_ratio=rng.choice([1.0, 1.5]),
        used=rng.randint(0, 2),
    )


def random_providers(rng):
    providers = []
    for number in range(rng.randint(1, 7)):
        twin = rng.choice(providers) if providers and rng.random() < 0.3 else None
        parent = rng.choice(providers).uuid if providers and rng.random() < 0.6 else None
        stock = {name: random_stock(rng) for name in CLASSES if rng.random() < 0.8}
        traits = some(rng, TRAITS, 0.5) | some(rng, [SHARES_VIA_AGGREGATE], 0.15)
        like = twin or Provider(0, "", "", parent, 0, stock, traits, some(rng, AGGREGATES, 0.4))
        name = f"p{number}"
        providers.append(
            Provider(number, name, name, like.parent, 0, like.stock, like.traits, like.aggregates)
        )
    return providers


def random_filter(rng, names):
    if rng.random() < 0.75:
        return Filter()
    return Filter.of(some(rng, names, 0.2), some(rng, names, 0.15), some(rng, names, 0.4))


def random_request(rng, uuids):
    named = [f"_{i}" for i in range(rng.randint(0, 4))]
    subtrees = [some(rng, named, 0.7) for _ in range(rng.choice([0, 0, 1, 2]))]
    groups = {}
    for name in named + [UNNAMED] * (not named or rng.random() < 0.4):
        may_be_empty = groups and any(name in subtree for subtree in subtrees)
        classes = rng.sample(CLASSES, rng.choice([0 if may_be_empty else 1, 1, 1, 2]))
        groups[name] = Group(
            {resource_class: rng.choice([1, 1, 2]) for resource_class in classes},
            random_filter(rng, TRAITS),
            random_filter(rng, AGGREGATES),
            rng.choice(uuids) if rng.random() < 0.07 else None,
        )
    return Request(
        groups,
        isolate=rng.random() < 0.4,
        root_traits=random_filter(rng, TRAITS),
        same_subtree=tuple(filter(None, subtrees)),
        nested=rng.random() < 0.85,
        only=some(rng, uuids, 0.7) if rng.random() < 0.1 else None,
        exclude=some(rng, uuids, 0.05),
    )


def canonical(allocations, mappings):
    return (
        frozenset((uuid, frozenset(held.items())) for uuid, held in allocations.items()),
        frozenset((name, frozenset(uuids)) for name, uuids in mappings.items()),
    )


class BruteForce:
    """Tries every provider for every part of a request, under every root."""

    def __init__(self, providers, request):
        self.providers = {provider.uuid: provider for provider in providers}
        self.request = request
        self.parts = [
            (name, part)
            for name, group in request.groups.items()
            for part in (
                [{c: n} for c, n in group.resources.items()] if name == UNNAMED else [group.resources]
            )
        ]

    def by_root(self):
        return {
            root.uuid: {
                self.present(pick)
                for pick in itertools.product(*(self.able(root, *part) for part in self.parts))
                if self.valid(pick)
            }
            for root in self.providers.values()
            if not root.parent and self.may_anchor(root)
        }

    def line(self, uuid):
        return [uuid, *self.line(self.providers[uuid].parent)] if uuid else []

    def root(self, uuid):
        return self.line(uuid)[-1]

    @staticmethod
    def has(condition, names):
        return all(choice & names for choice in condition.any_of_each)

    def may_anchor(self, root):
        request = self.request
        return (
            self.has(request.root_traits, root.traits)
            and not request.root_traits.forbidden & root.traits
            and root.uuid not in request.exclude
            and (request.only is None or root.uuid in request.only)
        )

    def able(self, root, name, part):
        group = self.request.groups[name]
        family = [p for p in self.providers.values() if self.root(p.uuid) == root.uuid]
        for provider in self.providers.values():
            ours = provider in family
            lends = provider.shares and any(provider.aggregates & p.aggregates for p in family)
            spans = name == UNNAMED
            tree = group.in_tree and self.root(group.in_tree)
            if (
                (ours or lends)
                and (not tree or (self.root(provider.uuid) == tree and (ours or not spans)))
                and not group.traits.forbidden & provider.traits
                and not group.member_of.forbidden & provider.aggregates
                and not (spans and group.member_of.forbidden & root.aggregates)
                and (spans or self.has(group.traits, provider.traits))
                and (
                    self.has(group.member_of, provider.aggregates)
                    or (spans and ours and self.has(group.member_of, root.aggregates))
                )
                and all(
                    c in provider.stock
                    and n >= provider.stock[c].min_unit
                    and n % provider.stock[c].step_size == 0
                    for c, n in part.items()
                )
            ):
                yield provider

    def unpack(self, pick):
        allocations, mappings = {}, {}
        for (name, part), provider in zip(self.parts, pick, strict=True):
            mappings.setdefault(name, []).append(provider.uuid)
            if part:
                allocations.setdefault(provider.uuid, Counter()).update(part)
        return allocations, mappings

    def present(self, pick):
        return canonical(*self.unpack(pick))

    def valid(self, pick):
        request = self.request
        allocations, mappings = self.unpack(pick)
        for uuid, held in allocations.items():
            for resource_class, amount in held.items():
                stock = self.providers[uuid].stock[resource_class]
                capacity = (stock.total - stock.reserved) * stock.allocation_ratio
                if amount > stock.max_unit or stock.used + amount > capacity:
                    return False
        named = [uuids[0] for name, uuids in mappings.items() if name != UNNAMED]
        if request.isolate and len(set(named)) < len(named):
            return False
        for subtree in request.same_subtree:
            uuids = [mappings[name][0] for name in subtree]
            if not any(all(top in self.line(uuid) for uuid in uuids) for top in uuids):
                return False
        used = {provider.uuid for provider in pick}
        if not request.nested and len({self.root(uuid) for uuid in used}) < len(used):
            return False
        traits = {t for uuid in mappings.get(UNNAMED, ()) for t in self.providers[uuid].traits}
        return self.has(request.groups.get(UNNAMED, Group()).traits, traits)
