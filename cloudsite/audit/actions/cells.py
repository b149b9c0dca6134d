"""Repair a fault of a cell or of one of its hosts, and end a hold."""

from collections.abc import Callable, Iterator

from cloudsite.audit.findings import Finding, Kind
from cloudsite.audit.queries import ports
from cloudsite.audit.queries.report import Examination
from cloudsite.core.db import CONTROL, cells, lock, transaction
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import Conflict
from cloudsite.core.policy import SYSTEM
from compute import action_ids, holds
from compute.actions import hosts
from compute.models import Host, HostMapping

_OF_HOSTS = (Kind.HOST_REMOVED, Kind.HOST_UNMAPPED, Kind.HOST_UNRECORDED)


def end_hold(database: str, now: Examination) -> None:
    """`now` must have been made after the other repairs."""
    if obstacle := next(_obstacles(database, now), None):
        raise Conflict(f"{obstacle} Mend that, and repair again.")
    holds.end(database)


def _obstacles(database: str, now: Examination) -> Iterator[str]:
    seen = now.seen
    for cell in seen.down_cells:
        if database in (CONTROL, cell):
            yield f"Cell {cell} is down, so its servers cannot be checked."
    for finding in now.report.findings:
        dossier = now.suspects.get(finding.subject)
        is_ours = dossier and database in {
            dossier.mapping and dossier.mapping.cell,
            *(r.cell for r in dossier.rows),
        }
        if is_ours or finding.kind in _OF_HOSTS:
            yield f"A fault remains: {finding.kind} {finding.subject}."
    if database == CONTROL:
        for dossier in seen.dossiers.values():
            if len(dossier.rows) == 1 and ports.missing(dossier, seen):
                waiting = " Its work in flight must end first, which needs a worker." if dossier.work else ""
                yield f"Server {dossier.uuid} does not have its ports back.{waiting}"
    elif database not in seen.down_cells:
        silent = Host.objects.using(database).filter(name__in=seen.silent_hosts, forced_down=False)
        for host in silent:
            yield f"Host {host.name} does not answer, and is not forced down."


def _forget_host(finding: Finding) -> None:
    with transaction(CONTROL):
        lock(hosts.INVENTORY_LOCK)
        hosts.evict(HostMapping.objects.filter(uuid=finding.subject))


def _map_host(finding: Finding) -> None:
    found = scatter(cells.names(), lambda _: list(Host.objects.filter(uuid=finding.subject)))
    for host in (each for rows in found.answers.values() for each in rows):
        hosts.map_again(host)


def _add_host(finding: Finding) -> None:
    for mapping in HostMapping.objects.filter(uuid=finding.subject):
        hosts.add_again(SYSTEM, mapping)


REPAIRS: dict[Kind, Callable[[Finding], None]] = {
    Kind.REVISION_AHEAD: lambda finding: action_ids.advance(finding.subject),
    Kind.HOST_REMOVED: _forget_host,
    Kind.HOST_UNMAPPED: _map_host,
    Kind.HOST_UNRECORDED: _add_host,
}
