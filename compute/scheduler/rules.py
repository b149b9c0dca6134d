"""The rules that apply to a server, from the one that matters most."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from compute.models import RequestSpec, ServerGroup
from compute.scheduler import groups
from compute.scheduler.decisions import Choice, Rule
from compute.scheduler.requests import not_on, only_on
from placement import service as placement
from placement.service import Request


def rules_for(spec: RequestSpec, *, supposed: groups.Supposed | None = None) -> list[Rule]:
    rules: list[Rule] = []
    if servers := spec.hints.get("same_host"):
        rules.append(SameHost(servers))
    if servers := spec.hints.get("different_host"):
        rules.append(DifferentHost(servers))
    if spec.server_group and (group := ServerGroup.objects.filter(pk=spec.server_group).first()):
        rules.append(groups.rule_of(group, spec.pk, supposed or {}))
    return [*rules, Spread()]


def providers_of(servers: Iterable[str]) -> set[str]:
    """Where servers have their claims, which is known with any cell down."""
    return {provider for held in placement.holdings_of(servers).values() for provider in held.allocations}


class SameHost(Rule):
    def __init__(self, servers: Iterable[str]) -> None:
        self._providers = providers_of(servers)

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        yield only_on(request, self._providers)


class DifferentHost(Rule):
    def __init__(self, servers: Iterable[str]) -> None:
        self._providers = providers_of(servers)

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        yield not_on(request, self._providers)


class Spread(Rule):
    """Placement offers the emptiest host first, but does not yet know of this boot's other servers."""

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterator[Request]:
        given = Counter(choice.provider for choice in planned)
        for most in sorted({0, *given.values()}):
            yield not_on(request, (provider for provider, count in given.items() if count > most))
