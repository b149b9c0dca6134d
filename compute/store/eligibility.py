"""Which hosts may take a server, answered without asking any cell.

A host's own condition is mirrored on its resource provider as a trait. Each provider is also in the
placement aggregate that has its cell's UUID, so a whole cell is left out by forbidding one aggregate:

    Request.of(resources, root_traits=Filter.of(forbidden=UNUSABLE), member_of=in_open_cells())
"""

from datetime import timedelta

from cloudsite.core.db import CELL0, breaker, cells
from cloudsite.core.db.models import Cell
from cloudsite.core.fleet import members
from cloudsite.core.fleet.release import RELEASE
from placement.service import Filter

DISABLED = "COMPUTE_STATUS_DISABLED"
DOWN = "CUSTOM_HOST_DOWN"
"""In any state but up."""
UNUSABLE = frozenset({DISABLED, DOWN})

SILENT_HEARTBEATS = 5


def closed_cells() -> dict[str, str]:
    """The cells that take no servers now, each with the reason."""
    fleet = members.current()
    candidates = [cell for cell in cells.every() if cell.name != CELL0]
    silent = {cell.name for cell in candidates if _is_silent(cell, fleet)}
    # Every cell looks silent just after an outage of the control database, where contact is noted.
    lost = silent if len(silent) < len(candidates) else set()
    reasons = {cell.name: _why_closed(cell, fleet, lost=cell.name in lost) for cell in candidates}
    return {name: reason for name, reason in reasons.items() if reason}


def in_open_cells() -> Filter:
    return Filter.of(forbidden=[aggregate_of(name) for name in closed_cells()])


def aggregate_of(cell: str) -> str:
    """The placement aggregate that holds exactly this cell's hosts."""
    return str(cells.find(cell).uuid)


def _why_closed(cell: Cell, fleet: members.Fleet, *, lost: bool) -> str | None:
    if cell.disabled:
        return "is disabled"
    if cell.expanded_to < RELEASE or breaker.down_since(cell.name) or lost:
        return "is down"
    # With no worker at all, as in a restart, every boot waits and no cell is better than another.
    if not fleet.workers(cell.name) and any(fleet.workers(name) for name in cells.names()):
        return "has no worker"
    return None


def _is_silent(cell: Cell, fleet: members.Fleet) -> bool:
    """Its workers are alive and have lost it. This process may not have tried it itself."""
    patience = timedelta(seconds=SILENT_HEARTBEATS * members.HEARTBEAT.value)
    return any(
        worker.heartbeat_at - max(worker.started_at, cell.last_contact or cell.created_at) > patience
        for worker in fleet.workers(cell.name)
    )
