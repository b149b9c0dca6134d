"""Find the faults in the records of a server on which no work is under way. Nothing here reads or writes.

The argument `dossier` is a `ServerRecords`. Functions that release 2 offered keep that name for it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cloudsite.audit import volume_diagnosis
from cloudsite.audit.findings import Finding, Kind
from cloudsite.audit.server_records import Scan, ServerRecords, ServerRow
from cloudsite.core.db import CONTROL
from compute.drivers import Hardware
from compute.models import EmbeddedFlavor, Server
from compute.states import Power, State, Task
from compute.store.holdings import HOLDINGS
from compute.store.holdings.protocol import Recorded
from compute.workflows.guest_sync import POWER_STATES, state_of

_BECAME = {State.DELETED: "deleted", State.SHELVED_OFFLOADED: "taken off its host"}

_Fault = tuple[Kind, str, str | None]


def diagnose(dossier: ServerRecords, seen: Scan) -> list[Finding]:
    return [Finding(kind, dossier.uuid, problem, repair) for kind, problem, repair in _faults(dossier, seen)]


def recorded(row: ServerRow | Server) -> Recorded:
    on_volume = not row.image_id
    flavor = EmbeddedFlavor(**row.flavor).on_host(on_volume)
    return Recorded(row.state, host_of(row), row.project_id, row.user_id, flavor, on_volume)


def host_of(row: ServerRow | Server) -> str | None:
    """Where the server should have its claim, its bindings and its guest."""
    return None if row.state == State.DELETED else row.host


def strays(dossier: ServerRecords) -> set[str]:
    """The hosts with a guest that can go. What may be a server's only copy is never one."""
    (row,) = dossier.rows
    host = host_of(row)
    if dossier.shelf_lost or (host and not _has_guest(dossier, host)):
        return set()
    sources = dossier.move_sources if row.state == State.RESIZED else set()
    if dossier.resize:
        sources = sources | {dossier.resize.source}
    return dossier.guests.keys() - {host} - sources


def whereabouts(dossier: ServerRecords) -> list[str]:
    """The hosts that have a guest of the server, and not just its remains."""
    return sorted(host for host in dossier.guests if _has_guest(dossier, host))


def claimed_home(records: ServerRecords) -> str | None:
    """The host that has both the server's claim and a guest of it."""
    claimed = records.claimed_hosts
    return next((host for host in claimed if len(claimed) == 1 and _has_guest(records, host)), None)


def true_host(records: ServerRecords, seen: Scan) -> str | None:
    """Where the server really is, if that is certain and is not where its row says."""
    (row,) = records.rows
    host, found = host_of(row), whereabouts(records)
    if row.state == State.DELETED or _awaits_confirming(records, row):
        return None
    if _is_behind(records, row, seen) and (home := claimed_home(records)):
        found = [home]  # It may have left a guest behind, or a host that is silent.
    elif host is None or host in seen.silent_hosts or host in found:
        return None
    return found[0] if len(found) == 1 and found != [host] and seen.hosts[found[0]] == row.cell else None


def later_state(records: ServerRecords, seen: Scan) -> State | None:
    """What has become of a server since its cell's backup, where its guest's power does not tell."""
    (row,), mapping = records.rows, records.mapping
    if mapping is None or row.task or row.state == State.DELETED or not _is_behind(records, row, seen):
        return None
    has_left = not (records.claimed_hosts or whereabouts(records))
    if has_left and mapping.queued_for_delete:
        return State.DELETED
    if has_left and row.host and row.host not in seen.silent_hosts:
        return State.SHELVED_OFFLOADED
    if row.state == State.SOFT_DELETED and mapping.queued_for_delete is False:
        return State.STOPPED
    return None


def state_on(records: ServerRecords, host: str) -> State:
    """The state that its guest on that host calls for."""
    return state_of(records.guests[host], host in records.hardware and records.hardware[host].rescued)


def is_of_size(guest: Hardware, flavor: Mapping[str, Any]) -> bool:
    same_disk = guest.root_gb in (None, flavor["root_gb"])
    return same_disk and (guest.vcpus, guest.memory_mb) == (flavor["vcpus"], flavor["memory_mb"])


def _is_behind(records: ServerRecords, row: ServerRow, seen: Scan) -> bool:
    """Whether the control database knows of later changes to the server than its row does."""
    if records.mapping is None:
        return False
    is_restored = row.cell in seen.held and CONTROL not in seen.held
    return is_restored or records.mapping.revision > (row.action_id or 0)


def _awaits_confirming(records: ServerRecords, row: ServerRow) -> bool:
    return row.state == State.RESIZED and not (records.resize and records.resize.is_open is False)


