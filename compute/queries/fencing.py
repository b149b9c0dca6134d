"""Whether each host could be fenced, and how its restore stands. The callers of these authorise."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from cloudsite.core.db.scatter import scatter
from cloudsite.core.operations.models import Operation, State
from compute.host_states import HostState
from compute.models import Host, Server
from compute.queries import recovery_pauses
from compute.queries.recovery_pauses import Pause
from compute.store import host_states, protection, recoveries

NO_BMC = (
    "It has protected servers and no BMC, so they would not be restarted until it was forced down. "
    "Link its node with `host set NAME --node NODE`."
)


@dataclass(frozen=True, slots=True)
class Restore:
    is_running: bool
    """If not, it failed."""
    step: str
    error: str | None
    created_at: datetime


@dataclass(frozen=True, slots=True)
class HostReport:
    host: Host
    warnings: list[str]
    pause: Pause | None
    """Its cell's, or else its own."""
    restore: Restore | None

    def as_fields(self) -> dict[str, object]:
        """As the native API and `host list` show it."""
        host = self.host
        return {
            "warnings": self.warnings,
            "host_state": host.state,
            "node": host.node_name or host.node_uuid,
            "node_uuid": host.node_uuid,
            "bmc_checked_at": host.bmc_checked_at,
            "bmc_problem": host.bmc_problem,
            "recovery_pause": self.pause,
            "restore": self.restore,
        }


def of_host(host: Host) -> HostReport:
    return _reports(host.cell, [host], host=host.name)[0]


def of_hosts(hosts: Sequence[Host]) -> list[HostReport]:
    """In the same order, without those of a cell that has gone down since they were read."""
    gathered = scatter(
        (host.cell for host in hosts),
        lambda cell: _reports(cell, [host for host in hosts if host.cell == cell]),
    )
    found = {report.host.name: report for answer in gathered.available().values() for report in answer}
    return [found[host.name] for host in hosts if host.name in found]


def warnings(own: Iterable[str] | None, bmc_problem: str | None, *, needs_a_bmc: bool) -> list[str]:
    """Those of a host's row, and then why a fence would not work."""
    fence = f"It could not be fenced. {bmc_problem}" if bmc_problem else NO_BMC if needs_a_bmc else None
    return [*(own or ()), *([fence] if fence else ())]


def needing_a_bmc(cell: str, **servers: str) -> set[str]:
    """The names of the hosts that have protected servers and no BMC, and are not fenced already."""
    if not protection.is_available():
        return set()
    unlinked = Host.objects.using(cell).filter(node_uuid=None).exclude(host_states.FENCED).values("name")
    there = Server.objects.using(cell).filter(host__in=unlinked, **servers)
    return {host for (host,) in protection.protected_among(there)}


def restores(cell: str, hosts: Iterable[Host]) -> dict[str, Restore]:
    """By the name of each fenced host: the one that is under way, or else its last if that failed."""
    fenced = {host.name: host for host in hosts if host.state is HostState.FENCED}
    rows = Operation.objects.using(cell).filter(kind=recoveries.RESTORE_KIND, subject__in=fenced)
    latest = {row.subject: row for row in rows.order_by("pk")}
    return {
        name: Restore(row.finished_at is None, row.step, row.error or None, row.created_at)
        for name, row in latest.items()
        if row.state != State.DONE and not _is_of_an_earlier_failure(row, fenced[name])
    }


def _is_of_an_earlier_failure(restore: Operation, host: Host) -> bool:
    ended, silent = restore.finished_at, host.unreachable_since
    return bool(ended and silent and ended < silent)


def _reports(cell: str, hosts: Sequence[Host], **servers: str) -> list[HostReport]:
    unlinked, restoring = needing_a_bmc(cell, **servers), restores(cell, hosts)
    pauses = {pause.host: pause for pause in recovery_pauses.in_cell(cell)}
    return [
        HostReport(
            host,
            warnings(host.warnings, host.bmc_problem, needs_a_bmc=host.name in unlinked),
            pauses.get(None) or pauses.get(host.name),
            restoring.get(host.name),
        )
        for host in hosts
    ]
