"""Ask for nodes and give them back. `workflows.allocate` finds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from dataclasses import fields as dataclass_fields
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Q
from django.utils import timezone

from baremetal import fields, policies
from baremetal.fields import Field, Form
from baremetal.models import Allocation, Batch, Demand, Node
from baremetal.queries import nodes
from baremetal.states import AllocationState, Provision
from baremetal.store import allocations, hosts, locks, records
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, InvalidField, NotFound
from cloudsite.core.patches import Change
from cloudsite.core.policy import Caller

MAX_NODES = 1000
MAX_EXTRA_BYTES = 16 * 1024
"""Each allocation of a batch gets a copy."""
LONGEST_WAIT = 7 * 24 * 3600

_REQUEST = {
    "resource_class": fields.RESOURCE_CLASS,
    "traits": fields.TRAITS,
    "candidate_nodes": Field("array", fields.list_of(fields.text(255, 1), MAX_NODES), []),
    "uuid": fields.IDENTIFIER,
    "name": fields.NAME,
    "extra": replace(fields.OBJECT, most_bytes=MAX_EXTRA_BYTES),
    "owner": fields.LABEL,
}
FORM = Form(
    {**_REQUEST, "node": fields.LABEL},
    fixed=("resource_class", "traits", "candidate_nodes", "uuid", "owner", "node"),
)
BATCH_FORM = Form(
    {
        **_REQUEST,
        "count": Field("integer", fields.whole_number(1, MAX_NODES), required=True),
        "spread_by": fields.LABEL,
        "max_per_group": Field("integer", fields.whole_number(1, MAX_NODES)),
        "wait_seconds": Field("integer", fields.whole_number(0, LONGEST_WAIT), 0),
    }
)


@dataclass(frozen=True, kw_only=True)
class Request:
    resource_class: str | None = None
    traits: Sequence[str] = ()
    candidate_nodes: Sequence[str] = ()
    """Names or UUIDs."""
    uuid: UUID | None = None
    name: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    owner: str | None = None


@dataclass(frozen=True, kw_only=True)
class BatchRequest(Request):
    count: int
    spread_by: str | None = None
    max_per_group: int | None = None
    wait_seconds: int = 0


def allocate(caller: Caller, request: Request) -> Allocation:
    """Returns at once, in state `allocating`."""
    allocation = Allocation(**_checked(caller, request, FORM))
    _require_class(allocation)
    allocations.create(allocation, uuid_was_given=bool(request.uuid))
    return allocation


def backfill(caller: Caller, request: Request, node_ident: str) -> Allocation:
    """Make an allocation for a node that was deployed without one."""
    values = _checked(caller, request, FORM)
    if request.candidate_nodes:
        raise InvalidField("candidate_nodes", "It cannot be combined with `node`.")
    try:
        node = nodes.find(caller, node_ident)
    except NotFound as error:
        raise InvalidField("node", error.message) from None
    with locks.idle(node) as node:
        values["uuid"] = request.uuid or node.instance_uuid or values["uuid"]
        values["resource_class"] = request.resource_class or node.resource_class
        allocation = Allocation(**values, state=AllocationState.ACTIVE.value, node=node)
        _check_backfill(node, allocation)
        allocations.backfill(allocation, node)
    return allocation


def update(caller: Caller, allocation: Allocation, changes: Sequence[Change]) -> Allocation:
    caller.require(policies.ALLOCATION_UPDATE, project_id=allocation.owner)
    with transaction(CONTROL):
        allocation = records.for_update(allocation)
        return records.update(allocation, FORM.patch(vars(allocation), changes))


def delete(caller: Caller, allocation: Allocation) -> None:
    """Free its node, or stop looking for one."""
    caller.require(policies.ALLOCATION_DELETE, project_id=allocation.owner)
    allocations.delete(allocation)


def allocate_batch(caller: Caller, request: BatchRequest) -> Batch:
    """Ask for several nodes, all or none. Returns at once, in state `allocating`."""
    values = _checked(caller, request, BATCH_FORM)
    wait = timedelta(seconds=values.pop("wait_seconds"))
    batch = Batch(**values, wait_until=timezone.now() + wait)
    _require_class(batch)
    if batch.max_per_group and not batch.spread_by:
        raise InvalidField("max_per_group", "It needs `spread_by`.")
    allocations.create(batch)
    return batch


def delete_batch(caller: Caller, batch: Batch) -> None:
    """Free all of its nodes or none of them, or stop waiting."""
    caller.require(policies.ALLOCATION_DELETE, project_id=batch.owner)
    allocations.delete_batch(batch)


def _checked(caller: Caller, request: Request, form: Form) -> dict[str, Any]:
    """The request as the columns of a `Demand`."""
    owner = request.owner
    if not caller.may(policies.ALLOCATION_CREATE):
        owner = owner or caller.project_id
        caller.require(policies.ALLOCATION_CREATE_OWN, project_id=owner)
    given = {each.name: getattr(request, each.name) for each in dataclass_fields(request)} | {"owner": owner}
    values = {name: form.fields[name].clean(name, value) for name, value in given.items()}
    candidates = _resolved(caller, values["candidate_nodes"])
    return values | {"uuid": values["uuid"] or uuid4(), "candidate_nodes": candidates}


def _resolved(caller: Caller, idents: Sequence[str]) -> list[str]:
    if not idents:
        return []
    keys = [fields.as_uuid(ident) or ident for ident in idents]
    named = Q(uuid__in=[key for key in keys if isinstance(key, UUID)]) | Q(name__in=idents)
    found: dict[object, str] = {}
    for uuid, name in nodes.visible(caller).filter(named).values_list("uuid", "name"):
        found[uuid] = found[name] = str(uuid)
    for key in keys:
        if key not in found:
            raise InvalidField("candidate_nodes", f"Node {key} could not be found.")
    return list(dict.fromkeys(found[key] for key in keys))


def _require_class(demand: Demand) -> None:
    if demand.resource_class is None:
        raise InvalidField("resource_class", "It is required.")


def _check_backfill(node: Node, allocation: Allocation) -> None:
    if node.provision_state != Provision.ACTIVE:
        raise Conflict(f"Only an active node can be backfilled, and {node} is {node.provision_state}.")
    hosts.require_no_host(node)
    if node.allocation_uuid or node.instance_uuid not in (None, allocation.uuid):
        raise Conflict(f"Node {node} already has instance {node.instance_uuid}.")
    if allocation.resource_class != node.resource_class:
        raise InvalidField("resource_class", f"Node {node} is of class {node.resource_class}.")
    if lacking := sorted(set(allocation.traits) - set(node.traits)):
        raise InvalidField("traits", f"Node {node} lacks {', '.join(lacking)}.")
    if allocation.owner not in (None, node.owner):
        raise InvalidField("owner", f"Node {node} does not belong to {allocation.owner}.")
