"""What is wrong in the dossier of a server on which no work is under way. Nothing here reads or writes."""

from collections import Counter
from collections.abc import Iterable, Iterator

from cloudsite.audit.findings import Finding, Kind
from cloudsite.audit.queries.dossiers import Dossier, Look, ServerRow
from compute.models import EmbeddedFlavor
from compute.scheduler.requests import amounts_for
from compute.states import Power, State, Task
from compute.workflows.survey import FOLLOWS_POWER
from placement import service as placement

OUR_CONSUMERS = ("INSTANCE", placement.MIGRATION)
_POWER_STATES = {state for state, _ in FOLLOWS_POWER.values()}

_Fault = tuple[Kind, str, str | None]


def diagnose(dossier: Dossier, seen: Look) -> list[Finding]:
    return [Finding(kind, dossier.uuid, problem, repair) for kind, problem, repair in _faults(dossier, seen)]


def host_of(row: ServerRow) -> str | None:
    """Where the server should have its claim, its bindings and its guest."""
    return None if row.state == State.DELETED else row.host


def strays(dossier: Dossier) -> set[str]:
    """The hosts with a guest that can go. What may be a server's only copy is never one."""
    (row,) = dossier.rows
    host = host_of(row)
    if host and not _has_guest(dossier, host):
        return set()
    sources = dossier.move_sources if row.state == State.RESIZED else set()
    return dossier.guests.keys() - {host} - sources


def whereabouts(dossier: Dossier) -> list[str]:
    """The hosts that have a guest of the server, and not just its remains."""
    return sorted(host for host in dossier.guests if _has_guest(dossier, host))


def _faults(dossier: Dossier, seen: Look) -> Iterator[_Fault]:
    cells = [row.cell for row in dossier.rows]
    if seen.down_cells.keys() & {*cells, dossier.mapping and dossier.mapping.cell}:
        return
    if len(cells) > 1:
        yield Kind.SERVER_DUPLICATED, f"The server is in more than one cell: {_names(cells)}.", None
    elif cells:
        yield from _of_server(dossier, dossier.rows[0], seen)
    elif not seen.down_cells:
        yield from _of_no_server(dossier, seen)


def _of_no_server(dossier: Dossier, seen: Look) -> Iterator[_Fault]:
    if dossier.guests:
        # Its cell may be an old backup. What is held for it keeps its room and its address from others.
        problem = f"No cell knows the guest on {_names(dossier.guests)}. Save or remove it on the host."
        yield Kind.GUEST_UNKNOWN, problem, None
    elif seen.silent_hosts.keys() & {share.host for share in dossier.claim}:
        return
    elif dossier.mapping:
        problem = f"The server is mapped to {dossier.mapping.cell}, and no cell or host has it."
        yield Kind.SERVER_MISSING, problem, "Delete its mapping, and free its quota, claim and ports."
    else:
        if dossier.consumer_type in OUR_CONSUMERS and (hosts := _claimed_hosts(dossier)):
            yield Kind.CLAIM_LEAKED, f"No server or migration owns the claim on {_names(hosts)}.", "Free it."
        if dossier.bindings:
            yield Kind.PORTS_LEAKED, "Ports are attached to a server that does not exist.", "Release them."


def _of_server(dossier: Dossier, row: ServerRow, seen: Look) -> Iterator[_Fault]:
    yield from _mapping(dossier, row)
    if row.task or row.state == State.BUILDING:
        problem = f"The server is {row.task or row.state}, and no work is under way."
        yield Kind.TASK_STUCK, problem, "Delete it again." if row.task == Task.DELETING else "End its task."
        return
    # Each of these decides where the server is, so its claim and bindings cannot be judged before.
    if unsettled := list(_location(dossier, row, seen)):
        yield from unsettled
        return
    yield from _guests(dossier, row, seen)
    yield from _claim(dossier, row)
    yield from _ports(dossier, row)


def _mapping(dossier: Dossier, row: ServerRow) -> Iterator[_Fault]:
    mapping, deleted = dossier.mapping, row.deleted_at is not None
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
    if resized and row.state != State.DELETED and not dossier.moves:
        wrong.append(f"is counted as {mapping.vcpus} vCPUs and {mapping.memory_mb} MiB")
    if wrong:
        yield Kind.QUOTA_WRONG, f"For quota, the server {', and '.join(wrong)}.", "Count it as it is."


