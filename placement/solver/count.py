"""Counts how many times over a request still fits."""

import time
from dataclasses import replace

from placement.solver.cloud import Cloud, Provider, Tree
from placement.solver.request import Request
from placement.solver.search import MAX_SECONDS, Candidate, search, trees
from placement.solver.slots import Plan


def how_many_fit(cloud: Cloud, request: Request, *, seconds: float = MAX_SECONDS) -> int:
    """How many consumers could claim this request, one after another.

    Exact for plain hosts. Where a tree offers a choice of providers the first is taken each time, and
    only for `seconds`, so the count can be reached but a cleverer packing might beat it.
    """
    deadline = time.monotonic() + seconds
    plan = Plan(cloud, request)
    if not plan.totals:
        raise ValueError("A request for no resources fits any number of times.")
    count = 0
    drained: dict[str, Provider] = {}
    for tree in trees(cloud, request):
        if cloud.stands_alone(tree):
            if plan.fits_alone(tree):
                count += min(tree.root.stock[name].free // amount for name, amount in plan.totals.items())
            continue
        here = replace(request, only=frozenset([tree.root.uuid]))
        while (left := deadline - time.monotonic()) > 0:
            found = search(_neighbourhood(cloud, tree, drained), here, limit=1, seconds=left)
            if not found.candidates:
                break
            count += _claim_repeatedly(found.cloud, found.candidates[0], drained)
    return count


def _neighbourhood(cloud: Cloud, tree: Tree, drained: dict[str, Provider]) -> Cloud:
    """A cloud of just this tree and the trees that lend to it, less what has been counted."""
    near = {tree, *(cloud.tree_of[lender.uuid] for lender in cloud.lenders(tree))}
    return Cloud().updated(
        [drained.get(uuid, member) for each in near for uuid, member in each.members.items()]
    )


def _claim_repeatedly(cloud: Cloud, candidate: Candidate, drained: dict[str, Provider]) -> int:
    claims = [(cloud.tree_of[uuid].members[uuid], asked) for uuid, asked in candidate.allocations.items()]
    times = min(provider.stock[name].free // n for provider, asked in claims for name, n in asked.items())
    for provider, asked in claims:
        drained[provider.uuid] = provider.claimed(asked, times)
    return times
