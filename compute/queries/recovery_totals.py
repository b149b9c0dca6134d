"""Each cell's hosts and recoveries in figures, for the metrics."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, F, Max, Min
from django.utils import timezone

from cloudsite.core.db.scatter import scatter
from cloudsite.core.policy import Caller
from compute.host_states import STATE_COLUMNS, HostState, state_of
from compute.models import HoldCause, Host, Recovery, RecoveryStatus, Restart, RestartStatus
from compute.policies import hosts as policies
from compute.queries import fencing, hosts, recovery_pauses
from compute.store import host_states

RECENT = timedelta(days=1)
_ENDED = (RecoveryStatus.DONE, RecoveryStatus.CALLED_OFF)


@dataclass(frozen=True, slots=True)
class Totals:
    """Each count has all of its keys, with zeros."""

    hosts: dict[str, int]
    unfenceable: dict[str, int]
    awaiting_restore: int
    open: dict[str, int]
    held: dict[str, int]
    oldest_seconds: float
    restarts: dict[str, int]
    pauses: dict[str, int]
    ended: dict[str, int]
    longest_seconds: dict[str, float]
    """From a host's silence until it was `fenced` and until all was `done`. Empty if none is recent."""


def by_cell(caller: Caller) -> dict[str, Totals]:
    """Of the cells that answer."""
    caller.require(policies.SHOW_RECOVERIES)
    return scatter(hosts.cells_with_hosts(), _read).answers


def _read(cell: str) -> Totals:
    now = timezone.now()
    states = Counter(state_of(*row) for row in Host.objects.values_list(*STATE_COLUMNS))
    fenced = list(Host.objects.filter(host_states.FENCED).only("name", *STATE_COLUMNS))
    broken = Host.objects.exclude(bmc_problem=None).exclude(host_states.FENCED).count()
    running, recent = (
        Recovery.objects.filter(finished_at=None),
        Recovery.objects.filter(finished_at__gt=now - RECENT),
    )
    statuses, holds, endings, restarts = (
        dict(rows.values_list(column).annotate(Count("pk")).order_by())
        for rows, column in (
            (running, "status"),
            (running, "hold"),
            (recent, "status"),
            (Restart.objects.filter(recovery__in=running, finished_at=None), "status"),
        )
    )
    longest = recent.filter(status=RecoveryStatus.DONE).aggregate(
        fenced=Max(F("fenced_at") - F("silent_since")), done=Max(F("finished_at") - F("silent_since"))
    )
    scopes = Counter("host" if pause.host else "cell" for pause in recovery_pauses.in_cell(cell))
    return Totals(
        hosts={state: states[state] for state in HostState},
        unfenceable={HoldCause.BMC: broken, HoldCause.NO_BMC: len(fencing.needing_a_bmc(cell))},
        awaiting_restore=len(fenced)
        - sum(each.is_running for each in fencing.restores(cell, fenced).values()),
        open={status: statuses.get(status, 0) for status in RecoveryStatus if status not in _ENDED},
        held={cause: holds.get(cause, 0) for cause in HoldCause},
        oldest_seconds=(now - (running.aggregate(since=Min("silent_since"))["since"] or now)).total_seconds(),
        restarts={each: restarts.get(each, 0) for each in (RestartStatus.WAITING, RestartStatus.RESTARTING)},
        pauses={scope: scopes[scope] for scope in ("cell", "host")},
        ended={status: endings.get(status, 0) for status in _ENDED},
        longest_seconds={stage: took.total_seconds() for stage, took in longest.items() if took is not None},
    )
