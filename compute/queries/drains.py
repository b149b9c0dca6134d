"""How a host's drain stands, and how one would go."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from cloudsite.core.db import using_cell
from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.policy import Caller
from compute import scheduler
from compute.models import Drain, Host, HostMapping, Migration, MigrationStatus, RequestSpec, Server
from compute.policies import migrations as policies
from compute.queries import hosts
from compute.scheduler.requests import only_on
from compute.states import State
from compute.store.drains import COPYING, Outcome, Standing, largest_first, obstacle, occupants, standings
from compute.store.migrations import IN_PROGRESS, live_in
from compute.workflows import destinations
from placement import service as placement
from placement.service import Candidate, Request


@dataclass(frozen=True, slots=True)
class Progress:
    id: int
    host: str
    status: str
    moved: int
    total: int
    servers: list[Standing]
    created_at: datetime
    finished_at: datetime | None


def latest(caller: Caller, host: str) -> Progress:
    caller.require(policies.SHOW_DRAIN)
    with using_cell(hosts.mapping_named(host).cell):
        if drain := Drain.objects.filter(host=host).order_by("pk").last():
            return progress_of(drain)
    raise NotFound(f"Host {host} has no drain on record.")


def progress_of(drain: Drain) -> Progress:
    servers = standings(drain)
    moved = sum(each.outcome is Outcome.MOVED for each in servers)
    return Progress(
        drain.pk, drain.host, drain.status, moved, len(servers), servers, drain.created_at, drain.finished_at
    )


@dataclass(frozen=True, slots=True)
class Occupancy:
    servers: int
    """With those that have left a copy to go back to."""
    arriving: int

    @property
    def is_empty(self) -> bool:
        return not (self.servers or self.arriving)


def occupancy(host: Host) -> Occupancy:
    """Now, whatever a drain once found."""
    # Read first, so that a server which arrives in between is counted once at least.
    coming = Q(status__in=(*IN_PROGRESS, *COPYING), destination=host.name)
    returning = Q(status=MigrationStatus.REVERTING, source=host.name)
    arriving = Migration.objects.using(host.cell).filter(coming | returning).count()
    return Occupancy(occupants(host.cell, host.name).count(), arriving)


@dataclass(frozen=True, slots=True)
class Planned:
    server_id: UUID
    name: str
    destination: str | None
    reason: str | None
    """Why it cannot move, if it has no destination."""


def plan(caller: Caller, host: str) -> list[Planned]:
    """Where a drain would send each server, if it began now. Nothing is claimed."""
    caller.require(policies.SHOW_DRAIN)
    cell = hosts.mapping_named(host).cell
    leaving = dict(live_in(cell).filter(source=host).values_list("server_id", "destination"))
    rehearsal = _Rehearsal(HostMapping.objects.filter(cell=cell).count())
    return [
        Planned(server.uuid, server.name, destination, None)
        if (destination := leaving.get(server.uuid))
        else rehearsal.place(server)
        for server in largest_first(occupants(cell, host))
    ]


class _Rehearsal(scheduler.Rule):
    """Makes the scheduler choose as if the servers before this one had been placed."""

    def __init__(self, hosts_in_cell: int) -> None:
        self._hosts_in_cell = hosts_in_cell
        self._placed: dict[UUID, str] = {}
        self._used: Counter[tuple[str, str]] = Counter()

    def place(self, server: Server) -> Planned:
        if reason := obstacle(server):
            return Planned(server.uuid, server.name, None, reason)
        self.note = ""
        try:
            (choice,) = destinations.choose(
                server.uuid,
                str(server.host),
                destinations.DestinationRequest(),
                rules=self._rules,
                live=server.state != State.STOPPED,
            ).choices
        except BadRequest as refusal:
            return Planned(server.uuid, server.name, None, refusal.message)
        self._placed[server.uuid] = choice.provider
        for provider, resources in choice.allocations.items():
            self._used.update({(provider, name): amount for name, amount in resources.items()})
        return Planned(server.uuid, server.name, choice.host.name, None)

    def narrow(self, request: Request, planned: Sequence[scheduler.Choice]) -> Iterator[Request]:
        candidates = placement.find_hosts(request, limit=self._hosts_in_cell)
        if not candidates:
            yield request
        elif fitting := list(filter(self._fits, candidates)):
            yield only_on(request, [max(fitting, key=self._room).tree.root.uuid])
        else:
            self.note = "The servers that leave before it take the room that there is."
            yield only_on(request, [])

    def _rules(self, spec: RequestSpec) -> list[scheduler.Rule]:
        return [*scheduler.rules_for(spec, supposed=self._placed), self]

    def _fits(self, candidate: Candidate) -> bool:
        for uuid, resources in candidate.allocations.items():
            provider = candidate.tree.members.get(uuid) or placement.cloud().provider(uuid)
            for name, amount in resources.items():
                if provider is None or self._used[uuid, name] + amount > provider.stock[name].free:
                    return False
        return True

    def _room(self, candidate: Candidate) -> tuple[int, ...]:
        """Placement's own order: the most free memory, then the most free CPUs, then the oldest."""
        tree = candidate.tree
        free = (
            tree.free(name) - sum(self._used[member, name] for member in tree.members)
            for name in ("MEMORY_MB", "VCPU")
        )
        return (*free, -tree.id)
