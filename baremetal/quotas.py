"""What a project may ask for. A request with no owner, which only operators make, counts against nobody."""

from django.db.models import Sum

from baremetal.models import Allocation, Batch
from baremetal.states import AllocationState
from cloudsite.core.errors import Forbidden
from cloudsite.core.options import Option
from cloudsite.core.quotas.engine import Quotas, Resource, rows_of

ALLOCATIONS = "baremetal_allocations"
BATCHES = "baremetal_batches"

DEFAULTS = {
    name: Option(f"quota_{name}", limit, f"A project's default limit on {what}. -1 is no limit.")
    for name, limit, what in (
        (ALLOCATIONS, 1000, "allocations, with those that its batches wait for"),
        (BATCHES, 20, "batches, in any state"),
    )
}


def _allocations(project_id: str) -> int:
    # Batches first: one that is served between the two reads is then counted twice, and never missed.
    waiting = Batch.objects.filter(owner=project_id, state=AllocationState.ALLOCATING.value)
    awaited: int = waiting.aggregate(nodes=Sum("count", default=0))["nodes"]
    return awaited + Allocation.objects.filter(owner=project_id).count()


def _refusal(resource: str, limit: int) -> Forbidden:
    return Forbidden(
        f"Quota exceeded for {resource}. The limit is {limit}. Delete some, such as those that failed, "
        "or ask for a higher one."
    )


QUOTAS = Quotas(
    "baremetal",
    {
        ALLOCATIONS: Resource(DEFAULTS[ALLOCATIONS], _allocations),
        BATCHES: Resource(DEFAULTS[BATCHES], rows_of(Batch.objects.all(), "owner")),
    },
    refusal=_refusal,
)


def make_room(demand: Allocation | Batch) -> None:
    """Call it in the transaction that saves the request."""
    if demand.owner is None:
        return
    if isinstance(demand, Batch):
        QUOTAS.make_room(demand.owner, BATCHES)
    QUOTAS.make_room(demand.owner, ALLOCATIONS, demand.count if isinstance(demand, Batch) else 1)
