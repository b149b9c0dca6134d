"""The pauses of recovery that operators have asked for. The callers of these authorise."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from compute.models import Host, RecoveryPause
from compute.store import recoveries


@dataclass(frozen=True, slots=True)
class Pause:
    cell: str
    host: str | None
    """None for the whole cell."""
    reason: str | None
    since: datetime


def in_cell(cell: str) -> list[Pause]:
    """The cell's own first. That of a host which has been removed holds nothing, and is left out."""
    in_force = Q(host=recoveries.WHOLE_CELL) | Q(host__in=Host.objects.using(cell).values("name"))
    return [_pause(cell, row) for row in RecoveryPause.objects.using(cell).filter(in_force).order_by("host")]


def of_cell(cell: str) -> Pause | None:
    row = recoveries.pause_of(cell, recoveries.WHOLE_CELL)
    return _pause(cell, row) if row else None


def _pause(cell: str, row: RecoveryPause) -> Pause:
    return Pause(cell, row.host or None, row.reason, row.created_at)
