"""Each cell's health, and what is at stake in it. Only its latency and its pause come from the cell."""

import time
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import connections
from django.db.models import Count

from cloudsite.core.db import CELL0, breaker, cells
from cloudsite.core.db.scatter import scatter
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.identity.service import project_names
from cloudsite.network import service as network
from compute.models import Host, HostMapping, InstanceMapping
from compute.policies import cells as policies
from compute.queries import recovery_pauses
from compute.store import host_states

_BATCH = 500


@dataclass(frozen=True, slots=True)
class CellReport:
    name: str
    uuid: UUID
    disabled: bool
    health: str
    """`up` or `down`."""
    reason: str | None
    latency_ms: float | None
    last_contact: datetime | None
    """When a worker last heard from it."""
    down_since: datetime | None
    """When this process lost it."""
    workers: int
    hosts: int
    servers: int
    projects: int
    recovery_paused: bool | None
    """None while it is down."""
    recovery_pause: recovery_pauses.Pause | None


@dataclass(frozen=True, slots=True)
class ProjectInCell:
    id: str
    servers: int


def reports(caller: Caller, name: str | None = None) -> list[CellReport]:
    """Of every cell or of one. Each is asked now, unless it is already known to be down."""
    caller.require(policies.LIST)
    chosen = cells.every() if name is None else [cells.find(name)]
    names = [cell.name for cell in chosen]
    gathered = scatter(names, lambda cell: (_round_trip(cell), recovery_pauses.of_cell(cell)))
    hosts = dict(HostMapping.objects.values_list("cell").annotate(Count("pk")).order_by())
    alive = InstanceMapping.objects.alive().filter(cell__in=names).values_list("cell").order_by()
    held = {cell: counts for cell, *counts in alive.annotate(Count("pk"), Count("project_id", distinct=True))}
    found = []
    for cell in chosen:
        failure = gathered.failures.get(cell.name)
        servers, projects = held.get(cell.name, (0, 0))
        latency, pause = gathered.answers.get(cell.name, (None, None))
        report = CellReport(
            name=cell.name,
            uuid=cell.uuid,
            disabled=cell.disabled,
            health="down" if failure else "up",
            reason=f"Its database {failure.reason}." if failure else None,
            latency_ms=latency,
            last_contact=cell.last_contact,
            down_since=breaker.down_since(cell.name),
            workers=len(members.current().workers(cell.name)),
            hosts=hosts.get(cell.name, 0),
            servers=servers,
            projects=projects,
            recovery_paused=None if failure else pause is not None,
            recovery_pause=pause,
        )
        found.append(report)
    return found


def hosts_down(caller: Caller) -> dict[str, int]:
    """How many hosts are unreachable or forced down, in each cell that answers."""
    caller.require(policies.LIST)
    with_hosts = set(cells.names()) - {CELL0}
    return scatter(with_hosts, lambda _: Host.objects.exclude(host_states.UP).count()).answers


def projects_in(caller: Caller, name: str) -> list[ProjectInCell]:
    """Those that an outage of this cell affects, the most affected first."""
    caller.require(policies.LIST)
    rows = InstanceMapping.objects.alive().filter(cell=name).values_list("project_id")
    counted = rows.annotate(servers=Count("pk")).order_by("-servers", "project_id")
    return [ProjectInCell(*row) for row in counted]


def _round_trip(cell: str) -> float:
    with connections[cell].cursor() as cursor:
        started = time.perf_counter()
        cursor.execute("SELECT 1")
        return round((time.perf_counter() - started) * 1000, 2)


@dataclass(frozen=True, slots=True)
class LostServer:
    id: UUID
    project_id: str
    project_name: str | None
    user_id: str
    vcpus: int
    memory_mb: int
    addresses: list[str]


@dataclass(frozen=True, slots=True)
class Losses:
    hosts: list[str]
    servers: list[LostServer]
    """By project. A soft-deleted one is among them if it has an address."""


def losses(caller: Caller, name: str) -> Losses:
    """What goes with a cell that is given up."""
    caller.require(policies.LIST)
    cells.find(name)
    mappings = list(InstanceMapping.objects.filter(cell=name).order_by("project_id", "created_at"))
    names = project_names(each.project_id for each in mappings)
    servers = []
    for start in range(0, len(mappings), _BATCH):
        batch = mappings[start : start + _BATCH]
        ports = network.copy_ports_of([str(each.uuid) for each in batch])
        for each in batch:
            addresses = [address["ip"] for port in ports[str(each.uuid)] for address in port["addresses"]]
            if addresses or not each.queued_for_delete:
                owner = (each.project_id, names.get(each.project_id), each.user_id)
                servers.append(LostServer(each.uuid, *owner, each.vcpus, each.memory_mb, addresses))
    hosts = HostMapping.objects.filter(cell=name).order_by("name").values_list("name", flat=True)
    return Losses(list(hosts), servers)
