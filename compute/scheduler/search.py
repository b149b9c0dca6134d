"""Find a host for each server of a request.

Placement proposes, and the host's own cell has the last word. Reading that one row also proves that the
cell answers, so a boot is almost never sent to a cell that has just died.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db import models

from cloudsite.core.db import DatabaseUnavailable, cells, outside_transaction
from cloudsite.core.db.prepared import Param, Prepared
from compute.models import Host, HostMapping
from compute.scheduler.decisions import Choice, Decision, Rule
from compute.scheduler.networks import notes_on as notes_on_networks
from compute.scheduler.pending_claims import PendingClaim
from compute.scheduler.requests import not_on, within
from compute.scheduler.volumes import ONLY_SIMULATED, is_too_real
from compute.scheduler.volumes import notes_on as notes_on_volumes
from compute.store import eligibility
from placement import service as placement
from placement.service import Allocations, Filter, Request

_UUID = Param("uuid", models.UUIDField())
_CELL_OF = Prepared(lambda: HostMapping.objects.filter(uuid=_UUID).values_list("cell", flat=True))
_HOST = Prepared(lambda: Host.objects.filter(uuid=_UUID))


def choose(
    request: Request,
    rules: Sequence[Rule] = (),
    *,
    count: int = 1,
    closed_cells_too: bool = False,
    pending_claim: PendingClaim | None = None,
) -> Decision:
    """As many choices as there is room for, up to `count`.

    A closed cell takes no new servers, but its own may still move between its hosts.
    """
    outside_transaction("The scheduler")
    search = _Search(request, closed_cells_too, pending_claim or PendingClaim())
    while len(search.choices) < count:
        options = list(_narrowed(search.request, rules, search.choices))
        if not any(search.advance(option) for option in options):
            explanation = placement.explain(options[-1] if options else search.request, without_nodes=True)
            notes = [search.cells_note, search.hosts_note, *(rule.note for rule in rules)]
            notes += [*notes_on_networks(explanation), *notes_on_volumes(explanation)]
            return Decision(search.choices, rules, explanation, " ".join(filter(None, dict.fromkeys(notes))))
    return Decision(search.choices, rules)


def _narrowed(request: Request, rules: Sequence[Rule], planned: Sequence[Choice]) -> Iterator[Request]:
    if not rules:
        yield request
        return
    for option in rules[0].narrow(request, planned):
        yield from _narrowed(option, rules[1:], planned)


class _Search:
    def __init__(self, request: Request, closed_cells_too: bool, pending_claim: PendingClaim) -> None:
        self.request = request
        self._pending_claim = pending_claim
        self._closed_cells_too = closed_cells_too
        self.choices: list[Choice] = []
        self._hosts: dict[str, Host] = {}
        self._planned: Counter[tuple[str, str]] = Counter()
        self.cells_note = self.hosts_note = ""
        for cell in () if closed_cells_too else eligibility.closed_cells():
            self._leave_out_cell(cell)

    def advance(self, option: Request) -> bool:
        """Choose the first host that fits, or rule it out. False if none fits."""
        candidate = self._pending_claim.pick(option)
        if candidate is None:
            return False
        provider, allocations = candidate.tree.root.uuid, candidate.allocations
        if not self._still_fits(allocations):
            self.hosts_note = "Earlier servers of this request filled the hosts that had room."
            self.request = not_on(self.request, [provider])
        elif host := self._hosts.get(provider) or self._look_up(provider):
            self._hosts[provider] = host
            self.choices.append(Choice(host, allocations))
            self._planned.update(_amounts(allocations))
        return True

    def _still_fits(self, allocations: Allocations) -> bool:
        if not self._planned:
            return True
        cloud = placement.cloud()
        for (uuid, resource), amount in _amounts(allocations).items():
            provider = cloud.provider(uuid)
            stock = provider.stock.get(resource) if provider else None
            if stock is None or self._planned[uuid, resource] + amount > stock.free:
                return False
        return True

    def _look_up(self, provider: str) -> Host | None:
        """The provider's host if it takes servers. Otherwise the request will not find it again."""
        host = None
        if cell := _CELL_OF.first(uuid=UUID(provider)):
            try:
                closed = cells.get(cell).disabled and not self._closed_cells_too
                host = None if closed else _HOST.first(cell, uuid=UUID(provider))
            except DatabaseUnavailable as outage:
                if outage.alias != cell or self._closed_cells_too:
                    raise
                self._leave_out_cell(cell)
        if host and is_too_real(self.request, host):
            self.hosts_note = ONLY_SIMULATED
        elif host and not (host.disabled or host.is_down):
            return host
        self.request = not_on(self.request, [provider])
        return None

    def _leave_out_cell(self, name: str) -> None:
        self.cells_note = "Hosts in down or disabled cells were left out."
        self.request = within(self.request, Filter.of(forbidden=[eligibility.aggregate_of(name)]))


def _amounts(allocations: Allocations) -> dict[tuple[str, str], int]:
    return {
        (provider, resource): amount
        for provider, resources in allocations.items()
        for resource, amount in resources.items()
    }
