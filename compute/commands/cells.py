"""`cell add`, `move`, `list`, `disable`, `enable` and `remove`."""

import sys
from argparse import Namespace
from itertools import groupby
from operator import attrgetter

from django.core.management import CommandError

from cloudsite.core.db import CELL0
from cloudsite.core.policy import SYSTEM
from compute.actions import cells as actions
from compute.commands.group import Subcommands, as_json, table
from compute.queries import cells

_COUNTS = ("workers", "hosts", "servers", "projects")


def declare(subcommands: Subcommands) -> None:
    for name, handler in (("add", add), ("move", move)):
        parser = subcommands.add(name, handler)
        parser.add_argument("name")
        parser.add_argument(
            "url",
            help="postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE. "
            "Give - to read it from standard input, which keeps it out of the process list.",
        )
    subcommands.add("list", show).add_argument("--json", action="store_true", help="Print JSON.")
    for name, handler in (("disable", disable), ("enable", enable)):
        subcommands.add(name, handler).add_argument("name")
    parser = subcommands.add("remove", remove)
    parser.add_argument("name")
    parser.add_argument(
        "--lost", action="store_true", help="Its database will not come back: show what would go with it."
    )
    parser.add_argument(
        "--yes", action="store_true", help="With --lost, really remove the cell and its servers."
    )


def add(options: Namespace) -> str:
    """Create a cell's tables in an existing database, and put the cell in service."""
    actions.add(SYSTEM, options.name, _url(options))
    if options.name == CELL0:
        return f"Cell {CELL0} is in service. It keeps the servers that no host took, and has no hosts."
    return f"Cell {options.name} is in service. Give it hosts with `host add NAME --cell {options.name}`."


def move(options: Namespace) -> str:
    """Point a cell at its database's new address or password."""
    actions.move(SYSTEM, options.name, _url(options))
    return f"Cell {options.name} uses its new URL."


def show(options: Namespace) -> str:
    """Show each cell's health, and what it holds."""
    reports = cells.reports(SYSTEM)
    if options.json:
        return as_json(reports)
    rows = (
        (
            cell.name,
            cell.health,
            "disabled" if cell.disabled else "enabled",
            None if cell.latency_ms is None else f"{cell.latency_ms:.1f} ms",
            cell.last_contact and f"{cell.last_contact:%Y-%m-%dT%H:%M:%SZ}",
            *(getattr(cell, count) for count in _COUNTS),
        )
        for cell in reports
    )
    listing = table(["NAME", "HEALTH", "STATUS", "LATENCY", "LAST CONTACT", *map(str.upper, _COUNTS)], rows)
    return "\n".join([listing, *(f"{cell.name}: {cell.reason}" for cell in reports if cell.reason)])


def disable(options: Namespace) -> str:
    """Send no new servers to a cell. Those that it has are unaffected."""
    actions.set_disabled(SYSTEM, options.name, True)
    return f"Cell {options.name} takes no new servers."


def enable(options: Namespace) -> str:
    """Let a cell take new servers again."""
    actions.set_disabled(SYSTEM, options.name, False)
    return f"Cell {options.name} takes new servers."


def remove(options: Namespace) -> str:
    """Remove a cell that holds no servers, and its hosts. With --lost, its servers too."""
    if options.lost:
        return _remove_lost(options.name, confirmed=options.yes)
    if options.yes:
        raise CommandError("--yes goes with --lost.")
    actions.remove(SYSTEM, options.name)
    return f"Cell {options.name} is removed. Its database can be dropped."


def _remove_lost(name: str, *, confirmed: bool) -> str:
    actions.require_lost(name)
    lost = cells.losses(SYSTEM, name)
    lines = [f"Hosts in cell {name}: {', '.join(lost.hosts) or 'none'}. Servers: {len(lost.servers)}."]
    for project_id, theirs in groupby(lost.servers, attrgetter("project_id")):
        servers = list(theirs)
        rows = ((s.id, s.user_id, s.vcpus, s.memory_mb, ", ".join(s.addresses) or None) for s in servers)
        heading = f"Project {servers[0].project_name or '(deleted)'} ({project_id}) loses {len(servers)}:"
        lines += ["", heading, table(("SERVER", "USER", "VCPUS", "MEMORY MIB", "ADDRESSES"), rows)]
    if confirmed:
        actions.remove_lost(SYSTEM, name)
        ending = f"Cell {name} is given up. Its servers' quota, claims and ports are free."
    else:
        ending = (
            "Nothing was changed. These addresses will go to other servers, so switch the hosts off first. "
            "Then add --yes."
        )
    return "\n".join([*lines, "", ending])


def _url(options: Namespace) -> str:
    return sys.stdin.readline().strip() if options.url == "-" else str(options.url)
