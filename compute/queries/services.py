"""Hosts and workers, as the services that OpenStack's tools expect to see."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from cloudsite.core.db import CELL0, cells
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import NotFound
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import Process, Role
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from compute.models import Host, HostMapping
from compute.policies import aggregates as zone_policies
from compute.policies import hosts as policies
from compute.queries import hosts
from compute.store import zones
from compute.store.hosts import identified_by, is_number

COMPUTE = "nova-compute"
CONDUCTOR = "nova-conductor"
"""A worker does what Nova's conductor does, and clients look for it under that name."""

_FIRST_WORKER_ID = 1_000_000_000  # Above every host's number, since the two share one list.


@dataclass(frozen=True, slots=True)
class ServiceRecord:
    id: int
    uuid: UUID
    binary: str
    host: str
    zone: str
    up: bool
    updated_at: datetime
    disabled: bool = False
    disabled_reason: str | None = None
    forced_down: bool = False


@dataclass(frozen=True)
class Services:
    known: list[ServiceRecord]
    unknown_hosts: list[str]
    """The hosts of down cells, if they were asked for."""


def search(
    caller: Caller, *, host: str | None = None, binary: str | None = None, with_unknown: bool = False
) -> Services:
    caller.require(policies.LIST_SERVICES)
    return _gather(host, binary, with_unknown)


def enabled(caller: Caller) -> list[ServiceRecord]:
    caller.require(policies.LIST_HOSTS)
    return [service for service in _gather(None, None).known if not service.disabled]


def zone_availability(caller: Caller) -> dict[str, bool]:
    """Whether each zone has an enabled host. Any user may ask, so it reads little."""
    caller.require(zone_policies.LIST_ZONES)
    gathered = scatter(hosts.cells_with_hosts(), lambda _: list(Host.objects.values_list("name", "disabled")))
    zone = zones.zones_of_hosts()
    seen = {(zone[name], not disabled) for rows in gathered.available().values() for name, disabled in rows}
    return dict(sorted(seen))  # True sorts last, and so wins.


def by_zone(caller: Caller) -> dict[str, list[ServiceRecord]]:
    """The services of each zone, the internal one too."""
    caller.require(zone_policies.ZONE_DETAILS)
    grouped: dict[str, list[ServiceRecord]] = {}
    for service in _gather(None, None).known:
        grouped.setdefault(service.zone, []).append(service)
    return dict(sorted(grouped.items()))


def find(identifier: str) -> HostMapping | Process:
    """By number or by UUID. It asks no cell. The caller authorises."""
    found: HostMapping | Process | None
    found = HostMapping.objects.filter(identified_by(identifier, "service_uuid")).first()
    workers = Process.objects.filter(role=Role.WORKER)
    if not found and looks_like_uuid(identifier):
        found = workers.filter(uuid=identifier).first()
    elif not found and is_number(identifier):
        found = workers.filter(pk=int(identifier) - _FIRST_WORKER_ID).first()
    if not found:
        raise NotFound(f"Service {identifier[:64]} not found.")
    return found


def of_host(host: Host, zone: str) -> ServiceRecord:
    return ServiceRecord(
        host.pk,
        host.service_uuid,
        COMPUTE,
        host.name,
        zone,
        hosts.is_up(host),
        hosts.last_seen(host),
        host.disabled,
        host.disabled_reason,
        host.forced_down,
    )


def _gather(name: str | None, binary: str | None, with_unknown: bool = False) -> Services:
    asked = [CELL0] if binary in (None, CONDUCTOR) and CELL0 in cells.names() else []
    if binary in (None, COMPUTE):
        mapped = HostMapping.objects.filter(name=name).values_list("cell", flat=True)
        asked += hosts.cells_with_hosts() if name is None else mapped
    rows = Host.objects.defer("sealed_uri", "traits", "cpu_info").order_by("pk")
    gathered = scatter(asked, lambda _: list(rows.all() if name is None else rows.filter(name=name)))
    # Nothing stands in for the workers, which go with cell0 as Nova's controllers do.
    answers = gathered.available(stand_ins=with_unknown and CELL0 not in gathered.failures)
    known = [each for each in _workers() if name in (None, each.host)] if CELL0 in answers else []
    zone = zones.zones_of_hosts()
    known += (of_host(host, zone[host.name]) for found in answers.values() for host in found)
    return Services(known, hosts.names_in(gathered.failures) if with_unknown and gathered.failures else [])


def _workers() -> list[ServiceRecord]:
    live = set(members.live().values_list("pk", flat=True))
    return [
        ServiceRecord(
            _FIRST_WORKER_ID + worker.pk,
            worker.uuid,
            CONDUCTOR,
            worker.name,
            zones.INTERNAL_ZONE,
            worker.pk in live,
            worker.heartbeat_at,
        )
        for worker in Process.objects.filter(role=Role.WORKER).order_by("name")
    ]
