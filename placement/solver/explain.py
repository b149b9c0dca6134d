"""Says why a request does not fit: a funnel of its constraints, and the nearest miss.

The funnel counts trees, that is root providers. Each is charged to the first constraint that it
fails, and the amounts come after the other constraints, so the nearest miss is a host that would
do if only it had more room.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from placement.solver.cloud import Cloud, Provider, Stock, Tree
from placement.solver.request import UNNAMED, Filter, Request
from placement.solver.search import MAX_SECONDS, search
from placement.solver.slots import Plan, having

Pools = dict[str, list[Provider]]  # who may still serve each group
Test = Callable[[Tree, Pools], bool]


@dataclass(frozen=True, slots=True)
class Step:
    constraint: str  # the query parameter, such as "resources_NET" or "member_of"
    description: str  # completes "3 hosts ..."
    removed: int
    remaining: int


@dataclass(frozen=True, slots=True)
class Shortage:
    resource_class: str
    asked: int
    free: int
    rule: str = ""  # the unit rule that the amount breaks, if it breaks one

    def __str__(self) -> str:
        rule = f", but {self.rule}" if self.rule else ""
        return f"{self.resource_class} {self.asked} asked, {self.free} free{rule}"


@dataclass(frozen=True, slots=True)
class NearestMiss:
    uuid: str
    name: str
    shortages: tuple[Shortage, ...]


@dataclass(frozen=True, slots=True)
class Explanation:
    considered: int
    fitting: int
    steps: tuple[Step, ...]
    nearest_miss: NearestMiss | None
    timed_out: bool = False

    @property
    def summary(self) -> str:
        """A few sentences that name no host, fit to show to any user."""
        if not self.considered:
            return "There are no hosts."
        text = f"{self.fitting} of {self.considered} hosts fit"
        causes = [f"{step.removed} {step.description}" for step in self.steps if step.removed]
        text += f": {'; '.join(causes)}." if causes else "."
        if self.nearest_miss:
            text += f" Nearest miss: {'; '.join(map(str, self.nearest_miss.shortages))}."
        return text + (" Time ran out before the rest were judged." if self.timed_out else "")

    def blames(self, trait: str) -> bool:
        """Whether a host was ruled out for having or lacking a trait whose name begins like this."""
        causes = (step for step in self.steps if step.removed and step.constraint == "root_required")
        return any(trait in step.description for step in causes)


def explain(cloud: Cloud, request: Request, *, seconds: float = MAX_SECONDS) -> Explanation:
    """If time runs out, the funnel ends at the last step that was finished."""
    funnel = _Funnel(Plan(cloud, request), time.monotonic() + seconds)
    nearest, timed_out = None, False
    try:
        nearest = funnel.run()
    except TimeoutError:
        timed_out = True
    return Explanation(len(cloud.oldest_first), len(funnel.fitting), tuple(funnel.steps), nearest, timed_out)


class _Funnel:
    def __init__(self, plan: Plan, deadline: float) -> None:
        self.plan = plan
        self.deadline = deadline
        self.left: dict[Tree, Pools] = {}
        self.steps: list[Step] = []
        self.fitting: set[Tree] = set()

    def run(self) -> NearestMiss | None:
        cloud, request = self.plan.cloud, self.plan.request
        for tree in self._in_time(cloud.oldest_first):
            everyone = [*tree.members.values(), *cloud.lenders(tree)]
            self.left[tree] = dict.fromkeys(request.groups, everyone)
        for step in _conditions(self.plan):
            self._sift(*step)
        suitable = {tree: dict(pools) for tree, pools in self.left.items()}
        for name, group in request.groups.items():
            for resource_class, amount in group.resources.items():
                test = partial(_has_room, name, {resource_class: amount})
                self._sift(f"resources{name}", f"had no room for {amount} {resource_class}", test)
        self._search()
        self._sift("combination", "could not serve all parts at once", lambda tree, _: tree in self.fitting)
        misses = ((tree, suitable[tree]) for tree in self._in_time(suitable) if tree not in self.fitting)
        return _nearest_miss(self.plan, misses)

    def _sift(self, constraint: str, description: str, test: Test) -> None:
        passed = {tree: self.left[tree] for tree in self._in_time(self.left) if test(tree, self.left[tree])}
        self.steps.append(Step(constraint, description, len(self.left) - len(passed), len(passed)))
        self.left = passed

    def _search(self) -> None:
        request = replace(self.plan.request, only=frozenset(tree.root.uuid for tree in self.left))
        seconds = self.deadline - time.monotonic()
        found = search(self.plan.cloud, request, limit=len(self.left), one_per_tree=True, seconds=seconds)
        self.fitting = {candidate.tree for candidate in found.candidates}
        if found.timed_out:
            raise TimeoutError

    def _in_time(self, trees: Iterable[Tree]) -> Iterator[Tree]:
        for tree in trees:
            if time.monotonic() > self.deadline:
                raise TimeoutError
            yield tree


def _conditions(plan: Plan) -> Iterator[tuple[str, str, Test]]:
    request = plan.request
    if (only := request.only) is not None:
        yield "only", "not among those allowed", lambda tree, _: tree.root.uuid in only
    if request.exclude:
        yield "exclude", "excluded", lambda tree, _: tree.root.uuid not in request.exclude
    if request.root_traits:
        for part, description in _trait_parts(request.root_traits):
            yield "root_required", description, partial(_root_passes, part)
    for name, group in request.groups.items():
        if group.in_tree:
            yield f"in_tree{name}", "outside the asked tree", partial(_narrow, plan.in_tree, name)
        if group.member_of:
            test = partial(_narrow, plan.member_of, name)
            yield f"member_of{name}", "outside the asked aggregates", test
        so_far = Filter()
        for part, description in _trait_parts(group.traits):
            so_far &= part  # A forbidden trait may rule out the provider that had a required one.
            yield f"required{name}", description, partial(_narrow, partial(_with_traits, so_far), name)


def _trait_parts(traits: Filter) -> Iterator[tuple[Filter, str]]:
    for choice in traits.any_of_each:
        yield Filter((choice,)), f"lacked {'/'.join(sorted(choice))}"
    for name in sorted(traits.forbidden):
        yield Filter(forbidden=frozenset([name])), f"had {name}"


def _with_traits(traits: Filter, name: str, tree: Tree, pool: list[Provider]) -> list[Provider]:
    return having(traits, name, pool)


def _root_passes(traits: Filter, tree: Tree, pools: Pools) -> bool:
    return traits.accepts(tree.root.traits)


def _narrow(
    keep: Callable[[str, Tree, list[Provider]], list[Provider]], name: str, tree: Tree, pools: Pools
) -> bool:
    pools[name] = keep(name, tree, pools[name])
    return bool(pools[name])


def _has_room(name: str, resources: dict[str, int], tree: Tree, pools: Pools) -> bool:
    able = [provider for provider in pools[name] if provider.fits(resources)]
    if name != UNNAMED:
        pools[name] = able
    return bool(able)


def _nearest_miss(plan: Plan, misses: Iterator[tuple[Tree, Pools]]) -> NearestMiss | None:
    short = ((tree, found) for tree, pools in misses if (found := _shortages(plan, pools)))
    nearest = min(short, key=lambda miss: _distance(miss[1]), default=None)
    if nearest is None:
        return None
    tree, shortages = nearest
    return NearestMiss(tree.root.uuid, tree.root.name, tuple(shortages))


def _shortages(plan: Plan, pools: Pools) -> list[Shortage]:
    """What each slot's best provider lacks or, if each slot fits alone, what their sum lacks."""
    shortages: list[Shortage] = []
    for slot in plan.slots:
        pool, asked = pools[slot.name], slot.resources
        if not any(provider.fits(asked) for provider in pool):
            lacks = (
                [_shortage(c, n, p.stock.get(c)) for c, n in asked.items() if not p.fits({c: n})]
                for p in pool
            )
            shortages += min(lacks, key=_distance)
    for name in [] if shortages else sorted(plan.contested):
        asking = (slot.name for slot in plan.slots if name in slot.resources)
        stocks = {p.id: p.stock[name] for group in asking for p in pools[group] if name in p.stock}
        if (free := sum(stock.free for stock in stocks.values())) < plan.totals[name]:
            shortages.append(Shortage(name, plan.totals[name], free))
    return shortages


def _shortage(resource_class: str, amount: int, stock: Stock | None) -> Shortage:
    if stock is None:
        return Shortage(resource_class, amount, 0)
    rule = ""
    if amount < stock.min_unit:
        rule = f"a claim takes at least {stock.min_unit}"
    elif stock.max_unit < amount <= stock.free:
        rule = f"a claim takes at most {stock.max_unit}"
    elif amount % stock.step_size:
        rule = f"claims come in steps of {stock.step_size}"
    return Shortage(resource_class, amount, stock.free, rule)


def _distance(shortages: list[Shortage]) -> float:
    """The missing share of each amount, summed. No freed room mends a broken unit rule."""
    return sum(1 if each.rule else 1 - each.free / each.asked for each in shortages)