def _faults(records: ServerRecords, seen: Scan) -> Iterator[_Fault]:
    cells = [row.cell for row in records.rows]
    if seen.down_cells.keys() & records.cells:
        return
    if len(cells) > 1:
        yield Kind.SERVER_DUPLICATED, f"The server is in more than one cell: {_names(cells)}.", None
    elif cells:
        yield from _of_server(records, records.rows[0], seen)
    elif not seen.down_cells:
        yield from _of_no_server(records, seen)


def _of_no_server(records: ServerRecords, seen: Scan) -> Iterator[_Fault]:
    claimed = records.claimed_hosts
    if records.mapping and records.mapping.flavor and (home := claimed_home(records)):
        problem = f"The server has a mapping, and a claim and a guest on {home}, and no cell has it."
        yield Kind.SERVER_UNRECORDED, problem, f"Record it in {seen.hosts[home]}, from its mapping and guest."
    elif records.guests:
        # Its cell may be an old backup. What is held for it keeps its room and its address from others.
        problem = f"No cell knows the guest on {_names(records.guests)}. Save or remove it on the host."
        yield Kind.GUEST_UNKNOWN, problem, None
    elif seen.silent_hosts.keys() & claimed or (records.mapping and claimed - seen.hosts.keys()):
        return  # A host that was not asked may have its guest.
    elif records.mapping:
        problem = f"The server is mapped to {records.mapping.cell}, and no cell or host has it."
        yield Kind.SERVER_MISSING, problem, "Delete its mapping, and free its quota, claim and ports."
    else:
        yield from _of_holdings(records, None)


def _of_server(records: ServerRecords, row: ServerRow, seen: Scan) -> Iterator[_Fault]:
    if state := later_state(records, seen):
        became = _BECAME.get(state, "restored")
        problem = f"The server is {row.state}, and was {became} after its cell's backup."
        yield Kind.STATE_OUTDATED, problem, f"Record that it was {became}."
        return
    # Each of these decides where or how large the server is, so nothing else can be judged before.
    unsettled = list(_of_location(records, row, seen)) or list(_of_size(records, row))
    unknown = host_of(row) in seen.silent_hosts and _is_behind(records, row, seen)
    yield from _of_mapping(records, row, sized=not (unsettled or unknown))
    if row.task or row.state == State.BUILDING:
        problem = f"The server is {row.task or row.state}, and no work is under way."
        yield Kind.TASK_STUCK, problem, "Delete it again." if row.task == Task.DELETING else "End its task."
    elif unsettled or unknown:
        yield from unsettled
    else:
        yield from _of_guests(records, row, seen)
        yield from _of_holdings(records, recorded(row))
        yield from _of_ports(records, seen)
        yield from volume_diagnosis.faults(records)


def _of_mapping(records: ServerRecords, row: ServerRow, *, sized: bool) -> Iterator[_Fault]:
    mapping, deleted = records.mapping, row.deleted_at is not None
    if mapping is None:
        if row.state != State.DELETED:  # A purge takes the mapping first.
            yield Kind.MAPPING_MISSING, f"The server in {row.cell} has no mapping.", "Make one from its row."
        return
    if mapping.cell != row.cell:
        problem = f"The server is in {row.cell}, and is mapped to {mapping.cell}."
        yield Kind.MAPPING_WRONG, problem, f"Map it to {row.cell}."
    if row.task:
        return
    wrong = []
    if mapping.queued_for_delete not in (None, deleted):
        wrong.append("is deleted, and still counted" if deleted else "is not counted")
    if (mapping.project_id, mapping.user_id) != (row.project_id, row.user_id):
        wrong.append("is counted against another owner")
    resized = (mapping.vcpus, mapping.memory_mb) != (row.flavor["vcpus"], row.flavor["memory_mb"])
    if sized and row.state != State.DELETED and not records.moves:
        if resized:
            wrong.append(f"is counted as {mapping.vcpus} vCPUs and {mapping.memory_mb} MiB")
        elif mapping.flavor and mapping.flavor["flavorid"] != row.flavor["flavorid"]:
            wrong.append(f"is counted as flavor {mapping.flavor['name']}")
    if wrong:
        yield Kind.QUOTA_WRONG, f"For quota, the server {', and '.join(wrong)}.", "Count it as it is."


