"""The rules that apply to a server, from the one that matters most: its hints, its group, and spreading.

A member of a group is where its claim is. Claims are in the control database, so the answer is the same from
every cell and with any of them down. A member that is moving counts on both of its hosts, since it may end on
either. Every claim for a member checks the rule again under the group's lock, so two cannot pass unseen.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from uuid import UUID

from compute.models import GroupPolicy, HostMapping, Move, RequestSpec, ServerGroup
from compute.scheduler import aggregates
from compute.scheduler.decisions import Choice, Rule
from compute.scheduler.requests import not_on, only_on
from compute.store import eligibility, server_groups
from placement import service as placement
from placement.service import Request

Supposed = Mapping[UUID, str]
"""Servers that a preview takes to be on these providers, wherever they are."""

_HINTS = {"same_host": only_on, "different_host": not_on}


def rules_for(spec: RequestSpec, *, supposed: Supposed | None = None, evacuating: bool = False) -> list[Rule]:
    """A server that is `evacuating` is not held to the hosts of others, if those are down."""
    hinted = (hint for hint in _HINTS if spec.hints.get(hint))
    rules: list[Rule] = [Hint(hint, spec.hints[hint], evacuating=evacuating) for hint in hinted]
    if spec.server_group and (group := ServerGroup.objects.filter(pk=spec.server_group).first()):
        rules.append(_RULES[group.policy](group, spec.pk, supposed or {}, evacuating=evacuating))
    if conditions := aggregates.conditions_of(spec):
        rules.append(aggregates.InAggregates(conditions))
    return [*rules, Spread()]


class Hint(Rule):
    """Keep to these servers' hosts, or away from them. Their claims tell which, with any cell down."""

    def __init__(self, hint: str, servers: Iterable[str], *, evacuating: bool = False) -> None:
        self._narrow, holdings = _HINTS[hint], placement.holdings_of(servers).values()
        self._providers = {provider for held in holdings for provider in held.allocations}
        self._is_void = evacuating and bool(self._providers) and all(map(_is_down, self._providers))

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        yield request if self._is_void else self._narrow(request, self._providers)


class Spread(Rule):
    """Placement offers the emptiest host first, but does not yet know of this boot's other servers."""

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        return _fewest_first(request, _count(planned))


class _GroupRule(Rule, ABC):
    """For placing `server`, or new members if it is None."""

    def __init__(
        self, group: ServerGroup, server: UUID | None, supposed: Supposed, *, evacuating: bool = False
    ) -> None:
        self._group, self._server, self._supposed, self._evacuating = group, server, supposed, evacuating
        self._seen, self._most = self._others(), group.max_server_per_host or 1
        if not self.is_preference:
            self.note = f"The server's group has the policy {group.policy}."

    def holds(self, choices: Sequence[Choice]) -> bool:
        server_groups.hold(self._group.uuid)
        return self._allows(self._others(), _count(choices))

    @abstractmethod
    def _allows(self, others: Counter[str], chosen: Counter[str]) -> bool:
        """A preference asks for another choice if the grounds for this one have changed."""

    def _others(self) -> Counter[str]:
        """How many other members each host has."""
        specs = RequestSpec.objects.filter(server_group=self._group.uuid)
        members = set(specs.values_list("pk", flat=True)) - {self._server}
        real = members - self._supposed.keys()
        # Moves are read before claims. Otherwise a roll-back between the two would hide its source.
        sources = dict(Move.objects.filter(mapping__in=real, is_open=True).values_list("mapping", "source"))
        held, trees = placement.holdings_of(map(str, real)), placement.cloud().tree_of
        places = {
            (UUID(member), trees[provider].root.uuid)
            for member, holding in held.items()
            for provider in holding.allocations
            if provider in trees
        }
        claimed = HostMapping.objects.filter(uuid__in={root for _, root in places})
        known = claimed | HostMapping.objects.filter(name__in=sources.values())
        hosts = {name: str(uuid) for name, uuid in known.values_list("name", "uuid")}
        places |= {(member, hosts[name]) for member, name in sources.items() if name in hosts}
        providers = set(hosts.values())  # A member may also claim from providers that are not hosts.
        if self._evacuating:
            providers = {each for each in providers if not _is_down(each)}
        counts = Counter(root for _, root in places if root in providers)
        return counts + Counter(self._supposed[member] for member in members - real)


class Affinity(_GroupRule):
    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        taken = self._seen + _count(planned)
        yield only_on(request, taken if len(taken) == 1 else ()) if taken else request

    def _allows(self, others: Counter[str], chosen: Counter[str]) -> bool:
        return len(others + chosen) == 1


class AntiAffinity(_GroupRule):
    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        taken = self._seen + _count(planned)
        yield not_on(request, (host for host, count in taken.items() if count >= self._most))

    def _allows(self, others: Counter[str], chosen: Counter[str]) -> bool:
        return all(others[host] + count <= self._most for host, count in chosen.items())


class SoftAffinity(_GroupRule):
    is_preference = True

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        taken = self._seen + _count(planned)
        for most in sorted(set(taken.values()), reverse=True):
            yield only_on(request, (host for host, count in taken.items() if count == most))
        yield request

    def _allows(self, others: Counter[str], chosen: Counter[str]) -> bool:
        return others.keys() - self._seen.keys() <= chosen.keys()


class SoftAntiAffinity(_GroupRule):
    is_preference = True

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        return _fewest_first(request, self._seen + _count(planned))

    def _allows(self, others: Counter[str], chosen: Counter[str]) -> bool:
        return all(others[host] <= self._seen[host] for host in chosen)


_RULES: dict[str, type[_GroupRule]] = {
    GroupPolicy.AFFINITY: Affinity,
    GroupPolicy.ANTI_AFFINITY: AntiAffinity,
    GroupPolicy.SOFT_AFFINITY: SoftAffinity,
    GroupPolicy.SOFT_ANTI_AFFINITY: SoftAntiAffinity,
}


def _is_down(provider: str) -> bool:
    found = placement.cloud().provider(provider)
    return found is not None and eligibility.DOWN in found.traits


def _count(choices: Sequence[Choice]) -> Counter[str]:
    return Counter(choice.provider for choice in choices)


def _fewest_first(request: Request, taken: Counter[str]) -> Iterator[Request]:
    for most in sorted({0, *taken.values()}):
        yield not_on(request, (host for host, count in taken.items() if count > most))
