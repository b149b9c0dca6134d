"""How many hosts can be lost with room left for every server that must be restarted. It reads nothing.

Finding one packing would prove too little: which hosts die is not ours to choose, and restarts run side by
side, so the largest server may come last. This proves instead that no choice and no order leaves one stuck.

A server is stuck only if every surviving host that could take it has been filled too far. Weigh each server
by the largest of its amounts, on any one scale. Filling a host then takes a known least weight, its
resistance, and the servers of the lost hosts are all the weight there is. Losing a host adds its servers'
weight and takes away its resistance, so the worst hosts to lose are those with the largest sum of the two.

The answer is never too high. It is exact for servers of one size that can go to the same hosts, and otherwise
may be low.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import gcd, lcm

Amounts = Mapping[str, int]

LOST = -1
"""In place of the host of a server whose host is down already."""
HOSTS, ANTI_AFFINITY = "hosts", "anti_affinity"
EFFORT = 200_000
"""About how many pairs of a host and a size are examined. Beyond that, sizes are rounded up to fewer."""
_PRECISION = 2**40


@dataclass(eq=False, slots=True)
class Need:
    """Servers that ask the same. A host is known by its place in the list of rooms."""

    size: Amounts
    reach: frozenset[int]
    """The hosts that could take them, if they had room."""
    servers: Counter[int] = field(default_factory=Counter)
    """How many each host has."""
    barred: int = 0
    """The most hosts that the other members of its anti-affinity group can close to one of them."""


@dataclass(frozen=True, slots=True)
class Tolerance:
    hosts: int
    need: Need | None = None
    """Those servers that one more loss might leave with no host."""
    cause: str | None = None
    """A resource class, `HOSTS` or `ANTI_AFFINITY`."""


def tolerance(rooms: Sequence[Amounts], needs: Sequence[Need]) -> Tolerance:
    """`rooms` is what is free on each host that is up."""
    by_reach = defaultdict(list)
    for need in needs:
        by_reach[need.reach].append(need)
    most = max(1, EFFORT // max(1, sum(map(len, by_reach))))
    worst = Tolerance(len(rooms))
    for reach, own in by_reach.items():
        near = (theirs for other, theirs in by_reach.items() if other == reach or not reach.isdisjoint(other))
        contest = _Contest(rooms, reach, [need for theirs in near for need in theirs])
        own.sort(key=lambda need: (need.size.get("MEMORY_MB", 0), need.barred), reverse=True)
        width = -(-len(own) // most)
        for start in range(0, len(own), width):
            worst = contest.lower(worst, own[start : start + width])
    return worst


class _Contest:
    """Some hosts, and all the servers that may take their room."""

    def __init__(self, rooms: Sequence[Amounts], reach: frozenset[int], rivals: Sequence[Need]) -> None:
        self._reach, self._rivals = list(reach), rivals
        classes = {name for need in rivals for name in need.size}
        self._steps = {name: gcd(*(need.size.get(name, 0) for need in rivals)) for name in classes}
        self._free = {name: [rooms[host].get(name, 0) for host in self._reach] for name in classes}
        self._shares = {name: _PRECISION // (sum(free) + 1) + 1 for name, free in self._free.items()}
        self._weights: dict[frozenset[tuple[str, int]], dict[int, int]] = {}

    def lower(self, worst: Tolerance, needs: Sequence[Need]) -> Tolerance:
        """The lesser of `worst` and what these allow, each taken to be as large as any of them."""
        names = sorted({name for need in needs for name in need.size})
        size = {name: max(need.size.get(name, 0) for need in needs) for name in names}
        # What must land on each host before this no longer fits, which comes in whole steps.
        fills = {
            name: [max(0, (free - amount) // step + 1) * step for free in self._free[name]]
            for name, amount in size.items()
            for step in [self._steps[name]]
        }
        whole = lcm(*size.values())
        best: list[int] = []
        # Any scale gives a true answer. The first suits mixed sizes, and the second is exact for one.
        for scale in ({name: self._shares[name] for name in size}, {n: whole // size[n] for n in size}):
            best = max(best, self._fatal(needs, fills, scale), key=len)
            if len(best) > worst.hosts:
                return worst
        need = max(needs, key=lambda each: each.barred)
        lost = set(best)
        left = [place for place, host in enumerate(self._reach) if host not in lost]
        if len(left) <= need.barred:
            return Tolerance(max(0, len(best) - 1), need, ANTI_AFFINITY if left else HOSTS)
        scarcest = min(size, key=lambda name: sum(fills[name][place] for place in left) / self._demand(name))
        return Tolerance(max(0, len(best) - 1), needs[0], scarcest)

    def _fatal(self, needs: Sequence[Need], fills: Mapping[str, list[int]], scale: Amounts) -> list[int]:
        """The fewest hosts whose loss might leave one of these servers stuck."""
        weights = self._weigh(scale)
        scaled = ([amount * scale[name] for amount in amounts] for name, amounts in fills.items())
        resistance = dict(zip(self._reach, map(min, zip(*scaled, strict=True)), strict=True))
        harm = dict(resistance)
        for host, weight in weights.items():
            harm[host] = harm.get(host, 0) + weight
        own = min(_weight(need.size, scale) for need in needs)
        margin = sum(resistance.values()) + own - harm.pop(LOST, 0)
        order = sorted(harm, key=harm.__getitem__, reverse=True)
        homes = {host for need in needs for host in need.servers}
        if LOST not in homes:
            order.insert(0, order.pop(next(place for place, host in enumerate(order) if host in homes)))
        harms: Iterator[int] = accumulate((harm[host] for host in order), initial=0)
        if barred := max(need.barred for need in needs):
            harms = _with_barred(harms, barred, resistance, weights)
        fatal = (count for count, total in enumerate(harms) if total >= margin and (count or LOST in homes))
        return order[: next(fatal)]

    def _weigh(self, scale: Amounts) -> dict[int, int]:
        """The weight of the servers on each host."""
        if (key := frozenset(scale.items())) not in self._weights:
            weights = self._weights[key] = defaultdict(int)
            for need in self._rivals:
                weight = _weight(need.size, scale)
                for host, count in need.servers.items():
                    weights[host] += weight * count
        return self._weights[key]

    def _demand(self, name: str) -> int:
        return sum(need.size.get(name, 0) * need.servers.total() for need in self._rivals)


def _weight(size: Amounts, scale: Amounts) -> int:
    return max(size.get(name, 0) * factor for name, factor in scale.items())


def _with_barred(
    harms: Iterator[int], barred: int, resistance: Mapping[int, int], weights: Mapping[int, int]
) -> Iterator[int]:
    """A barred host resists no more. Each of two sums overstates the harm, so the lesser is taken."""
    strongest = list(accumulate(sorted(resistance.values(), reverse=True), initial=0))
    moving = (weight for host, weight in weights.items() if host != LOST)
    heaviest = list(accumulate(sorted(moving, reverse=True), initial=0))

    def top(sums: Sequence[int], count: int) -> int:
        return sums[min(count, len(sums) - 1)]

    for count, harm in enumerate(harms):
        yield min(harm + top(strongest, barred), top(strongest, count + barred) + top(heaviest, count))
