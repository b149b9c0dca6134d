"""Repair a fault of the control database. Each takes the lock that the rows' usual writers take."""

from collections.abc import Callable

from baremetal.models import Allocation, Batch, Node
from baremetal.states import IN_USE, AllocationState
from baremetal.store import allocations, records
from baremetal.store.provisioning import give_up
from cloudsite.audit.findings import Finding, Kind
from cloudsite.audit.queries import control
from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from placement.models import Inventory
from placement.store.locks import lock_providers


def _recount(finding: Finding) -> bool:
    lock_providers([finding.subject])
    if finding not in control.usage(finding.subject):
        return False
    Inventory.objects.filter(provider__uuid=finding.subject).update(used=control.sum_of_shares())
    return True


def _free_node(finding: Finding) -> bool:
    node = Node.objects.select_for_update(no_key=True).filter(uuid=finding.subject).first()
    if node is None or finding not in control.nodes(finding.subject):
        return False
    if finding.kind is Kind.NODE_LOCKED:
        give_up(node, "Its operation was lost.")
    elif node.provision_state in IN_USE:
        records.write(node, allocation_uuid=None)
    else:
        records.write(node, allocation_uuid=None, instance_uuid=None)
    return True


def _back_allocation(finding: Finding) -> bool:
    row = Allocation.objects.filter(uuid=finding.subject)
    node = Node.objects.select_for_update(no_key=True).filter(uuid__in=row.values("node")).first()
    allocation = row.select_for_update(no_key=True).first()
    if allocation is None or finding not in control.allocations(finding.subject):
        return False
    if node and node.instance_uuid in (None, allocation.uuid):
        allocations.reserve(node, allocation)
    else:
        records.write(
            allocation, state=AllocationState.ERROR.value, node=None, last_error="It lost its node."
        )
    return True


def _requeue(finding: Finding) -> bool:
    for model, kind in ((Allocation, allocations.ALLOCATE), (Batch, allocations.ALLOCATE_BATCH)):
        held = model.objects.select_for_update(no_key=True).filter(uuid=finding.subject)
        if held.first() and finding in control.allocations(finding.subject):
            operations.start(kind, finding.subject, database=CONTROL)
            return True
    return False


REPAIRS: dict[Kind, Callable[[Finding], bool]] = {
    Kind.USAGE_WRONG: _recount,
    Kind.NODE_RESERVED: _free_node,
    Kind.NODE_LOCKED: _free_node,
    Kind.ALLOCATION_UNBACKED: _back_allocation,
    Kind.ALLOCATION_STUCK: _requeue,
}
"""Call one in a transaction. It returns False, with nothing changed, if the finding no longer holds."""