def _of_location(records: ServerRecords, row: ServerRow, seen: Scan) -> Iterator[_Fault]:
    host, found = host_of(row), whereabouts(records)
    if there := true_host(records, seen):
        problem = f"The server is {recorded(row).whereabouts}, and its guest on {there}."
        yield Kind.GUEST_ELSEWHERE, problem, f"Move its record, claim and ports to {there}."
    elif host and seen.hosts.get(host) != row.cell:
        yield Kind.HOST_MISSING, f"The server is on {host}, which is no host of {row.cell}. Add it.", None
    elif host and host not in seen.silent_hosts and found and host not in found:
        yield Kind.GUEST_ELSEWHERE, f"The server is on {host}, and its guest on {_names(found)}.", None
    elif records.shelf_lost and found:
        problem = f"The server's shelved image is gone, and its guest on {_names(found)} is its only copy."
        yield Kind.GUEST_ELSEWHERE, problem, None
    elif records.moves and not _awaits_confirming(records, row):
        problem = f"Migration {_names(records.moves)} has not ended, and no work is under way."
        yield Kind.MOVE_ABANDONED, problem, "End it, and free what it holds."
    elif records.resize and records.resize.is_open is None:
        problem = f"Migration {records.resize.uuid} awaits confirming, and the control database lacks it."
        yield Kind.MOVE_MISSING, problem, f"Claim both of its sizes, the old one on {records.resize.source}."


def _of_size(records: ServerRecords, row: ServerRow) -> Iterator[_Fault]:
    guest = records.hardware.get(str(host_of(row)))
    if guest is None or row.state == State.RESIZED:
        return
    # A host may not tell a disk's size. But no resize shrinks one, so the larger is the later.
    asked = records.mapping and records.mapping.flavor
    grown = asked and asked["root_gb"] > row.flavor["root_gb"] and is_of_size(guest, asked)
    if grown or not is_of_size(guest, row.flavor):
        problem = (
            f"The server's flavor is {row.flavor['name']}, and its guest has another, "
            f"with {guest.vcpus} vCPUs and {guest.memory_mb} MiB."
        )
        yield Kind.SIZE_WRONG, problem, "Record its guest's size, and count and claim that."


def _of_guests(records: ServerRecords, row: ServerRow, seen: Scan) -> Iterator[_Fault]:
    host = host_of(row)
    if hosts := strays(records):
        problem = f"The server is {recorded(row).whereabouts}, and has a guest on {_names(hosts)}."
        yield Kind.GUEST_STRAY, problem, f"Destroy the guest on {_names(hosts)}, with its disks."
    if not host or host in seen.silent_hosts or row.state not in POWER_STATES:
        return
    if not _has_guest(records, host):
        yield Kind.GUEST_MISSING, f"The server is {row.state}, and {host} has no guest.", "Put it in ERROR."
    elif (state := state_on(records, host)) != row.state:
        seen_as = "in rescue mode" if state == State.RESCUED else records.guests[host].name.lower()
        problem = f"The server is {row.state}, and its guest is {seen_as}."
        yield Kind.POWER_WRONG, problem, f"Record it as {state}."


def _of_holdings(records: ServerRecords, server: Recorded | None) -> Iterator[_Fault]:
    for holding in reversed(HOLDINGS):
        yield from ((Kind(kind), problem, repair) for kind, problem, repair in holding.audit(records, server))


def _of_ports(records: ServerRecords, seen: Scan) -> Iterator[_Fault]:
    if unused := unused_ports(records, seen):
        yield Kind.PORTS_UNUSED, f"The server's guest does not have port {_names(unused)}.", "Release that."
    if missing := missing_ports(records, seen):
        problem = f"The server uses port {_names(missing)}, whose addresses are not held for it."
        repair = (
            "Give it back, with a new address for any that another server has. "
            "Unplug a port that another server has, or of which no copy was kept."
        )
        yield Kind.PORTS_MISSING, problem, repair


def _ports_in_use(records: ServerRecords, seen: Scan) -> frozenset[str] | None:
    """The ports that the server really has. None if nothing knows better than the control database."""
    (row,) = records.rows
    copied = frozenset(records.copies) if CONTROL in seen.held and records.copies is not None else None
    if row.state == State.DELETED:
        # It came and went since the backup, and may have left its guest running.
        return copied if records.mapping is None and row.host in seen.silent_hosts else None
    if row.host is None and row.state != State.SHELVED_OFFLOADED:
        return None
    guest = records.hardware.get(str(row.host))
    return guest.port_ids if guest else copied


def missing_ports(records: ServerRecords, seen: Scan) -> set[str]:
    """The ports in use that the control database does not give the server, or gives other addresses."""
    copies = records.copies or {}
    return {
        port
        for port in _ports_in_use(records, seen) or ()
        if port not in records.ports or records.ports[port] != copies.get(port, records.ports[port])
    }


def unused_ports(records: ServerRecords, seen: Scan) -> set[str]:
    used = _ports_in_use(records, seen)
    return set() if used is None else records.ports.keys() - used


def _has_guest(records: ServerRecords, host: str) -> bool:
    return records.guests.get(host, Power.UNKNOWN) != Power.UNKNOWN


def _names(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
