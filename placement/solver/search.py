"""Walks the cloud's trees for candidates, and stops as soon as it has enough."""

import enum
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from placement.solver.cloud import Cloud, Resources, Tree
from placement.solver.combine import Choice, choices
from placement.solver.request import Request
from placement.solver.slots import Plan

MAX_CANDIDATES = 20_000
MAX_SECONDS = 2.0


class Order(enum.Enum):
    """Which trees come first. Emptiness is free memory, then free CPUs."""

    OLDEST = enum.auto()
    EMPTIEST = enum.auto()
    FULLEST = enum.auto()


@dataclass(slots=True)
class Candidate:
    """One way to serve a request. Its mappings are shared between candidates: do not edit them."""

    tree: Tree
    allocations: Mapping[str, Resources]  # by provider UUID
    mappings: Mapping[str, list[str]]  # the providers that serve each group


@dataclass(frozen=True, slots=True)
class Found:
    cloud: Cloud
    candidates: list[Candidate]
    timed_out: bool = False


def search(
    cloud: Cloud,
    request: Request,
    *,
    limit: int = MAX_CANDIDATES,
    order: Order = Order.OLDEST,
    one_per_tree: bool = False,
    seconds: float = MAX_SECONDS,
) -> Found:
    """Up to `limit` candidates. Trees take turns, so a short answer names many hosts."""
    deadline = time.monotonic() + seconds
    plan = Plan(cloud, request)
    found: list[Candidate] = []
    borrowed: set[tuple[int, ...]] = set()
    waiting: deque[tuple[Tree, Iterator[Choice | None]]] = deque()

    def take_turn(tree: Tree, remaining: Iterator[Choice | None]) -> None:
        for choice in remaining:
            if choice is not None and one_per_tree:
                found.append(_candidate(plan, tree, choice))
                return
            if choice is not None and not (cloud.sharing and _is_repeat(choice, borrowed)):
                found.append(_candidate(plan, tree, choice))
            waiting.append((tree, remaining))
            return

    for tree in _in_the_aggregates(trees(cloud, request, order), cloud, request):
        if len(found) >= limit:
            break
        if cloud.stands_alone(tree):
            if plan.fits_alone(tree):
                uuid = tree.root.uuid
                mappings = dict.fromkeys(request.groups, [uuid])  # noqa: RUF024 (never edited)
                found.append(Candidate(tree, {uuid: plan.totals}, mappings))
        elif time.monotonic() > deadline:
            return Found(cloud, found, timed_out=True)
        else:
            take_turn(tree, choices(plan, tree, cloud.lenders(tree)))
    while waiting and len(found) < limit:
        if time.monotonic() > deadline:
            return Found(cloud, found, timed_out=True)
        take_turn(*waiting.popleft())
    return Found(cloud, found)


def trees(cloud: Cloud, request: Request, order: Order = Order.OLDEST) -> Iterable[Tree]:
    """The trees that the request's `only` and `exclude` leave."""
    listed = cloud.oldest_first if order is Order.OLDEST else cloud.emptiest_first
    only = request.only
    if only is None and not cloud.sharing:
        pins = (cloud.tree_of.get(group.in_tree or "") for group in request.groups.values())
        only = frozenset(tree.root.uuid for tree in pins if tree) or None
    if only is not None and len(only) * 8 < len(listed):
        named = (tree for uuid in only if (tree := cloud.tree_of.get(uuid)))
        key = (lambda t: (0, 0, t.id)) if order is Order.OLDEST else (lambda t: t.fullness)
        listed = sorted(set(named), key=key)
    ordered = reversed(listed) if order is Order.FULLEST else listed
    if only is None and not request.exclude:
        return ordered
    return (
        tree
        for tree in ordered
        if tree.root.uuid not in request.exclude and (only is None or tree.root.uuid in only)
    )


def _in_the_aggregates(listed: Iterable[Tree], cloud: Cloud, request: Request) -> Iterable[Tree]:
    """A quick first sieve. With nothing to borrow, a tree must itself be in the aggregates asked for."""
    for group in () if cloud.sharing else request.groups.values():
        for any_of in group.member_of.any_of_each:
            return (tree for tree in listed if not any_of.isdisjoint(tree.aggregates))
    return listed


def _is_repeat(choice: Choice, seen: set[tuple[int, ...]]) -> bool:
    """A choice of sharing providers alone turns up once for every tree that they share with."""
    if not all(provider.shares for provider in choice):
        return False
    key = tuple(provider.id for provider in choice)
    repeat = key in seen
    seen.add(key)
    return repeat


def _candidate(plan: Plan, tree: Tree, choice: Choice) -> Candidate:
    allocations: dict[str, Resources] = {}
    mappings: dict[str, list[str]] = {}
    for slot, provider in zip(plan.slots, choice, strict=True):
        uuid = provider.uuid
        if uuid in allocations:
            held = allocations[uuid]
            allocations[uuid] = {**held, **{c: held.get(c, 0) + n for c, n in slot.resources.items()}}
        elif slot.resources:
            allocations[uuid] = slot.resources
        if slot.name not in mappings:
            mappings[slot.name] = [uuid]
        elif uuid not in mappings[slot.name]:
            mappings[slot.name].append(uuid)
    return Candidate(tree, allocations, mappings)
