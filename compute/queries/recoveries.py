"""How the recoveries of silent hosts stand."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from uuid import UUID

from django.db.models import Count

from cloudsite.core.db import using_cell
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from compute.models import Host, Recovery, Restart, RestartStatus, Server
from compute.policies import hosts as policies
from compute.queries import hosts, recovery_pauses
from compute.queries.recovery_pauses import Pause
from compute.store import protection

USUAL_LIMIT, LARGEST_LIMIT = 100, 1000
AWAITS_FENCE = "It waits for its host to be fenced."


@dataclass(frozen=True, slots=True)
class Progress:
    id: int
    cell: str
    host: str
    status: str
    hold: str | None
    detail: str | None
    restarted: int
    waiting: int
    """Protected servers that are not on their way yet, those that await the fence among them."""
    total: int
    silent_since: datetime
    fenced_at: datetime | None
    finished_at: datetime | None


@dataclass(frozen=True, slots=True)
class Listing:
    recoveries: list[Progress]
    """The open ones first, and then the newest."""
    has_more: bool
    pauses: list[Pause]
    unknown_cells: list[str]
    """They are down, and may have recoveries and pauses too."""


@dataclass(frozen=True, slots=True)
class ServerRestart:
    server_id: UUID
    name: str
    status: str = RestartStatus.WAITING
    destination: str | None = None
    awaited_host: str | None = None
    retry_at: datetime | None = None
    finished_at: datetime | None = None
    detail: str | None = AWAITS_FENCE
    """What it waits for, or why it was dropped."""


@dataclass(frozen=True, slots=True)
class Unprotected:
    server_id: UUID
    name: str


@dataclass(frozen=True, slots=True)
class Details:
    progress: Progress
    servers: list[ServerRestart]
    unprotected: list[Unprotected]
    """They stay on the host. Empty once it is up again."""

    def as_fields(self) -> dict[str, object]:
        return asdict(self.progress) | {"servers": self.servers, "unprotected": self.unprotected}


def search(
    caller: Caller, *, cell: str | None = None, host: str | None = None, limit: int = USUAL_LIMIT
) -> Listing:
    caller.require(policies.SHOW_RECOVERIES)
    asked = hosts.cells_to_ask(cell)
    if host is not None:
        home = hosts.mapping_named(host).cell
        asked = [each for each in asked if each == home]
    gathered = scatter(asked, lambda each: (_newest(each, host, limit + 1), recovery_pauses.in_cell(each)))
    answers = gathered.available(stand_ins=True).values()
    found = [each for recoveries, _ in answers for each in recoveries]
    found.sort(key=lambda each: (each.finished_at is None, each.silent_since, each.id), reverse=True)
    pauses = [each for _, paused in answers for each in paused if host is None or each.host in (None, host)]
    return Listing(found[:limit], len(found) > limit, pauses, sorted(gathered.failures))


def latest(caller: Caller, name: str) -> Details:
    caller.require(policies.SHOW_RECOVERIES)
    host = hosts.named(name)
    with using_cell(host.cell):
        if (recovery := Recovery.objects.filter(host=name).order_by("pk").last()) is None:
            raise NotFound(f"Host {name} has no recovery on record.")
        return Details(_progress(host.cell, [recovery])[0], *_servers(recovery, host))


def _newest(cell: str, host: str | None, most: int) -> list[Progress]:
    rows = Recovery.objects.filter(**{} if host is None else {"host": host}).order_by("-silent_since", "-pk")
    found = list(rows.filter(finished_at=None)[:most])
    return _progress(cell, [*found, *rows.exclude(finished_at=None)[: most - len(found)]])


def _progress(cell: str, recoveries: Sequence[Recovery]) -> list[Progress]:
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    restarts = Restart.objects.filter(recovery__in=recoveries).values_list("recovery", "status")
    for recovery, status, count in restarts.annotate(Count("pk")).order_by():
        counts[recovery][status] = count
    if unfenced := {each.host: each.pk for each in recoveries if _awaits_fence(each)}:
        for host, _ in protection.protected_among(Server.objects.filter(host__in=unfenced), "uuid"):
            counts[unfenced[host]][RestartStatus.WAITING] += 1
    return [
        Progress(
            id=each.pk,
            cell=cell,
            host=each.host,
            status=each.status,
            hold=each.hold,
            detail=each.detail or None,
            restarted=counts[each.pk][RestartStatus.RESTARTED],
            waiting=counts[each.pk][RestartStatus.WAITING],
            total=counts[each.pk].total(),
            silent_since=each.silent_since,
            fenced_at=each.fenced_at,
            finished_at=each.finished_at,
        )
        for each in recoveries
    ]


def _awaits_fence(recovery: Recovery) -> bool:
    """Its servers have no rows of their own yet."""
    return not (recovery.fenced_at or recovery.finished_at)


def _servers(recovery: Recovery, host: Host) -> tuple[list[ServerRestart], list[Unprotected]]:
    columns = (
        "server_id",
        "server__name",
        "status",
        "destination",
        "awaited_host",
        "retry_at",
        "finished_at",
    )
    rows = Restart.objects.filter(recovery=recovery).order_by("pk").values_list("detail", *columns)
    restarts = [replace(ServerRestart(*row), detail=detail or None) for detail, *row in rows]
    there = {UUID(server): name for server, name in hosts.servers_on(host).items()}
    protected = {server.uuid for server in protection.protected_on(host.cell, [host])}
    if _awaits_fence(recovery):
        restarts += [ServerRestart(*each) for each in there.items() if each[0] in protected]
    staying = [Unprotected(*each) for each in there.items() if host.is_down and each[0] not in protected]
    return restarts, staying
