"""Allocations and batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from baremetal import fields, policies
from baremetal.models import Allocation, Batch, Demand, Node
from baremetal.queries import nodes, scope
from baremetal.states import AllocationState
from baremetal.store import allocations, matching, records
from cloudsite.core.db import CONTROL
from cloudsite.core.errors import BadRequest, InvalidField, NotFound
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller

D = TypeVar("D", bound=Demand)

_STATE = fields.Field("string", fields.one_of(*AllocationState))


@dataclass(frozen=True, slots=True)
class Filters:
    state: str | None = None
    resource_class: str | None = None
    owner: str | None = None


def search(caller: Caller, filters: Filters | None = None, node: str | None = None) -> QuerySet[Allocation]:
    found = _search(Allocation.objects.all(), caller, filters or Filters())
    if node is None:
        return found
    try:
        return found.filter(node=nodes.find(caller, node))
    except NotFound as error:
        raise InvalidField("node", error.message) from None


def find(caller: Caller, ident: str | UUID) -> Allocation:
    """By UUID or name."""
    uuid = fields.as_uuid(ident)
    found = (
        allocations.BY_UUID.first(uuid=uuid) if uuid else Allocation.objects.filter(name=str(ident)).first()
    )
    return _shown(caller, Allocation, found, ident)


def of_node(caller: Caller, node: Node) -> Allocation:
    if node.allocation_uuid:
        return find(caller, node.allocation_uuid)
    if node.instance_uuid:
        raise BadRequest(f"Node {node} has the instance_uuid {node.instance_uuid}, which is no allocation's.")
    raise NotFound(f"Node {node} has no allocation.")


def batches(caller: Caller, filters: Filters | None = None) -> QuerySet[Batch]:
    return _search(Batch.objects.all(), caller, filters or Filters())


def find_batch(caller: Caller, ident: str | UUID) -> Batch:
    return _shown(caller, Batch, Batch.objects.filter(**scope.named(ident)).first(), ident)


def in_batches(caller: Caller, batches: Sequence[UUID]) -> list[tuple[Any, ...]]:
    """Each of their allocations, oldest first: its batch, its UUID, and its node's UUID and name."""
    rows = search(caller).filter(batch__in=batches).order_by("pk")
    return list(rows.values_list("batch", "uuid", "node", "node__name"))


def _search(rows: QuerySet[D], caller: Caller, filters: Filters) -> QuerySet[D]:
    caller.require(policies.ALLOCATION_LIST)
    if filters.owner not in (None, caller.project_id):
        caller.require(policies.ALLOCATION_LIST_ALL)
    asked = {
        "state": _STATE.clean("state", filters.state),
        "resource_class": fields.RESOURCE_CLASS.clean("resource_class", filters.resource_class),
        "owner": fields.LABEL.clean("owner", filters.owner),
    }
    rows = scope.narrowed(rows, caller, policies.ALLOCATION_LIST_ALL)
    return rows.filter(**{name: value for name, value in asked.items() if value})


def _shown(caller: Caller, model: type[D], found: D | None, ident: object) -> D:
    if found is None or not scope.sees(caller, policies.ALLOCATION_LIST_ALL, found.owner):
        raise records.missing(model, ident)
    caller.require(policies.ALLOCATION_GET, project_id=found.owner)
    return found


def conductors_of(demands: Sequence[Demand]) -> dict[str, str | None]:
    """The conductor that holds each allocation or batch, by UUID. Only what is being allocated has one."""
    subjects = [str(demand.uuid) for demand in demands]
    return dict(operations.unfinished(CONTROL, subject__in=subjects).values_list("subject", "owner"))


def awaited(batch: Batch) -> str:
    """What a batch that the caller has been shown is waiting for. Empty once its wait has ended."""
    if batch.state != AllocationState.ALLOCATING:
        return ""
    kept = matching.set_aside(matching.batches_ahead_of(batch))
    spread = f", with at most {batch.max_per_group} to a {batch.spread_by}" if batch.max_per_group else ""
    return f"It needs {batch.count}{spread}. {matching.explain(batch, kept)}"
