"""Find and repair the faults that lie wholly in the control database.

Each pair of rows here changes in one transaction and is compared in one statement, so work in flight never
shows. A repair runs the same statement again once it holds the lock that the rows' usual writers take.
"""

from collections.abc import Callable, Iterator

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from baremetal.models import Allocation, Batch, Node
from baremetal.states import IN_USE, AllocationState
from baremetal.store import records
from baremetal.store.allocations import ALLOCATE, ALLOCATE_BATCH, reserve
from baremetal.store.provisioning import give_up
from cloudsite.audit.findings import Finding, Kind
from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.network.store import ovn_health
from placement.models import Allocation as Share
from placement.models import Inventory
from placement.store.locks import lock_providers


def findings() -> Iterator[Finding]:
    yield from usage()
    yield from nodes()
    yield from allocations()
    for kind, id, error in ovn_health.refusals():
        yield Finding(Kind.OVN_REFUSED, str(id), f"This {kind} cannot be written to OVN. {error}", None)


def sum_of_shares() -> Coalesce:
    shares = Share.objects.filter(inventory=OuterRef("pk")).values("inventory")
    return Coalesce(Subquery(shares.annotate(sum=Sum("amount")).values("sum")), 0)


def usage(provider: str | None = None) -> Iterator[Finding]:
    wrong = Inventory.objects.alias(real=sum_of_shares()).exclude(used=F("real"))
    wrong = wrong.filter(provider__uuid=provider) if provider else wrong
    for uuid, name, resources in wrong.values_list("provider__uuid", "provider__name", "resource_class"):
        problem = f"The used {resources} of provider {name} is not the sum of its allocations."
        yield Finding(Kind.USAGE_WRONG, uuid, problem, "Add them up again.")


def nodes(uuid: str | None = None) -> Iterator[Finding]:
    rows = Node.objects.filter(_named(uuid))
    backing = _active().filter(uuid=OuterRef("allocation_uuid"), node=OuterRef("uuid"))
    for node in rows.exclude(allocation_uuid=None).filter(~Exists(backing)):
        problem = f"Node {node} is reserved for allocation {node.allocation_uuid}, which does not hold it."
        in_use = node.provision_state in IN_USE
        repair = "Drop the reservation, and keep its instance." if in_use else "Free the node."
        yield Finding(Kind.NODE_RESERVED, str(node.uuid), problem, repair)
    open_operations = operations.unfinished(CONTROL).values("pk")
    for node in rows.exclude(locked_by=None).exclude(locked_by__in=open_operations):
        problem = f"Node {node} is locked by work that has ended."
        yield Finding(Kind.NODE_LOCKED, str(node.uuid), problem, "Unlock it, and record the work as failed.")


def allocations(uuid: str | None = None) -> Iterator[Finding]:
    reserved = Node.objects.filter(uuid=OuterRef("node"), allocation_uuid=OuterRef("uuid"))
    for allocation in _active().filter(_named(uuid), ~Exists(reserved)):
        problem = f"Allocation {allocation} is active, and its node is not reserved for it."
        repair = "Reserve the node if nothing else has it; if not, put the allocation in error."
        yield Finding(Kind.ALLOCATION_UNBACKED, str(allocation.uuid), problem, repair)
    for model in (Allocation, Batch):
        # Work and its request begin and end together, and an allocation never waits a second time.
        waiting = model.objects.filter(_named(uuid), state=AllocationState.ALLOCATING)
        before = {str(each) for each in waiting.values_list("uuid", flat=True)}
        served = operations.unfinished(CONTROL, subject__in=before).values_list("subject", flat=True)
        for demand in waiting.filter(uuid__in=before - set(served)):
            problem = f"{model.__name__} {demand} is allocating, and no work is under way."
            yield Finding(Kind.ALLOCATION_STUCK, str(demand.uuid), problem, "Queue it again.")


def _active() -> QuerySet[Allocation]:
    return Allocation.objects.filter(state=AllocationState.ACTIVE)


def _named(uuid: str | None) -> Q:
    return Q(uuid=uuid) if uuid else Q()


def _recount(finding: Finding) -> bool:
    lock_providers([finding.subject])
    if finding not in usage(finding.subject):
        return False
    Inventory.objects.filter(provider__uuid=finding.subject).update(used=sum_of_shares())
    return True


def _free_node(finding: Finding) -> bool:
    node = Node.objects.select_for_update(no_key=True).filter(uuid=finding.subject).first()
    if node is None or finding not in nodes(finding.subject):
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
    if allocation is None or finding not in allocations(finding.subject):
        return False
    if node and node.instance_uuid in (None, allocation.uuid):
        reserve(node, allocation)
    else:
        records.write(
            allocation, state=AllocationState.ERROR.value, node=None, last_error="It lost its node."
        )
    return True


def _requeue(finding: Finding) -> bool:
    for model, kind in ((Allocation, ALLOCATE), (Batch, ALLOCATE_BATCH)):
        held = model.objects.select_for_update(no_key=True).filter(uuid=finding.subject)
        if held.first() and finding in allocations(finding.subject):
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
