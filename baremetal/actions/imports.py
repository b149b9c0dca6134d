"""Enrol an inventory: all of it or none, and the same however often it is run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from baremetal import policies, sealing
from baremetal.actions import nodes, provisioning
from baremetal.drivers.protocol import INTERFACES
from baremetal.inventory import BadInventory, Entry, Problem
from baremetal.models import Node, Port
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


@dataclass(frozen=True, slots=True)
class Imported:
    line: int
    node: str
    outcome: Outcome
    changed: tuple[str, ...] = ()


class _DryRunEnded(Exception):
    """Rolls a dry run back."""


def import_nodes(
    caller: Caller,
    entries: Sequence[Entry],
    *,
    dry_run: bool = False,
    provide: bool = False,
    progress: Callable[[], object] = lambda: None,
) -> list[Imported]:
    """Create the nodes that are new and update the others. What the entries leave out is left alone.

    With `provide`, nodes in `enroll` or `manageable` are then set on their way to `available`.
    """
    caller.require(policies.NODE_CREATE)
    results, problems = [], []
    with suppress(_DryRunEnded), transaction(CONTROL):
        lock("baremetal.import")
        for entry in entries:
            try:
                with transaction(CONTROL, savepoint=True):
                    results.append(_import(caller, entry, provide))
            except DatabaseUnavailable:
                raise
            except CloudError as error:
                said = f"{error.field}: {error.reason}" if isinstance(error, InvalidField) else error.message
                problems.append(Problem(entry.line, said))
            progress()
        if problems:
            raise BadInventory(problems)
        if dry_run:
            raise _DryRunEnded
    return results


def _import(caller: Caller, entry: Entry, provide: bool) -> Imported:
    identity = "uuid" if "uuid" in entry.fields else "name"
    node = Node.objects.filter(**{identity: entry.fields[identity]}).first()
    is_new, changed = node is None, []
    if node is None:
        node = nodes.enrol(caller, entry.fields, traits=entry.traits or ())
    elif changes := list(_differences(node, entry)):
        changed += [".".join(change.keys) for change in changes]
        node = nodes.update(caller, node, changes, reset_interfaces="driver" in changed)
    if reason := drivers.problem(node, "power"):
        raise BadRequest(reason)
    if entry.traits is not None and entry.traits != sorted(node.traits):
        changed.append("traits")
        nodes.set_traits(caller, node, entry.traits)
    if _add_ports(caller, node, entry.mac_addresses):
        changed.append("ports")
    if provide and node.provision_state in (Provision.ENROLL, Provision.MANAGEABLE) and not node.maintenance:
        changed.append("provision_state")
        provisioning.make_available(caller, node)
    if is_new:
        return Imported(entry.line, str(node), Outcome.CREATED)
    return Imported(entry.line, str(node), Outcome.UPDATED if changed else Outcome.UNCHANGED, tuple(changed))


def _differences(node: Node, entry: Entry) -> Iterator[Change]:
    new_driver = entry.fields.get("driver", node.driver) != node.driver
    for field, value in entry.fields.items():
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


def _add_ports(caller: Caller, node: Node, addresses: Sequence[str]) -> bool:
    known = {port.address: port for port in Port.objects.filter(address__in=addresses)}
    for address in addresses:
        if address not in known:
            caller.require(policies.PORT_CREATE, project_id=node.owner)
            records.insert(Port(node=node, address=address))
        elif known[address].node_id != node.uuid:
            raise Conflict(f"The MAC address {address} belongs to node {known[address].node}.")
    return len(known) < len(addresses)
