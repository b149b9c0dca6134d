"""Faults of a cell as a whole and of its hosts, which a restore leaves."""

from collections.abc import Iterator

from cloudsite.audit.findings import Finding, Kind
from cloudsite.audit.server_records import Scan
from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells
from compute.models import Host, HostMapping
from compute.store import action_log, hosts


def findings(seen: Scan) -> list[Finding]:
    answering = [cell for cell in cells.names() if cell not in seen.down_cells]
    return [*map(_behind, sorted(seen.behind)), *(each for cell in answering for each in of_cell(cell, seen))]


def of_cell(cell: str, seen: Scan) -> list[Finding]:
    try:
        return [*_revisions(cell), *_hosts(cell, seen)]
    except DatabaseUnavailable as error:
        if error.alias != cell:
            raise
        seen.down_cells[cell] = f"Its database {error.reason}."
        return []


def hold_on(database: str) -> Finding:
    """Its subject is the database's name."""
    if database == CONTROL:
        problem = "The control database was restored from a backup, and gives out no address."
    else:
        problem = f"Cell {database} was restored from a backup, and its hosts are not surveyed."
    return Finding(Kind.ON_HOLD, database, problem, "End the hold, once the differences are mended.")


def _behind(database: str) -> Finding:
    repair = "Put it on hold until it is mended, as `restore --only` does."
    if database == CONTROL:
        problem = "The control database is older than a cell, as after a restore."
        repair += " Bare-metal nodes go into maintenance, unless they did for this restore."
    else:
        problem = f"Cell {database} is older than the control database, as after a restore."
    return Finding(Kind.DATABASE_BEHIND, database, problem, repair)


def _revisions(cell: str) -> Iterator[Finding]:
    if action_log.ids_are_behind(cell):
        problem = f"Mappings have seen later actions than cell {cell} has, and would ignore its next ones."
        yield Finding(Kind.REVISION_AHEAD, cell, problem, "Number its actions on from the mappings' last.")


def _hosts(cell: str, seen: Scan) -> Iterator[Finding]:
    """Without a hold, a host that lacks one of its records is most likely being added or removed."""
    # Rows are read before mappings, since a row is always the younger of the two.
    rows = dict(Host.objects.using(cell).values_list("uuid", "name"))
    mappings = {each.uuid: each for each in HostMapping.objects.all()}
    if unmapped := rows.keys() - mappings.keys():
        unmapped -= set(hosts.half_removed(cell).values_list("uuid", flat=True))
    taken = set() if CONTROL in seen.held else {each.name for each in mappings.values()}
    for uuid in sorted(each for each in unmapped if rows[each] not in taken):
        problem = f"Host {rows[uuid]} is in cell {cell}, and the control database does not know it."
        yield Finding(Kind.HOST_UNMAPPED, str(uuid), problem, "Map it, and give it a resource provider.")
    for mapping in (each for each in mappings.values() if each.cell == cell and each.uuid not in rows):
        problem = f"Host {mapping.name} is mapped to {cell}, which does not have it."
        is_newer = cell in seen.held or (CONTROL not in seen.held and _has_newer_server(mapping.name, seen))
        if is_newer and mapping.description:
            yield Finding(Kind.HOST_UNRECORDED, str(mapping.uuid), problem, "Add it to the cell again.")
        elif is_newer:
            yield Finding(Kind.HOST_UNRECORDED, str(mapping.uuid), f"{problem} Run `host add` again.", None)
        elif CONTROL in seen.held:
            repair = "It was removed since the backup: forget it, and free the claims on it."
            yield Finding(Kind.HOST_REMOVED, str(mapping.uuid), problem, repair)


def _has_newer_server(host: str, seen: Scan) -> bool:
    """One that is mapped and has a claim on the host, and is in no cell."""
    unrecorded = (each for each in seen.servers if each.mapping and not (each.rows or each.work))
    return any(share.host == host for each in unrecorded for share in each.claim)
