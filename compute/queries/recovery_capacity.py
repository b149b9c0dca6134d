"""How many more hosts each cell could lose, and still have room to restart every protected server.

`restart_needs` reads what each server asks of a host, and `scheduler.losses` does the sum.
"""

import threading
import time
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import DatabaseUnavailable, cells, using_cell
from cloudsite.core.db.scatter import scatter
from cloudsite.core.policy import Caller
from compute.models import Host
from compute.policies import hosts as policies
from compute.queries import hosts, restart_needs
from compute.scheduler import losses
from compute.store import host_states

FRESH_UP_TO = 2000
"""Hosts and protected servers. A larger cell's answer is kept, for longer the more it cost."""
SECONDS_KEPT_PER_ROW = 0.003

_CAUSES = {
    losses.HOSTS: "No other host may be left that can take",
    losses.ANTI_AFFINITY: "Its anti-affinity group may leave no host for",
    "VCPU": "There may be too few vCPUs for",
    "MEMORY_MB": "There may be too little memory for",
    "DISK_GB": "There may be too little disk for",
}


@dataclass(frozen=True, slots=True)
class Limit:
    """What one host more than that might leave waiting."""

    cause: str
    """A resource class, `hosts` or `anti_affinity`."""
    server_id: UUID
    detail: str


@dataclass(frozen=True, slots=True)
class CellCapacity:
    """All but the name is None for a cell that is down."""

    cell: str
    hosts_up: int | None = None
    protected_servers: int | None = None
    awaiting_restart: int | None = None
    """Those of them whose hosts are down already. Room is set aside for them first."""
    can_lose: int | None = None
    can_lose_at_once: int | None = None
    """If more fall silent together, none is fenced."""
    limit: Limit | None = None
    as_of: datetime | None = None


_kept: dict[UUID, tuple[float, CellCapacity]] = {}
_renewing = threading.Lock()


def by_cell(caller: Caller, cell: str | None = None) -> list[CellCapacity]:
    caller.require(policies.SHOW_RECOVERIES)
    names = hosts.cells_to_ask(cell)
    renews = _renewing.acquire(blocking=False)  # Meanwhile other threads make do with what is kept.
    try:
        now = time.monotonic()
        entries = {name: entry for name in names if (entry := _kept.get(cells.find(name).uuid))}
        kept = {name: found for name, (until, found) in entries.items() if now < until or not renews}
        # What is kept is not shown for a cell that is down.
        live = scatter(names, lambda _: Host.objects.exists()).available(stand_ins=True)
        held = restart_needs.Holdings()
        return [
            kept.get(name) or _renew(name, held) if name in live else CellCapacity(name) for name in names
        ]
    finally:
        if renews:
            _renewing.release()


def _renew(cell: str, held: restart_needs.Holdings) -> CellCapacity:
    try:
        with using_cell(cell):
            read = restart_needs.read(cell)
    except DatabaseUnavailable as outage:
        if outage.alias != cell:
            raise
        return CellCapacity(cell)
    found = _work_out(cell, read, held)
    rows = len(read.hosts) + max(len(read.protected), held.servers_read)
    if rows > FRESH_UP_TO:
        _kept[cells.find(cell).uuid] = (time.monotonic() + rows * SECONDS_KEPT_PER_ROW, found)
    else:
        _kept.pop(cells.find(cell).uuid, None)
    return found


def _work_out(cell: str, read: restart_needs.CellRows, held: restart_needs.Holdings) -> CellCapacity:
    up = restart_needs.Destinations([host for host in read.hosts if host.is_up])
    examples = restart_needs.needs_of(cell, read, up, held) if read.protected else {}
    found, limit = losses.tolerance(up.rooms, list(examples)), None
    if found.need and found.cause:
        server, flavor = examples[found.need]
        cause = _CAUSES.get(found.cause, f"There may be too little {found.cause} for")
        limit = Limit(found.cause, server, f"{cause} server {server} ({flavor}).")
    return CellCapacity(
        cell,
        hosts_up=len(up.rooms),
        protected_servers=len(read.protected),
        awaiting_restart=sum(host not in up.places for host, _ in read.protected),
        can_lose=found.hosts,
        can_lose_at_once=min(found.hosts, host_states.most_together(sum(host.is_up for host in read.hosts))),
        limit=limit,
        as_of=timezone.now(),
    )
