"""The list of servers, and one server. What can be done to them is in `server_menu`."""

from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from cloudsite.console.funnel import Funnel
from cloudsite.console.merged import Merged
from cloudsite.console.pages.server_menu import menu_for
from cloudsite.console.queries import names, server_search
from cloudsite.console.screens import ROWS, Context, Visit, page, panel
from cloudsite.core import context
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import Conflict, Forbidden
from cloudsite.identity.queries import projects, users
from cloudsite.images import queries as images
from cloudsite.network import service as network
from compute import console_urls, states
from compute.drivers import HostUnreachable
from compute.models.servers import unpack_tags
from compute.policies import servers as policies
from compute.queries import action_log, console_access, consoles, hosts, server_filters, server_lists, servers
from compute.queries.server_rows import ServerRow
from placement import policies as placement_policies
from placement import service as placement
from placement.queries import allocations

FEW_UNKNOWN = 5
"""Rows for a down cell's servers at the head of a list. The rest have a list of their own."""
LOG_LINES = 200
TIMELINE = 30
_COLUMNS = {"name": "name", "status": "state", "created": "created_at"}
_STATUSES = sorted({*server_filters.STATUSES, states.UNKNOWN} - {"DELETED"})


class Row(NamedTuple):
    server: ServerRow
    flavor: str
    addresses: list[str]


@page("servers", "servers", policies.DETAIL)
def every_server(visit: Visit) -> Context:
    owners = []
    if server_search.sees_all(visit.caller):
        with suppress(Forbidden):
            owners = [(project.id, project.name) for project in projects.search(visit.caller)]
    return {"statuses": [(each, each.replace("_", " ").capitalize()) for each in _STATUSES], "owners": owners}


@panel("servers", policies.DETAIL)
def table(visit: Visit) -> Context:
    """With an id, those of that host."""
    caller, status = visit.caller, visit.get("status")
    whose = {"project_id": None} if caller.may(policies.DETAIL_ALL) else {}
    operator = caller.may(policies.EXTENDED_ATTRIBUTES, **whose)
    columns = _COLUMNS | ({"host": "host"} if operator else {})
    sort = visit.get("sort") if visit.get("sort").removeprefix("-") in columns else "-created"
    conditions, cell = [], None
    if visit.id:
        caller.require(policies.ALL_FILTERS)
        cell = hosts.mapping_named(visit.id).cell
        conditions.append(server_search.on_hosts(visit.id))
    words = visit.get("q")
    ids = server_search.identified(caller, words)
    if words:
        conditions.append(server_search.matching(words, ids))
    only_unknown = status == states.UNKNOWN
    if only_unknown:
        conditions.append(server_search.IN_NO_STATE)
    elif status:
        conditions.append(server_filters.with_status([status]))
    search = server_lists.Search(
        limit=ROWS,
        all_projects=server_search.sees_all(caller),
        project_id=visit.get("project") or None,
        conditions=conditions,
        deleted_too=status == "SOFT_DELETED",
        sort=[SortKey(columns[sort.removeprefix("-")], sort.startswith("-"))],
        stand_ins=only_unknown or not (cell or status or (words and not ids)),
    )
    first = server_lists.detailed(caller, search)

    def read(start: int, stop: int) -> list[ServerRow]:
        return server_search.between(caller, search, start, stop) if start else first.rows

    total = server_lists.count(caller, search) if len(first.rows) == ROWS else len(first.rows)
    rows = visit.paginate(Merged(total, read))
    lost = [each for each in first.stand_ins if not words or str(each.uuid) in ids]
    paged = visit.paginate(lost) if only_unknown else rows
    unknown = list(paged) if only_unknown else lost[: FEW_UNKNOWN * (rows.number == 1)]
    shown: list[Any] = [*rows, *unknown]
    networking = network.of_servers([str(each.uuid) for each in shown])

    def addresses(server: Any) -> list[str]:
        return [each.ip for listed in networking[str(server.uuid)].addresses.values() for each in listed]

    return {
        "rows": [Row(each, orjson.loads(each.flavor_json)["name"], addresses(each)) for each in rows],
        "unknown": [(each, addresses(each)) for each in unknown],
        "page": paged,
        "lost": len(lost),
        # A host's servers are all in its own cell, so another's outage hides none.
        "missing_cells": sorted(each for each in context.current().missing_cells if cell in (None, each)),
        "only_unknown": only_unknown,
        "merged": not only_unknown,
        "projects": projects.names(each.project_id for each in shown) if search.all_projects else None,
        "operator": operator,
        "sort": sort,
        "filtered": bool(words or status or search.project_id),
    }


