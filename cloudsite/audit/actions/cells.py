"""Repair a fault of a cell or of one of its hosts, and end a hold."""

from collections.abc import Callable, Collection, Iterator

from cloudsite.audit import diagnosis, volume_diagnosis
from cloudsite.audit.findings import Finding, Kind
from cloudsite.audit.queries.report import Examination
from cloudsite.core.db import CELL0, CONTROL, cells
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import Conflict
from cloudsite.core.policy import SYSTEM
from cloudsite.volumes.models import Volume
from cloudsite.volumes.store import restores
from compute.actions.hosts import add_again
from compute.models import Host, HostMapping
from compute.store import action_log, host_states, hosts, migration_addresses, restore_counters, restore_holds
from compute.store.inventory_lock import changing_inventory

_OF_HOSTS = (Kind.HOST_REMOVED, Kind.HOST_UNMAPPED, Kind.HOST_UNRECORDED)


def end_hold(database: str, now: Examination, without: Collection[str]) -> None:
    """`now` must have been made after the other repairs. The control database does not wait for `without`."""
    down = now.seen.down_cells
    if database == CONTROL and (cell := min(down.keys() - set(without), default=None)):
        raise Conflict(_ways_out(cell))
    if obstacle := next(_obstacles(database, now), None):
        raise Conflict(f"{obstacle} Mend that, and repair again.")
    if database == CONTROL:
        restore_counters.await_cells(down)
    for cell in set(cells.names()) - down.keys() if database == CONTROL else [database]:
        migration_addresses.recover(cell, restored=database)
    restore_holds.end(database)
    if database == CONTROL and not any(_volume_obstacles(now)):
        restores.hold(False)


def end_volume_hold(now: Examination) -> None:
    """It outlasts the control database's hold while a guest that was not seen may have any volume."""
    if obstacle := next(_volume_obstacles(now), None):
        raise Conflict(f"{obstacle} Mend that, and repair again.")
    restores.hold(False)


def _volume_obstacles(now: Examination) -> Iterator[str]:
    if not Volume.objects.exists():
        return
    seen = now.seen
    for cell in sorted(seen.down_cells.keys() - {CELL0}):
        yield f"Cell {cell} is down, so its guests' volumes cannot be checked."
    for name in seen.silent_hosts:
        if Host.objects.using(seen.hosts[name]).filter(~host_states.FENCED, name=name).exists():
            yield f"Host {name} does not answer, and is not forced down."
    for records in seen.servers:
        if unrecorded := volume_diagnosis.unrecorded(records):
            yield f"A guest of server {records.uuid} has volume {unrecorded[0]}, which is not recorded."


def _ways_out(cell: str) -> str:
    give_up = "" if cell == CELL0 else f", or give it up with `cell remove {cell} --lost`"
    return (
        f"Cell {cell} is down, so its servers cannot be checked. Bring it back, or restore it with "
        f"`restore DIR --only {cell}`{give_up}; then repair again. To end the hold now, run "
        f"`audit --repair --without {cell}`: the addresses of its newer servers may then go to others."
    )


def _obstacles(database: str, now: Examination) -> Iterator[str]:
    seen = now.seen
    if database in seen.down_cells:
        yield f"Cell {database} is down, so its servers cannot be checked."
    if database in seen.behind:
        yield f"A fault remains: {Kind.DATABASE_BEHIND} {database}."
    for finding in now.report.findings:
        records = now.suspects.get(finding.subject)
        if finding.kind in _OF_HOSTS or (records and database in records.cells):
            yield f"A fault remains: {finding.kind} {finding.subject}."
    if database == CONTROL:
        for records in seen.servers:
            if len(records.rows) == 1 and diagnosis.missing_ports(records, seen):
                waiting = " Its work in flight must end first, which needs a worker." if records.work else ""
                yield f"Server {records.uuid} does not have its ports back.{waiting}"
    elif database not in seen.down_cells:
        silent = Host.objects.using(database).filter(~host_states.FENCED, name__in=seen.silent_hosts)
        for host in silent:
            yield f"Host {host.name} does not answer, and is not forced down."


def _forget_host(finding: Finding) -> None:
    with changing_inventory():
        hosts.evict(HostMapping.objects.filter(uuid=finding.subject))


def _map_host(finding: Finding) -> None:
    found = scatter(cells.names(), lambda _: list(Host.objects.filter(uuid=finding.subject)))
    for host in (each for rows in found.answers.values() for each in rows):
        hosts.map_again(host)


def _add_host(finding: Finding) -> None:
    for mapping in HostMapping.objects.filter(uuid=finding.subject):
        add_again(SYSTEM, mapping)


REPAIRS: dict[Kind, Callable[[Finding], None]] = {
    Kind.REVISION_AHEAD: lambda finding: action_log.advance_ids(finding.subject),
    Kind.HOST_REMOVED: _forget_host,
    Kind.HOST_UNMAPPED: _map_host,
    Kind.HOST_UNRECORDED: _add_host,
}
