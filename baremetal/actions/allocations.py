"""Ask for nodes and give them back. `workflows.allocate` finds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from dataclasses import fields as dataclass_fields
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Q
from django.utils import timezone

from baremetal import fields, policies, quotas, sealing
from baremetal.actions import locks
from baremetal.fields import Field, Form
from baremetal.models import Allocation, Batch, Demand, Node
from baremetal.queries import nodes
from baremetal.states import IN_USE, AllocationState, Provision
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, InvalidField, NotFound
from cloudsite.core.operations import actions as operations
from cloudsite.core.patches import Change
from cloudsite.core.policy import Caller

ALLOCATE = "baremetal.allocate"
ALLOCATE_BATCH = "baremetal.allocate_batch"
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
    with locks.claiming(allocation, vars(allocation)):
        if request.uuid:
            _refuse_used_instance(Q(instance_uuid=allocation.uuid, allocation_uuid=None))
        quotas.make_room(allocation)
        allocation.save(force_insert=True)
        operations.start(ALLOCATE, allocation.uuid, database=CONTROL, lane=_lane(allocation))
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
        _refuse_used_instance(Q(instance_uuid=allocation.uuid) & ~Q(pk=node.pk))
        quotas.make_room(allocation)
        locks.insert(allocation)
        reserve(node, allocation)
    return allocation


def update(caller: Caller, allocation: Allocation, changes: Sequence[Change]) -> Allocation:
    caller.require(policies.ALLOCATION_UPDATE, project_id=allocation.owner)
    with transaction(CONTROL):
        allocation = locks.for_update(allocation)
        return locks.update(allocation, FORM.patch(vars(allocation), changes))


def delete(caller: Caller, allocation: Allocation) -> None:
    """Free its node, or stop looking for one."""
    caller.require(policies.ALLOCATION_DELETE, project_id=allocation.owner)
    with transaction(CONTROL):
        # Whether it has a node is settled by its row, which is let go again if it has: nodes come first.
        allocation = locks.for_update(allocation) if allocation.node_id is None else allocation
        if allocation.node_id is None:
            Allocation.objects.filter(pk=allocation.pk).delete()
            if allocation.state == AllocationState.ALLOCATING:
                operations.revoke(CONTROL, kind=ALLOCATE, subject=str(allocation.uuid))
            return
    with transaction(CONTROL):
        for node in Node.objects.select_for_update(no_key=True).filter(
            uuid=allocation.node_id, allocation_uuid=allocation.uuid
        ):
            release(node)


def allocate_batch(caller: Caller, request: BatchRequest) -> Batch:
    """Ask for several nodes, all or none. Returns at once, in state `allocating`."""
    values = _checked(caller, request, BATCH_FORM)
    wait = timedelta(seconds=values.pop("wait_seconds"))
    batch = Batch(**values, wait_until=timezone.now() + wait)
    _require_class(batch)
    if batch.max_per_group and not batch.spread_by:
        raise InvalidField("max_per_group", "It needs `spread_by`.")
    with locks.claiming(batch, values):
        quotas.make_room(batch)
        batch.save(force_insert=True)
        operations.start(ALLOCATE_BATCH, batch.uuid, database=CONTROL, lane=_lane(batch))
    return batch


def delete_batch(caller: Caller, batch: Batch) -> None:
    """Free all of its nodes or none of them, or stop waiting."""
    caller.require(policies.ALLOCATION_DELETE, project_id=batch.owner)
    with transaction(CONTROL):
        batch = locks.for_update(batch)
        held = Node.objects.filter(allocation_uuid__in=batch.allocations.values("uuid"))
        for node in held.select_for_update(no_key=True).order_by("pk"):
            release(node)
        operations.revoke(CONTROL, kind=ALLOCATE_BATCH, subject=str(batch.uuid))
        batch.delete()


def reserve(node: Node, allocation: Allocation) -> None:
    """Mark a node, whose row is locked, as the allocation's."""
    traits = {"traits": allocation.traits} if allocation.traits else {}
    node.write(
        instance_uuid=allocation.uuid,
        allocation_uuid=allocation.uuid,
        **sealing.columns(node, "instance_info", node.instance_info | traits),
    )


def release(node: Node) -> None:
    """Delete the allocation, if any, of a node whose row is locked."""
    if node.allocation_uuid is None:
        return
    if node.provision_state in IN_USE and not node.maintenance:
        raise Conflict(
            f"Node {node} is {node.provision_state}, so it keeps its allocation. "
            "Tear it down, or put it in maintenance."
        )
    Allocation.objects.filter(uuid=node.allocation_uuid).delete()
    info = {key: value for key, value in node.instance_info.items() if key != "traits"}
    node.write(instance_uuid=None, allocation_uuid=None, **sealing.columns(node, "instance_info", info))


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


def _lane(demand: Demand) -> str:
    """One project's requests get only a few of a worker's threads."""
    return f"allocations of {demand.owner}"[:255] if demand.owner else ""


def _require_class(demand: Demand) -> None:
    if demand.resource_class is None:
        raise InvalidField("resource_class", "It is required.")


def _refuse_used_instance(which: Q) -> None:
    if node := Node.objects.filter(which).first():
        raise Conflict(f"The uuid {node.instance_uuid} is already a node's instance_uuid.")


def _check_backfill(node: Node, allocation: Allocation) -> None:
    if node.provision_state != Provision.ACTIVE:
        raise Conflict(f"Only an active node can be backfilled, and {node} is {node.provision_state}.")
    if node.allocation_uuid or node.instance_uuid not in (None, allocation.uuid):
        raise Conflict(f"Node {node} already has instance {node.instance_uuid}.")
    if allocation.resource_class != node.resource_class:
        raise InvalidField("resource_class", f"Node {node} is of class {node.resource_class}.")
    if lacking := sorted(set(allocation.traits) - set(node.traits)):
        raise InvalidField("traits", f"Node {node} lacks {', '.join(lacking)}.")
    if allocation.owner not in (None, node.owner):
        raise InvalidField("owner", f"Node {node} does not belong to {allocation.owner}.")