@page("servers/<id>", "server", policies.SHOW)
def one_server(visit: Visit) -> Context:
    title = f"Server {str(servers.locate(visit.caller, visit.id).uuid)[:8]}"
    return {"title": title, "frames": console_urls.CONSOLE_URL.value and console_urls.proxy().geturl()}


@panel("server", policies.SHOW, every=2)
def details(visit: Visit) -> Context:
    caller = visit.caller
    try:
        found = servers.show(caller, visit.id, partial_if_down=True)
    except servers.NoSuchServer:
        place = servers.locate(caller, visit.id)  # It raises again, unless the server is merely deleted.
        return {"deleted": names.of_servers(caller, [place.uuid]).get(str(place.uuid), place.uuid)}
    place, operator = found.place, caller.may(policies.EXTENDED_ATTRIBUTES, **found.place.owner)
    values: Context = {
        "place": place,
        "operator": operator,
        "projects": projects.names([place.project_id]),
        "users": users.names([place.user_id]),
    }
    if isinstance(found, servers.Unreachable):
        return values | {
            "flavor": found.flavor,
            "image": images.find(caller, found.image_id),
            "on_volume": not found.image_id,
        }
    row = found.row
    fault = orjson.loads(row.fault_json or "null") if row.state == states.State.ERROR else None
    explanation = servers.why_unscheduled(caller, visit.id) if fault and operator and not row.host else None
    return values | {
        "server": row,
        "flavor": orjson.loads(row.flavor_json),
        "image": images.find(caller, row.image_id),
        "on_volume": not row.image_id,
        "fault": fault,
        "funnel": explanation and Funnel.of_record(explanation),
        "menu": menu_for(caller, row),
        "tags": unpack_tags(row.packed_tags),
        "metadata": orjson.loads(row.metadata_json),
        "no_console": "" if console_access.is_running(row) else "It is not running.",
    }


@panel("timeline", policies.SHOW_ACTION)
def timeline(visit: Visit) -> Context:
    try:
        actions = action_log.timeline(visit.caller, visit.id, TIMELINE)
    except DatabaseUnavailable:
        return {"unknown": True}
    owner = servers.visible(visit.caller, visit.id).owner
    return {
        "actions": actions,
        "users": users.names(action.user_id for action in actions),
        "operator": all(
            visit.caller.may(each, **owner) for each in (policies.ACTION_EVENTS, policies.EVENT_DETAILS)
        ),
    }


@panel("claims", placement_policies.LIST_ALLOCATIONS, every=5)
def claims(visit: Visit) -> Context:
    holding = allocations.of_consumer(visit.caller, str(servers.locate(visit.caller, visit.id).uuid))
    cloud = placement.cloud()
    held = [(cloud.provider(uuid), amounts) for uuid, amounts in holding.allocations.items()]
    return {"held": held, "generation": holding.generation}


@panel("console-log", policies.CONSOLE_OUTPUT, every=10)
def console_log(visit: Visit) -> Context:
    servers.locate(visit.caller, visit.id)  # From here on, "no such server" means that it is deleted.
    try:
        return {"log": consoles.log(visit.caller, visit.id, LOG_LINES)}
    except DatabaseUnavailable:
        return {"why_not": "Unknown until its cell answers."}
    except HostUnreachable:
        return {"why_not": "Unknown until its host answers."}
    except (Conflict, servers.NoSuchServer):
        return {"why_not": "It has no guest, so no console."}
