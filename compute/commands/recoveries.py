"""`host recoveries`, `pause-recovery` and `resume-recovery`."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime

from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import SYSTEM
from compute.actions import recoveries as actions
from compute.commands.group import Subcommands, as_json, table
from compute.queries import recoveries, recovery_capacity
from compute.queries.recovery_capacity import CellCapacity
from compute.queries.recovery_pauses import Pause

LISTED = 20


def declare(subcommands: Subcommands) -> None:
    parser = subcommands.add("recoveries", show)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("name", nargs="?", help="Show each server of this host's latest recovery.")
    which.add_argument("--cell", help="Only this cell's.")
    parser.add_argument("--limit", type=int, default=LISTED, help=f"The most to list. Default: {LISTED}.")
    parser.add_argument("--json", action="store_true", help="Print JSON.")

    pausing, resuming = subcommands.add("pause-recovery", pause), subcommands.add("resume-recovery", resume)
    for parser in (pausing, resuming):
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("name", nargs="?", help="One host.")
        which.add_argument("--cell", help="A whole cell.")
    pausing.add_argument("--reason", help="Other operators see it.")


def show(options: Namespace) -> str:
    """Show the recoveries of silent hosts, and how many more hosts each cell could lose."""
    if options.name is not None:
        found = recoveries.latest(SYSTEM, options.name)
        return as_json(found.as_fields()) if options.json else "\n".join(_one(found))
    if not 0 < options.limit <= recoveries.LARGEST_LIMIT:
        raise BadRequest(f"--limit must be from 1 to {recoveries.LARGEST_LIMIT}.")
    listing = recoveries.search(SYSTEM, cell=options.cell, limit=options.limit)
    cells = recovery_capacity.by_cell(SYSTEM, options.cell)
    if options.json:
        return as_json(asdict(listing) | {"cells": cells})
    headings = ["CELL", "HOSTS UP", "PROTECTED", "AWAITING RESTART", "CAN LOSE", "AT ONCE", "AFTER THAT"]
    return "\n".join([*_all(listing), "", table(headings, map(_capacity, cells))])


def pause(options: Namespace) -> str:
    """Fence no host and restart no server, until it is resumed. What has begun goes on."""
    actions.pause(SYSTEM, cell=options.cell, host=options.name, reason=options.reason)
    same = options.name or f"--cell {options.cell}"
    return (
        f"Recovery is paused for {_scope(options.cell, options.name)}, until `host resume-recovery {same}`."
    )


def resume(options: Namespace) -> str:
    """End the pause of a host or of a cell."""
    actions.resume(SYSTEM, cell=options.cell, host=options.name)
    others = recoveries.search(SYSTEM, cell=options.cell, host=options.name, limit=1).pauses
    return "\n".join([f"The pause of {_scope(options.cell, options.name)} has ended.", *map(_paused, others)])


def _all(listing: recoveries.Listing) -> Iterator[str]:
    rows = [
        (
            each.host,
            each.cell,
            each.status,
            _time(each.silent_since),
            _took(each),
            _count(each),
            each.detail or "",
        )
        for each in listing.recoveries
    ]
    if rows:
        yield table(["HOST", "CELL", "STATUS", "SILENT SINCE", "TOOK", "RESTARTED", "DETAIL"], rows)
    else:
        yield f"No recovery is on record{' in the cells that answer' if listing.unknown_cells else ''}."
    if listing.has_more:
        yield "There are more. Raise --limit to see them."
    yield from map(_paused, listing.pauses)
    yield from (f"Cell {cell} is down, so its recoveries are unknown." for cell in listing.unknown_cells)


def _one(found: recoveries.Details) -> Iterator[str]:
    rows = [
        *(
            (each.server_id, each.name, each.status, each.destination, each.detail or "")
            for each in found.servers
        ),
        *((each.server_id, each.name, "stays", None, "It is not protected.") for each in found.unprotected),
    ]
    if rows:
        yield table(["SERVER", "NAME", "STATUS", "DESTINATION", "DETAIL"], rows)
    progress = found.progress
    headline = (
        f"The recovery of host {progress.host} is {progress.status}: {_count(progress)} servers restarted."
    )
    yield f"{headline} {progress.detail}" if progress.detail else headline


def _capacity(cell: CellCapacity) -> tuple[object, ...]:
    why = "It is down." if cell.as_of is None else cell.limit.detail if cell.limit else ""
    held = (cell.hosts_up, cell.protected_servers, cell.awaiting_restart)
    return cell.cell, *held, cell.can_lose, cell.can_lose_at_once, why


def _paused(pause: Pause) -> str:
    said = f"Recovery is paused for {_scope(pause.cell, pause.host)} since {_time(pause.since)}"
    return f"{said}: {pause.reason}" if pause.reason else f"{said}."


def _scope(cell: str | None, host: str | None) -> str:
    return f"host {host}" if host else f"cell {cell}"


def _count(progress: recoveries.Progress) -> str:
    return f"{progress.restarted} of {progress.total}"


def _took(progress: recoveries.Progress) -> str | None:
    ended = progress.finished_at
    return f"{(ended - progress.silent_since).total_seconds():.0f} s" if ended else None


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
