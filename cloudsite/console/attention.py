"""What an operator should look at first: what is wrong, whom it hurts, and where to act."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from baremetal import policies as node_policies
from baremetal.queries import nodes
from cloudsite.console.queries import launching, server_search
from cloudsite.console.wording import RESOURCES, ago, counted, some
from cloudsite.core import policies as core_policies
from cloudsite.core.operations import oversight
from cloudsite.core.policy import Caller
from cloudsite.identity.queries import projects
from cloudsite.volumes import policies as volume_policies
from cloudsite.volumes.queries import storage
from compute import states
from compute.policies import cells as cell_policies
from compute.policies import flavors as flavor_policies
from compute.policies import hosts as host_policies
from compute.policies import servers as server_policies
from compute.queries import capacity, cells, host_map, recoveries, server_filters, server_lists
from compute.store import eligibility

NEARLY_FULL = 0.9
MEMBER = frozenset({"member", "reader"})
NAMED = 3
SAMPLED = 200
"""Servers on down hosts that are read to learn their projects."""


@dataclass(frozen=True)
class Concern:
    urgent: bool
    section: str
    title: str
    detail: str
    remedy: str
    address: str


def concerns(caller: Caller, statuses: Counter[str], hosts: Sequence[host_map.HostRow]) -> list[Concern]:
    """The urgent ones first. Each source is asked only if the caller may see it."""
    outages = _cells(caller) if caller.may(cell_policies.LIST) else _lost(caller, statuses)
    found = [*_launching(caller, hosts), *outages, *_hosts(caller, hosts)]
    if failed := statuses["ERROR"]:
        found += _failed(caller, failed)
    for policy, source in (
        (core_policies.LIST_OPERATIONS, _work),
        (node_policies.NODE_LIST_ALL, _nodes),
        (flavor_policies.CAPACITY, _room),
        (volume_policies.MANAGE_STORAGE, _storage),
    ):
        if caller.may(policy):
            found += source(caller)
    return sorted(found, key=lambda concern: not concern.urgent)


def _launching(caller: Caller, hosts: Sequence[host_map.HostRow]) -> Iterator[Concern]:
    title, is_operator = "Nobody can launch a server", caller.may(cell_policies.LIST)
    if why := launching.closed_cloud():
        detail = f"No cell takes new servers: {why}."
        if is_operator:
            yield Concern(True, "cells", title, detail, "See cells", "/cells")
        else:
            yield Concern(True, "servers", title, f"{detail} Tell an operator.", "See servers", "/servers")
    elif caller.may(host_policies.LIST_DETAIL):
        closed, out = eligibility.closed_cells(), (host_map.Condition.DOWN, host_map.Condition.DISABLED)
        if all(host.condition in out or host.cell in closed for host in hosts):
            yield Concern(True, "hosts", title, "No host is in service.", "See hosts", "/hosts")


def _storage(caller: Caller) -> Iterator[Concern]:
    for each in storage.every_backend(caller):
        if each.problem and not each.lost:
            yield Concern(
                True, "volumes", f"Back end {each.name} is down", each.problem, "See back ends", "/backends"
            )
        elif (
            each.total_bytes
            and not each.lost
            and (used := 1 - (each.free_bytes or 0) / each.total_bytes) >= NEARLY_FULL
        ):
            detail = "When it is full, guests cannot write to their volumes."
            yield Concern(
                False,
                "volumes",
                f"Back end {each.name} is {used:.0%} full",
                detail,
                "See back ends",
                "/backends",
            )


def _cells(caller: Caller) -> Iterator[Concern]:
    reports = cells.reports(caller)
    for cell in reports:
        if cell.health == "down":
            hurt = [each.id for each in cells.projects_in(caller, cell.name)]
            names = projects.names(hurt)
            whose = some([names.get(id, id) for id in hurt])
            harm = f"{counted(cell.servers, 'server')} of {whose} cannot be managed." if hurt else ""
            if hurt and not Caller("", hurt[0], MEMBER).may(server_policies.CREATE_CELL_DOWN):
                harm += " Members there cannot launch."
            heard = f"Last contact {ago(cell.last_contact)}." if cell.last_contact else ""
            detail = " ".join(filter(None, (cell.reason, harm, heard)))
            yield Concern(True, "cells", f"Cell {cell.name} is down", detail, "See who is affected", "/cells")
    if idle := [cell for cell in reports if cell.health == "up" and not cell.workers]:
        held = counted(sum(cell.servers for cell in idle), "server")
        title = f"No worker serves {some([cell.name for cell in idle])}"
        detail = f"Every action on {held} waits. Start one with manage.py worker."
        yield Concern(True, "operations", title, detail, "See workers", "/operations")


def _lost(caller: Caller, statuses: Counter[str]) -> Iterator[Concern]:
    if count := statuses[states.UNKNOWN]:
        title = f"{counted(count, 'server')} cannot be managed now"
        detail = "Part of the control plane is down. That does not stop a running guest."
        if not caller.may(server_policies.CREATE_CELL_DOWN):
            detail += " You cannot launch until it is back."
        yield Concern(True, "servers", title, detail, "See servers", "/servers?status=UNKNOWN")


def _failed(caller: Caller, count: int) -> Iterator[Concern]:
    in_error = [server_filters.with_status(["ERROR"])]
    search = server_lists.Search(NAMED, server_search.sees_all(caller), conditions=in_error)
    if newest := server_lists.detailed(caller, search).rows:
        owners = projects.names(each.project_id for each in newest)
        detail = ", ".join(f"{each.name} in {owners.get(each.project_id, 'no project')}" for each in newest)
        detail += f" and {count - len(newest):,} more" if count > len(newest) else ""
        address = f"/servers/{newest[0].uuid}" if count == 1 else "/servers?status=ERROR"
        yield Concern(False, "servers", f"{counted(count, 'server')} in error", detail, "See why", address)


def _hosts(caller: Caller, hosts: Sequence[host_map.HostRow]) -> Iterator[Concern]:
    def address(found: Sequence[host_map.HostRow], state: str) -> str:
        return f"/hosts/{quote(found[0].name)}" if len(found) == 1 else f"/hosts?state={state}"

    if down := [host for host in hosts if host.condition is host_map.Condition.DOWN]:
        held = sum(host.servers or 0 for host in down)
        found = {host.state for host in down}
        state = found.pop() if len(found) == 1 else "down"
        title = f"{some([host.name for host in down])} {'is' if len(down) == 1 else 'are'} {state}"
        detail = "No server is affected."
        if held:
            detail = f"{counted(held, 'server')}{_whose(caller, down)} may have stopped."
        detail = " ".join([detail, *_recoveries(caller)])
        yield Concern(held > 0, "hosts", title, detail, "See hosts", address(down, "down"))
    if warned := [host for host in hosts if host.warnings]:
        title = f"{counted(len(warned), 'host')} with a warning"
        detail = f"{warned[0].name}: {warned[0].warnings[0]}"
        yield Concern(False, "hosts", title, detail, "See hosts", address(warned, "warned"))


def _recoveries(caller: Caller) -> Iterator[str]:
    if caller.may(host_policies.SHOW_RECOVERIES):
        for each in recoveries.search(caller, limit=NAMED).recoveries:
            if not each.finished_at:
                yield f"The recovery of {each.host} is {each.status}."


def _whose(caller: Caller, hosts: Sequence[host_map.HostRow]) -> str:
    """As in " of a, b and c", with the project that has most servers there first."""
    there = [server_search.on_hosts(*(host.name for host in hosts))]
    search = server_lists.Search(SAMPLED, server_search.sees_all(caller), conditions=there)
    held = Counter(each.project_id for each in server_lists.detailed(caller, search).rows)
    names = projects.names(held)
    owners = some([names.get(id, id) for id, _ in held.most_common()])
    return owners and (f" of {owners}" if held.total() < SAMPLED else f", among them those of {owners},")


def _work(caller: Caller) -> Iterator[Concern]:
    counts = oversight.tally(caller)
    for condition, urgent, words, detail in (
        ("overdue", True, "overdue", "Workers are not keeping up, or one has died."),
        ("retrying", False, "being retried", "A step has failed at least once."),
        ("failed", False, "failed in the last hour", "Each was undone, and says why."),
    ):
        if count := counts[condition]:
            title = f"{counted(count, 'operation')} {words}"
            yield Concern(urgent, "operations", title, detail, "See work", f"/operations?state={condition}")


def _nodes(caller: Caller) -> Iterator[Concern]:
    if count := nodes.in_trouble(caller).count():
        title = f"{counted(count, 'node')} with a fault"
        detail = "They cannot be allocated until it is mended."
        yield Concern(False, "nodes", title, detail, "See nodes", "/nodes?state=trouble")


def _room(caller: Caller) -> Iterator[Concern]:
    for name, total in capacity.totals(caller).items():
        if total.capacity and total.used / total.capacity >= NEARLY_FULL:
            title = f"{RESOURCES[name]} is {total.used / total.capacity:.0%} claimed"
            detail = "New servers and drains may find no room. Add hosts, or delete servers."
            yield Concern(False, "hosts", title, detail, "See hosts", f"/hosts?sort=-{name}")
