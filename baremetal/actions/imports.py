"""Enrol an inventory: all of it or none, and the same however often it is run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from baremetal import policies, sealing
from baremetal.actions import nodes, parts, provisioning
from baremetal.bmcs import bmc_of
from baremetal.drivers.protocol import INTERFACES
from baremetal.inventory import BadInventory, Entry, Problem
from baremetal.models import Allocation, Node, Port
from baremetal.states import Provision
from baremetal.store import drivers, records
from cloudsite.core.db import CONTROL, DatabaseUnavailable, lock, transaction
from cloudsite.core.errors import BadRequest, CloudError, Conflict, InvalidField
from cloudsite.core.patches import Change
from cloudsite.core.policy import Caller


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Imported:
    line: int
    node: str
    outcome: Outcome
    changed: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """What the entry asked for that was not done, and why."""


class _DryRunEnded(Exception):
    """Rolls a dry run back."""


class _Finder:
    """Finds each entry's node. TripleO's need no name, and are then known by a port or by their BMC."""

    def __init__(self) -> None:
        self._lines: dict[int, int] = {}

    def find(self, entry: Entry) -> Node | None:
        node = self._look_up(entry)
        if node and node.pk in self._lines:
            raise Conflict(f"It is node {node}, and so is line {self._lines[node.pk]}.")
        if node:
            self._lines[node.pk] = entry.line
        return node

    def _look_up(self, entry: Entry) -> Node | None:
        for identity in ("uuid", "name"):
            if identity in entry.fields:
                return Node.objects.filter(**{identity: entry.fields[identity]}).first()
        if by_port := Node.objects.filter(ports__address__in=entry.mac_addresses).first():
            return by_port
        bmc = bmc_of(entry.fields.get("driver_info", {}))
        return Node.objects.filter(pk=pk).first() if bmc and (pk := self._by_bmc.get(bmc)) else None

    @cached_property
    def _by_bmc(self) -> dict[object, int]:
        return {bmc_of(info): pk for pk, info in Node.objects.values_list("pk", "driver_info")}


def import_nodes(
    caller: Caller,
    entries: Sequence[Entry],
    *,
    dry_run: bool = False,
    provide: bool = False,
    progress: Callable[[], object] = lambda: None,
    problems: Sequence[Problem] = (),
) -> list[Imported]:
    """Create the nodes that are new and update the others. What the entries leave out is left alone.

    With `provide`, nodes in `enroll` or `manageable` are then set on their way to `available`.
    `problems` are those of the file's other rows. With any, the entries are only checked.
    """
    caller.require(policies.NODE_CREATE)
    results, problems = [], list(problems)
    with suppress(_DryRunEnded), transaction(CONTROL):
        lock("baremetal.import")
        finder = _Finder()
        for entry in entries:
            try:
                with transaction(CONTROL, savepoint=True):
                    results.append(_import(caller, entry, finder.find(entry), provide))
            except DatabaseUnavailable:
                raise
            except CloudError as error:
                said = f"{error.field}: {error.reason}" if isinstance(error, InvalidField) else error.message
                problems.append(Problem(entry.line, said))
            progress()
        if results and all(result.outcome is Outcome.SKIPPED for result in results) and not problems:
            problems.append(Problem(1, "No device has an OOB IP, which is its BMC. Export with that column."))
        if problems:
            raise BadInventory(problems)
        if dry_run:
            raise _DryRunEnded
    return results


def remarks(results: Sequence[Imported]) -> list[str]:
    return [f"Line {each.line}: {each.node}: {remark}" for each in results for remark in each.remarks]


def summary(results: Sequence[Imported]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(
        f"{counts[each]} {each}" for each in Outcome if counts[each] or each is not Outcome.SKIPPED
    )


def _import(caller: Caller, entry: Entry, node: Node | None, provide: bool) -> Imported:
    changed: list[str] = []
    held_back: list[str] = []
    is_new, traits = node is None, entry.traits
    if node is None and entry.may_be_no_server:
        name = str(entry.fields.get("name") or entry.fields.get("uuid", "(no name)"))
        return Imported(entry.line, name, Outcome.SKIPPED, remarks=("It has no OOB IP, which is its BMC.",))
    if node is None:
        node = nodes.enrol(caller, entry.fields, traits=traits or ())
    elif list(_differences(node, entry)) or traits not in (None, sorted(node.traits)):
        node = records.for_update(node)  # So that no allocation takes it meanwhile.
        changes, traits, held_back = _sparing_its_allocation(node, list(_differences(node, entry)), traits)
        if changed := [".".join(change.keys) for change in changes]:
            node = nodes.update(caller, node, changes, reset_interfaces="driver" in changed)
    if reason := drivers.problem(node, "power"):
        raise BadRequest(reason)
    if traits not in (None, sorted(node.traits)):
        changed.append("traits")
        nodes.set_traits(caller, node, traits or ())
    if _update_ports(caller, node, entry):
        changed.append("ports")
    is_idle = not (node.maintenance or node.host or node.retired)
    if provide and is_idle and node.provision_state in (Provision.ENROLL, Provision.MANAGEABLE):
        changed.append("provision_state")
        provisioning.make_available(caller, node)
    if is_new:
        return Imported(entry.line, str(node), Outcome.CREATED)
    outcome = Outcome.UPDATED if changed else Outcome.UNCHANGED
    return Imported(entry.line, str(node), outcome, tuple(changed), tuple(held_back))


def _sparing_its_allocation(
    node: Node, changes: list[Change], traits: list[str] | None
) -> tuple[list[Change], list[str] | None, list[str]]:
    """The changes and traits that leave an allocated node what it was chosen for, and what was held back."""
    if node.instance_uuid is None or node.host:
        return changes, traits, []
    allocation = Allocation.objects.filter(node=node).select_related("batch").first()
    fixed = {("resource_class",), ("owner",), ("properties", "capabilities")}
    if allocation and allocation.batch and allocation.batch.spread_by:
        fixed.add(("properties", allocation.batch.spread_by))
    held = [change for change in changes if tuple(change.keys) in fixed]
    kept = [".".join(change.keys) for change in held]
    if traits is not None:
        # Whoever set a plain instance_uuid may have chosen by any trait.
        needed = set(node.traits).intersection(allocation.traits if allocation else node.traits) - set(traits)
        kept += [f"trait {trait}" for trait in sorted(needed)]
        traits = sorted({*traits, *needed})
    remark = f"It is allocated, so it keeps its {', '.join(kept)}. Import again when it is free."
    return [change for change in changes if change not in held], traits, [remark] if kept else []


def _differences(node: Node, entry: Entry) -> Iterator[Change]:
    wanted = entry.fields_on_ipmi if entry.fields_on_ipmi and node.driver == "ipmi" else entry.fields
    new_driver = wanted.get("driver", node.driver) != node.driver
    for field, value in wanted.items():
        if isinstance(value, dict):
            for key, item in value.items():
                if not _has(node, field, key, item):
                    yield Change("add", f"/{field}/{key.replace('~', '~0').replace('/', '~1')}", item)
        elif value != getattr(node, field) or (new_driver and field.removesuffix("_interface") in INTERFACES):
            yield Change("add", f"/{field}", value)


def _has(node: Node, field: str, key: str, value: object) -> bool:
    if field in sealing.SEALED_FIELDS:
        return sealing.holds(node, field, key, value)
    return bool(getattr(node, field).get(key) == value)


def _update_ports(caller: Caller, node: Node, entry: Entry) -> bool:
    known = {port.address: port for port in Port.objects.filter(address__in=entry.mac_addresses)}
    changed = len(known) < len(entry.mac_addresses)
    for address in entry.mac_addresses:
        given = entry.port_details.get(address, {})
        details = {key: parts.PORT_FORM.fields[key].clean(key, value) for key, value in given.items()}
        if (port := known.get(address)) is None:
            caller.require(policies.PORT_CREATE, project_id=node.owner)
            records.insert(Port(node=node, address=address, **details))
        elif port.node_id != node.uuid:
            raise Conflict(f"The MAC address {address} belongs to node {port.node}.")
        elif changes := [Change("add", f"/{k}", v) for k, v in details.items() if v != getattr(port, k)]:
            parts.update_port(caller, port, changes)
            changed = True
    return changed
