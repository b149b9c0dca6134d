from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.utils.html import format_html_join

from cloudsite.console.dialogs import Dialog, Item, dialog, text
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.console.wording import RESOURCES, counted
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import NotFound
from compute.actions import drains as drain_actions
from compute.actions import hosts as actions
from compute.host_states import HostState
from compute.models import Host
from compute.policies import hosts as policies
from compute.policies import migrations as drain_policies
from compute.queries import drains, fencing, host_map, hosts, hypervisors, recoveries
from compute.queries.host_map import Condition, HostRow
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
        if name.lower() in host.name.lower()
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
    except DatabaseUnavailable:
        return known | {"health": Condition.UNKNOWN}
    host, drain = found.host, None
    if host.disabled and visit.caller.may(drain_policies.SHOW_DRAIN):
        with suppress(NotFound):
            drain = drains.latest(visit.caller, host.name)
    health = Condition.DOWN if host.is_down else Condition.UP if hosts.is_up(host) else Condition.UNKNOWN
    return known | {
        "host": host,
        "health": health,
        "report": report,
        "recovery": recovery,
        "last_seen": hosts.last_seen(host),
        "running": found.running,
        "drain": drain,
        "draining": drain and drain.status in UNFINISHED,
    }


def _recovery(visit: Visit, host: Host) -> recoveries.Progress | None:
    """That of its present failure."""
    if not (host.is_down and visit.caller.may(policies.SHOW_RECOVERIES)):
        return None
    for latest in recoveries.search(visit.caller, host=host.name, limit=1).recoveries:
        if not latest.finished_at or (
            host.state is HostState.FENCED
            and latest.finished_at > (host.unreachable_since or latest.silent_since)
        ):
            return latest
    return None


@dialog("disable-host", policies.UPDATE_SERVICE, "Disable")
class Disable(Dialog):
    about = "It will take no new servers. Those that it has stay, and go on running."
    reason = text("Reason", "Other operators see it beside the host.", required=False)

    def prepare(self) -> None:
        self.mapping = hosts.mapping_named(self.id)
        self.title = f"Disable {self.id}?"

    def perform(self) -> str:
        actions.set_status(
            self.caller, self.mapping, disabled=True, reason=self.cleaned_data["reason"] or None
        )
        return f"{self.id} takes no new servers."


@dialog("drain-host", drain_policies.DRAIN, "Drain")
class Drain(Dialog):
    submit = "Start the drain"
    reason = text("Reason", "Other operators see it beside the host.", required=False)

    def prepare(self) -> None:
        self.title = f"Drain {self.id}?"
        plan = drains.plan(self.caller, self.id)
        plan.sort(key=lambda each: each.destination is not None)
        self.items = [
            Item(each.name, each.reason or f"to {each.destination}", bool(each.reason)) for each in plan
        ]
        staying = sum(each.destination is None for each in plan)
        outlook = f"{counted(len(plan) - staying, 'server')} would migrate live"
        outlook += f", and {staying} would stay" if staying else ""
        self.about = f"The host will be disabled. {outlook if plan else 'It has no servers'}."

    def perform(self) -> str:
        drain_actions.drain(self.caller, self.id, self.cleaned_data["reason"] or None)
        return f"Draining {self.id}."


@dialog("cancel-drain", drain_policies.DRAIN, "Cancel the drain")
class CancelDrain(Dialog):
    about = "Its migrations are aborted. Servers that have left stay away, and the host stays disabled."
    submit = "Stop draining"

    def prepare(self) -> None:
        self.title = f"Stop draining {hosts.mapping_named(self.id).name}?"

    def perform(self) -> str:
        drain_actions.cancel(self.caller, self.id)
        return f"Cancelling the drain of {self.id}."


@dialog("restore-host", drain_policies.DRAIN, "Restore", instant=True)
class Restore(Dialog):
    def perform(self) -> str:
        if drain_actions.restore(self.caller, self.id):
            return f"Restoring {self.id}. It takes servers once it answers and its stale guests are gone."
        return f"{self.id} takes new servers again."


@dialog("restore-fenced-host", drain_policies.DRAIN, "Restore")
class RestoreFenced(Restore):
    def prepare(self) -> None:
        host = hosts.named(self.id)
        self.title = f"Restore {host.name}?"
        has_bmc = host.node_uuid and not host.bmc_is_wrong
        power = (
            "Its BMC will power it on." if has_bmc else "No BMC can power it on, so switch it on yourself."
        )
        self.about = (
            f"{power} Once it answers, the guests of servers that have moved or been deleted are removed "
            "from it. Then it takes servers again, and those that were running there and stayed are started."
        )


def _tiles(found: list[HostRow], *, dense: bool) -> str:
    """A template would take several times longer over a thousand of them. The table is the keyboard's way."""

    def values(host: HostRow) -> tuple[object, ...]:
        share = host.fullness
        shade = min(int(share * SHADES) + 1, SHADES) if share else 0
        return host.condition, shade, host.name, f"{share:.0%}"

    tile = '<a class="tile {0} use{1}" href="/hosts/{2}" title="{2}: {0}, {3} used" tabindex="-1">'
    words = "" if dense else "<span>{2}</span><b>{3}</b>"
    return format_html_join("", f"{tile}{words}</a>", map(values, found))
