"""The map of hosts, their list, and one host. What can be done to them is in `host_actions`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.utils.html import format_html_join

from cloudsite.console.queries import matching
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.console.wording import RESOURCES
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import NotFound
from compute.host_states import HostState
from compute.models import DrainStatus, Host
from compute.policies import hosts as policies
from compute.policies import migrations as drain_policies
from compute.queries import drains, fencing, host_map, hosts, hypervisors, recoveries
from compute.queries.host_map import Condition, HostRow
from compute.store import zones
from compute.store.drains import UNFINISHED
from placement import service as placement

DENSE_FROM = 50
"""Hosts, from which the map's tiles are small and have no words."""
SHADES = 4
STATES = [*((each.value, each.value.capitalize()) for each in Condition), ("warned", "With a warning")]


def _share_used(resource: str, host: HostRow) -> float:
    stock = host.stock.get(resource)
    return stock.used / stock.capacity if stock and stock.capacity else 0


_ORDERS: dict[str, Callable[[HostRow], Any]] = {
    "name": attrgetter("name"),
    "servers": lambda host: host.servers or 0,
    **{name: partial(_share_used, name) for name in RESOURCES},
}


@page("hosts", "hosts", policies.LIST_DETAIL)
def every_host(visit: Visit) -> Context:
    return {"cells": [(name, name) for name in hosts.cells_with_hosts()], "states": STATES}


@panel("host-map", policies.LIST_DETAIL, every=5)
def picture(visit: Visit) -> Context:
    every = host_map.every(visit.caller)
    by_cell = [(cell, list(found)) for cell, found in groupby(every, attrgetter("cell"))]
    dense = len(every) >= DENSE_FROM
    cells = [(cell, len(found), _tiles(found, dense=dense)) for cell, found in by_cell]
    return {"cells": cells, "dense": dense}


@panel("hosts", policies.LIST_DETAIL)
def table(visit: Visit) -> Context:
    name, cell, state, sort = (visit.get(each) for each in ("q", "cell", "state", "sort"))
    found = [
        host
        for host in host_map.every(visit.caller)
        if matching.fits(name, host.name, host.uuid, host.address)
        and cell in ("", host.cell)
        and (state in ("", host.condition) or (state == "warned" and host.warnings))
    ]
    if order := _ORDERS.get(sort.removeprefix("-")):
        found.sort(key=order, reverse=sort.startswith("-"))
    return {"page": visit.paginate(found), "sort": sort, "filtered": name or cell or state}


@page("hosts/<id>", "host", policies.SHOW)
def one_host(visit: Visit) -> Context:
    return {"title": hosts.mapping_named(visit.id).name}


@panel("host", policies.SHOW, every=2)
def details(visit: Visit) -> Context:
    mapping = hosts.mapping_named(visit.id)
    provider = placement.cloud().provider(str(mapping.uuid))
    known: Context = {"mapping": mapping, "stocks": provider.stock if provider else {}}
    try:
        found = hypervisors.find(visit.caller, policies.SHOW, str(mapping.uuid))
        report, recovery = fencing.of_host(found.host), _recovery(visit, found.host)
        occupancy = drains.occupancy(found.host)
    except DatabaseUnavailable:
        return known | {"health": Condition.UNKNOWN}
    host, drain = found.host, None
    if host.disabled and visit.caller.may(drain_policies.SHOW_DRAIN):
        with suppress(NotFound):
            drain = drains.latest(visit.caller, host.name)
    if drain and drain.status == DrainStatus.DRAINED and not occupancy.is_empty:
        drain = None  # It has been in service since, or a server is on its way in.
    health = Condition.DOWN if host.is_down else Condition.UP if hosts.is_up(host) else Condition.UNKNOWN
    return known | {
        "host": host,
        "health": health,
        "report": report,
        "recovery": recovery,
        "last_seen": hosts.last_seen(host),
        "running": found.running,
        "occupancy": occupancy,
        "zone": zones.zone_of(host.name),
        "drain": drain,
        "draining": drain and drain.status in UNFINISHED,
    }


def _recovery(visit: Visit, host: Host) -> recoveries.Details | None:
    """That of its present failure."""
    if not (host.is_down and visit.caller.may(policies.SHOW_RECOVERIES)):
        return None
    with suppress(NotFound):
        found = recoveries.latest(visit.caller, host.name)
        latest = found.progress
        if not latest.finished_at or (
            host.state is HostState.FENCED
            and latest.finished_at > (host.unreachable_since or host.recovered_at or latest.silent_since)
        ):
            return found
    return None


def _tiles(found: list[HostRow], *, dense: bool) -> str:
    """A template would take several times longer over a thousand of them. The table is the keyboard's way."""

    def values(host: HostRow) -> tuple[object, ...]:
        share = host.fullness
        shade = min(int(share * SHADES) + 1, SHADES) if share else 0
        return host.condition, shade, host.name, f"{share:.0%}"

    tile = '<a class="tile {0} use{1}" href="/hosts/{2}" title="{2}: {0}, {3} used" tabindex="-1">'
    words = "" if dense else "<span>{2}</span><b>{3}</b>"
    return format_html_join("", f"{tile}{words}</a>", map(values, found))
