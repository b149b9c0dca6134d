"""The only code that changes a host's state, and it does so as `compute.host_states` allows."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from cloudsite.core.options import Option
from compute.host_states import TRANSITIONS, HostEvent, HostState
from compute.models import Host

TOGETHER = Option(
    "host_together_seconds", 60.0, "Hosts that fall silent within this many seconds have done so together."
)

FENCED = Q(forced_down=True) | Q(fence=HostState.FENCED)
UP = Q(forced_down=False, fence=None, unreachable_since=None)


def record(event: HostEvent, hosts: Collection[Host]) -> bool:
    """In a transaction on their cell. Returns whether it could happen to all of them, as they are now.

    Once that has committed, `publish_status` of each.
    """
    changes, possible = _columns(event), []
    for row in locked(hosts):
        outcomes = TRANSITIONS[event].get(row.state, ())
        vars(row).update(changes)
        if row.state in outcomes:
            possible.append(row.pk)
    Host.objects.filter(pk__in=possible).update(**changes)
    if event is HostEvent.FELL_SILENT:
        _mark_if_many()
    return len(possible) == len(hosts)


def locked(hosts: Collection[Host]) -> QuerySet[Host]:
    """Their rows as they are now, until the transaction ends."""
    return Host.objects.select_for_update().filter(pk__in=[host.pk for host in hosts]).order_by("pk")


def most_together(hosts_in_cell: int) -> int:
    """How many may fall silent together, and still be fenced."""
    return max(1, hosts_in_cell // 3)


def _columns(event: HostEvent) -> dict[str, Any]:
    answers = {"unreachable_since": None, "silent_with_many": None, "recovered_at": timezone.now()}
    columns: dict[HostEvent, dict[str, Any]] = {
        HostEvent.FELL_SILENT: {"unreachable_since": timezone.now()},
        HostEvent.ANSWERED: answers,
        HostEvent.ANSWERED_FENCED: {"answered_fenced": True},
        HostEvent.FENCE_BEGAN: {"fence": HostState.FENCING},
        HostEvent.FENCE_FAILED: {"fence": None},
        HostEvent.READ_OFF: {"fence": HostState.FENCED, "answered_fenced": None},
        HostEvent.FORCED_DOWN: {"forced_down": True, "answered_fenced": None},
        HostEvent.FORCED_UP: {"forced_down": False},
        HostEvent.RESTORED: {
            **answers,
            **dict.fromkeys(("fence", "answered_fenced", "disabled_reason")),
            **dict.fromkeys(("forced_down", "disabled"), False),
        },
    }
    return columns[event]


def _mark_if_many() -> None:
    """A mark lasts until its host answers, or the last ones would be fenced while the others return."""
    lately = Q(unreachable_since__gt=timezone.now() - timedelta(seconds=TOGETHER.value))
    silent = Host.objects.exclude(unreachable_since=None)
    together = silent.filter(
        lately | Q(silent_with_many=True), Q(forced_down=False) | Q(answered_fenced=True)
    )
    count = together.count()
    # Hosts that were lost earlier are no part of the cell that is left.
    if count > most_together(count + Host.objects.filter(unreachable_since=None).count()):
        together.update(silent_with_many=True)