def _location(dossier: Dossier, row: ServerRow, seen: Look) -> Iterator[_Fault]:
    host = host_of(row)
    if host and seen.hosts.get(host) != row.cell:
        yield Kind.HOST_MISSING, f"The server is on {host}, which is no host of {row.cell}. Add it.", None
    elif host and host not in seen.silent_hosts and not _has_guest(dossier, host) and whereabouts(dossier):
        found = whereabouts(dossier)
        certain = len(found) == 1 and seen.hosts[found[0]] == row.cell and row.state != State.RESIZED
        repair = f"Move its record, claim and ports to {found[0]}." if certain else None
        yield Kind.GUEST_ELSEWHERE, f"The server is on {host}, and its guest on {_names(found)}.", repair
    elif dossier.moves and row.state != State.RESIZED:
        problem = f"Migration {_names(dossier.moves)} has not ended, and no work is under way."
        yield Kind.MOVE_ABANDONED, problem, "End it, and free what it holds."


def _guests(dossier: Dossier, row: ServerRow, seen: Look) -> Iterator[_Fault]:
    host = host_of(row)
    if hosts := strays(dossier):
        problem = f"The server is {_place(row)}, and has a guest on {_names(hosts)}."
        yield Kind.GUEST_STRAY, problem, f"Destroy the guest on {_names(hosts)}, with its disks."
    if not host or host in seen.silent_hosts or row.state not in _POWER_STATES:
        return
    if not _has_guest(dossier, host):
        yield Kind.GUEST_MISSING, f"The server is {row.state}, and {host} has no guest.", "Put it in ERROR."
    elif (state := FOLLOWS_POWER[dossier.guests[host]][0]) != row.state:
        problem = f"The server is {row.state}, and its guest is {dossier.guests[host].name.lower()}."
        yield Kind.POWER_WRONG, problem, f"Record it as {state}."


def _claim(dossier: Dossier, row: ServerRow) -> Iterator[_Fault]:
    host, claimed = host_of(row), _claimed_hosts(dossier)
    if host is None:
        if claimed:
            problem = f"The server is {_place(row)}, and has a claim on {_names(claimed)}."
            yield Kind.CLAIM_LEAKED, problem, "Free it."
    elif claimed != {host}:
        problem = f"The server is on {host}, and has a claim on {_names(claimed) or 'no host'}."
        yield Kind.CLAIM_WRONG, problem, f"Claim its flavor on {host} alone."
    elif wrong := _wrong_amounts(dossier, EmbeddedFlavor(**row.flavor)):
        problem = f"The server's claim differs from its flavor in {_names(wrong)}."
        yield Kind.CLAIM_WRONG, problem, f"Claim its flavor on {host} alone."


def _wrong_amounts(dossier: Dossier, flavor: EmbeddedFlavor) -> list[str]:
    """A share may be on a sharing provider, and other services may add to a claim there."""
    anywhere, on_host = Counter[str](), Counter[str]()
    for share in dossier.claim:
        anywhere[share.resource_class] += share.amount
        on_host[share.resource_class] += share.amount if share.host else 0
    wanted = amounts_for(flavor)
    return [name for name, amount in wanted.items() if not on_host[name] <= amount <= anywhere[name]]


def _ports(dossier: Dossier, row: ServerRow) -> Iterator[_Fault]:
    if not dossier.bindings:
        return
    if row.state == State.DELETED:
        yield Kind.PORTS_LEAKED, "The server is deleted, and still has ports.", "Release them."
        return
    bound = {each for each in dossier.bindings if each[1] or row.state != State.RESIZED}
    if wrong := {host or "no host" for host, _ in bound - {(row.host or "", True)}}:
        problem = f"The server is {_place(row)}, and has a port bound to {_names(wrong)}."
        yield Kind.BINDING_WRONG, problem, f"Bind its ports to {row.host or 'no host'} alone."


def _has_guest(dossier: Dossier, host: str) -> bool:
    return dossier.guests.get(host, Power.UNKNOWN) != Power.UNKNOWN


def _claimed_hosts(dossier: Dossier) -> set[str]:
    return {share.host for share in dossier.claim if share.host}


def _place(row: ServerRow) -> str:
    return "deleted" if row.state == State.DELETED else f"on {row.host or 'no host'}"


def _names(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
