"""`cell add`, `move`, `list`, `disable`, `enable` and `remove`."""

import sys
from argparse import Namespace

from cloudsite.core.policy import SYSTEM
from compute.actions import cells as actions
from compute.commands.group import Subcommands, as_json, table
from compute.queries import cells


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
    for name, handler in (("disable", disable), ("enable", enable), ("remove", remove)):
        subcommands.add(name, handler).add_argument("name")


def add(options: Namespace) -> str:
    """Create a cell's tables in an existing database, and put the cell in service."""
    actions.add(SYSTEM, options.name, _url(options))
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
            *(cell.workers, cell.hosts, cell.servers, cell.projects),
        )
        for cell in reports
    )
    headings = (
        "NAME",
        "HEALTH",
        "STATUS",
        "LATENCY",
        "LAST CONTACT",
        "WORKERS",
        "HOSTS",
        "SERVERS",
        "PROJECTS",
    )
    return "\n".join(
        [table(headings, rows), *(f"{cell.name}: {cell.reason}" for cell in reports if cell.reason)]
    )


def disable(options: Namespace) -> str:
    """Send no new servers to a cell. Those that it has are unaffected."""
    actions.set_disabled(SYSTEM, options.name, True)
    return f"Cell {options.name} takes no new servers."


def enable(options: Namespace) -> str:
    """Let a cell take new servers again."""
    actions.set_disabled(SYSTEM, options.name, False)
    return f"Cell {options.name} takes new servers."


def remove(options: Namespace) -> str:
    """Forget a cell that holds no servers, and its hosts."""
    actions.remove(SYSTEM, options.name)
    return f"Cell {options.name} is removed. Its database can be dropped."


def _url(options: Namespace) -> str:
    return sys.stdin.readline().strip() if options.url == "-" else str(options.url)
