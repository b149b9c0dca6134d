"""Hosts with what runs on them. What is used comes from Placement, so it counts moves in progress too."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Count, QuerySet

from cloudsite.core.db import using_cell
from cloudsite.core.db.pages import Marker, Paging, window
from cloudsite.core.db.scatter import Gathered, scatter
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy
from compute.models import Host, HostMapping, Server
from compute.policies import hosts as policies
from compute.queries import hosts
from compute.queries.markers import unknown_marker
from compute.states import State
from compute.store.hosts import identified_by
from placement import service as placement

_MARKER = Marker(lambda text: identified_by(text, "uuid"), unknown_marker)


@dataclass
class Hypervisor:
    host: Host
    running: int = 0
    busy: int = 0
    """How many of its servers have something being done to them."""
    servers: list[tuple[UUID, str]] = field(default_factory=list)
    """Their ids and names, if they were asked for."""
    used: Counter[str] = field(default_factory=Counter)
    """By resource class."""


@dataclass(frozen=True)
class HypervisorSearch:
    name_contains: str = ""
    with_servers: bool = False
    marker: str | None = None
    limit: int | None = None
    cell: str | None = None


def search(caller: Caller, policy: Policy, wanted: HypervisorSearch) -> list[Hypervisor]:
    """In the order they were added, without those of down cells. Each route has a `policy` of its own."""
    caller.require(policy)
    named = Host.objects.filter(name__icontains=wanted.name_contains)
    paging, mappings = Paging(wanted.limit, wanted.marker), HostMapping.objects.all()

    def ask(cells: Iterable[str], among: QuerySet[Host]) -> Gathered[list[Hypervisor]]:
        rows = window(among, paging, markers=mappings, marker=_MARKER)
        return scatter(cells, lambda _: _read(rows, wanted.with_servers))

    gathered: Gathered[list[Hypervisor]] = Gathered()
    if wanted.limit and not (wanted.cell or wanted.name_contains):
        # A host has the id of its mapping, so these tell which cells a full page comes from.
        page = dict(window(mappings, paging, markers=mappings, marker=_MARKER).values_list("pk", "cell"))
        if len(page) == wanted.limit:
            gathered = ask(page.values(), named.filter(pk__lte=max(page)))
    if not wanted.limit or sum(map(len, gathered.answers.values())) < wanted.limit:
        failed, every = gathered.failures, [wanted.cell] if wanted.cell else hosts.cells_with_hosts()
        gathered = ask((cell for cell in every if cell not in failed), named)
        gathered.failures |= failed
    found = [each for answer in gathered.available().values() for each in answer]
    if wanted.name_contains and not found:
        gathered.complete()  # It may be in the cell that is down.
        raise NotFound(f"No hypervisor matching '{wanted.name_contains[:255]}' could be found.")
    return _with_usage(sorted(found, key=lambda each: each.host.pk)[: wanted.limit])


def find(caller: Caller, policy: Policy, identifier: str, *, with_servers: bool = False) -> Hypervisor:
    caller.require(policy)
    found = []
    if mapping := HostMapping.objects.filter(identified_by(identifier, "uuid")).first():
        with using_cell(mapping.cell):
            found = _read(Host.objects.filter(uuid=mapping.uuid), with_servers)
    if not found:
        raise NotFound(f"Hypervisor with ID '{identifier[:64]}' could not be found.")
    return _with_usage(found)[0]


def in_service(caller: Caller) -> list[Hypervisor]:
    """Those that the statistics add up: all but the disabled."""
    every = search(caller, policies.STATISTICS, HypervisorSearch())
    return [each for each in every if not each.host.disabled]


def _read(rows: QuerySet[Host], with_servers: bool) -> list[Hypervisor]:
    found = {host.name: Hypervisor(host) for host in rows.all()}
    servers = Server.objects.filter(host__in=list(found)).exclude(state=State.DELETED)
    for name, running, busy in servers.values_list("host").annotate(Count("pk"), Count("task")).order_by():
        found[name].running, found[name].busy = running, busy
    if with_servers:
        for name, uuid, title in servers.order_by("created_at", "pk").values_list("host", "uuid", "name"):
            found[str(name)].servers.append((uuid, title))
    return list(found.values())


def _with_usage(found: list[Hypervisor]) -> list[Hypervisor]:
    cloud = placement.cloud()
    for each in found:
        if provider := cloud.provider(str(each.host.uuid)):
            each.used.update({name: stock.used + stock.reserved for name, stock in provider.stock.items()})
    return found
