"""Write allocations and batches, and mark the nodes that they hold. `locks` gives the order of locking."""

from uuid import UUID

from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone

from baremetal import quotas, sealing
from baremetal.models import Allocation, Batch, Node
from baremetal.states import IN_USE, AllocationState
from baremetal.store import matching, providers, records
from cloudsite.core.db import CONTROL, transaction, writes
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations

ALLOCATE = "baremetal.allocate"
ALLOCATE_BATCH = "baremetal.allocate_batch"
BY_UUID = Prepared(lambda: Allocation.objects.filter(uuid=Param("uuid", models.UUIDField())))


def create(demand: Allocation | Batch, *, uuid_was_given: bool = False) -> None:
    """Save it, and start the search for its nodes."""
    kind = ALLOCATE_BATCH if isinstance(demand, Batch) else ALLOCATE
    # In a lane, one project's requests get only a few of a worker's threads.
    lane = f"allocations of {demand.owner}"[:255] if demand.owner else ""
    with records.claiming(demand, vars(demand)):
        if uuid_was_given:
            _refuse_used_instance(Q(instance_uuid=demand.uuid, allocation_uuid=None))
        quotas.make_room(demand)
        demand.save(force_insert=True)
        operations.start(kind, demand.uuid, database=CONTROL, lane=lane)


def backfill(allocation: Allocation, node: Node) -> None:
    """Save it as the allocation of a deployed node, whose row is locked."""
    _refuse_used_instance(Q(instance_uuid=allocation.uuid) & ~Q(pk=node.pk))
    quotas.make_room(allocation)
    records.insert(allocation)
    reserve(node, allocation)


def delete(allocation: Allocation) -> None:
    with transaction(CONTROL):
        # Whether it has a node is settled by its row, which is let go again if it has: nodes come first.
        allocation = records.for_update(allocation) if allocation.node_id is None else allocation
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


def delete_batch(batch: Batch) -> None:
    with transaction(CONTROL):
        batch = records.for_update(batch)
        held = Node.objects.filter(allocation_uuid__in=batch.allocations.values("uuid"))
        for node in held.select_for_update(no_key=True).order_by("pk"):
            release(node)
        operations.revoke(CONTROL, kind=ALLOCATE_BATCH, subject=str(batch.uuid))
        batch.delete()


def take_one(allocation: Allocation, nodes: QuerySet[Node]) -> bool:
    """In a transaction, give it any of these nodes that is not locked. False if there is none."""
    unlocked = nodes.filter(locked_by=None).select_for_update(no_key=True, skip_locked=True)
    for node in unlocked.only(
        "uuid", "allocation_uuid", "has_provider", "instance_info", "sealed_instance_info"
    ).order_by("?")[:1]:
        if settle(Allocation, allocation.uuid, AllocationState.ACTIVE, node_id=node.uuid):
            reserve(node, allocation)
        return True
    return False


def take_all(batch: Batch, node_ids: list[int]) -> bool:
    """In a transaction, give it all of these nodes. False if any is locked, or no longer qualifies."""
    if not Batch.objects.select_for_update(no_key=True).filter(pk=batch.pk):
        return True  # It has been deleted, and needs none.
    still = matching.qualifying(batch).filter(pk__in=node_ids, locked_by=None)
    nodes = list(still.select_for_update(no_key=True, skip_locked=True))
    if len(nodes) < batch.count:
        return False
    made = Allocation.objects.bulk_create(_allocation_in(batch, node) for node in nodes)
    for node, allocation in zip(nodes, made, strict=True):
        reserve(node, allocation)
    settle(Batch, batch.uuid, AllocationState.ACTIVE)
    return True


def settle(
    model: type[Allocation | Batch], uuid: UUID | str, state: AllocationState, **changes: object
) -> bool:
    """End its wait. False if it has been deleted meanwhile."""
    pending = {"uuid": uuid, "state": AllocationState.ALLOCATING.value}
    return bool(writes.update(model, pending, state=state.value, updated_at=timezone.now(), **changes))


def reserve(node: Node, allocation: Allocation) -> None:
    """Mark a node, whose row is locked, as the allocation's."""
    traits = {"traits": allocation.traits} if allocation.traits else {}
    providers.publish_if_wanted(node)
    records.write(
        node,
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
    records.write(
        node, instance_uuid=None, allocation_uuid=None, **sealing.columns(node, "instance_info", info)
    )


def _refuse_used_instance(which: Q) -> None:
    if node := Node.objects.filter(which).first():
        raise Conflict(f"The uuid {node.instance_uuid} is already a node's instance_uuid.")


def _allocation_in(batch: Batch, node: Node) -> Allocation:
    return Allocation(
        batch_id=batch.uuid,
        node=node,
        state=AllocationState.ACTIVE.value,
        owner=batch.owner,
        resource_class=batch.resource_class,
        traits=batch.traits,
        extra=batch.extra,
    )
