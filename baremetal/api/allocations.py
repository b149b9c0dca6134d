"""Allocations, and batches: several nodes, all or none, which Ironic's API has no room for."""

from collections import defaultdict
from typing import Any

from baremetal import policies, versions
from baremetal.actions import allocations as actions
from baremetal.api import nodes
from baremetal.api.resources import PATCH, RECORD_FIELDS, Resource, described
from baremetal.api.service import BaremetalView, later_write
from baremetal.models import Allocation, Batch
from baremetal.queries import allocations
from baremetal.versions import ALLOCATIONS, BASE
from cloudsite.core.errors import InvalidField, MethodNotAllowed
from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint, owner_of, route
from cloudsite.core.http.endpoints import PathParameters
from cloudsite.core.policy.checks import Target

DEMAND_FIELDS = RECORD_FIELDS | dict.fromkeys(
    ("name", "state", "resource_class", "traits", "candidate_nodes", "last_error"), BASE
)
_CREATE = (policies.ALLOCATION_CREATE, policies.ALLOCATION_CREATE_OWN)
_FILTERS = dict.fromkeys(("state", "resource_class", "node"), BASE) | {"owner": versions.ALLOCATION_OWNER}


class AllocationResource(Resource):
    collection = "allocations"
    model = Allocation
    fields = {**DEMAND_FIELDS, "node_uuid": BASE, "owner": versions.ALLOCATION_OWNER}
    columns = {"node_uuid": "node_id"}
    visible = allocations.search


ALLOCATION = AllocationResource()


def filters(request: ApiRequest) -> allocations.Filters:
    return allocations.Filters(*map(request.query.get, ("state", "resource_class", "owner")))


def _find(request: ApiRequest, path: PathParameters) -> Allocation:
    """The one that the path names, by itself or by its node."""
    if "node" in path:
        return allocations.of_node(request.caller, nodes.find(request, path["node"]))
    return allocations.find(request.caller, path["allocation"])


def _owner(request: ApiRequest, path: PathParameters) -> Target:
    return {"project_id": _find(request, path).owner}


class Allocations(BaremetalView):
    @endpoint(policy=policies.ALLOCATION_LIST, deferred=True, since=ALLOCATIONS)
    def get(self, request: ApiRequest) -> Response:
        found = allocations.search(request.caller, filters(request), request.query.get("node"))
        return ALLOCATION.page(request, found, filters=_FILTERS)

    @later_write(policy=_CREATE, since=ALLOCATIONS, body=described(actions.FORM))
    def post(self, request: ApiRequest) -> Response:
        values = actions.FORM.clean(ALLOCATION.given(request))
        node = values.pop("node")
        if node is None:
            return ALLOCATION.created(request, actions.allocate(request.caller, actions.Request(**values)))
        if request.microversion < versions.BACKFILL:
            raise InvalidField("node", f"It needs API version {versions.BACKFILL}.")
        return ALLOCATION.created(request, actions.backfill(request.caller, actions.Request(**values), node))


class NodeAllocation(BaremetalView):
    @endpoint(policy=policies.ALLOCATION_GET, target=_owner, since=ALLOCATIONS)
    def get(self, request: ApiRequest, **path: str) -> Response:
        return ALLOCATION.show(request, _find(request, path))

    @endpoint(policy=policies.ALLOCATION_DELETE, target=_owner, since=ALLOCATIONS)
    def delete(self, request: ApiRequest, **path: str) -> None:
        actions.delete(request.caller, _find(request, path))


class OneAllocation(NodeAllocation):
    endpoints = {
        "delete": endpoint(
            policy=policies.ALLOCATION_DELETE, target=_owner, since=ALLOCATIONS, otherwise=MethodNotAllowed
        )
    }

    @later_write(policy=policies.ALLOCATION_UPDATE, since=versions.ALLOCATION_UPDATE, body=PATCH)
    def patch(self, request: ApiRequest, allocation: str) -> Response:
        found = allocations.find(request.caller, allocation)
        updated = actions.update(request.caller, found, ALLOCATION.changes(request))
        return Response(ALLOCATION.one(request, updated))


class BatchResource(Resource):
    collection = "batches"
    model = Batch
    fields = DEMAND_FIELDS | dict.fromkeys(
        ("owner", "count", "spread_by", "max_per_group", "wait_until", "allocations"), BASE
    )
    columns = {"allocations": "uuid"}
    visible = allocations.batches

    def links_of(self, root: str, uuid: str) -> list[dict[str, str]]:
        cloud = root.removesuffix("/baremetal")
        return [{"href": f"{cloud}/cloudsite/v1/baremetal/batches/{uuid}", "rel": "self"}]

    def complete(self, request: ApiRequest, shown: list[dict[str, Any]]) -> None:
        if "allocations" not in shown[0]:
            return
        granted = defaultdict(list)
        batches = [each["allocations"] for each in shown]
        for batch, uuid, node, name in allocations.in_batches(request.caller, batches):
            granted[batch].append({"uuid": uuid, "node_uuid": node, "node_name": name})
        for each in shown:
            each["allocations"] = granted[each["allocations"]]


BATCH = BatchResource()
_batch_owner = owner_of(allocations.find_batch, "batch", lambda found: {"project_id": found.owner})


class Batches(NativeView):
    @endpoint(policy=policies.ALLOCATION_LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        found = allocations.batches(request.caller, filters(request))
        return BATCH.page(request, found, filters=dict.fromkeys(("state", "resource_class", "owner"), BASE))

    @endpoint(policy=_CREATE, deferred=True, body=described(actions.BATCH_FORM))
    def post(self, request: ApiRequest) -> Response:
        asked = actions.BatchRequest(**actions.BATCH_FORM.clean(BATCH.given(request)))
        return BATCH.created(request, actions.allocate_batch(request.caller, asked))


class OneBatch(NativeView):
    @endpoint(policy=policies.ALLOCATION_GET, target=_batch_owner)
    def get(self, request: ApiRequest, batch: str) -> Response:
        return BATCH.show(request, allocations.find_batch(request.caller, batch))

    @endpoint(policy=policies.ALLOCATION_DELETE, target=_batch_owner)
    def delete(self, request: ApiRequest, batch: str) -> None:
        actions.delete_batch(request.caller, allocations.find_batch(request.caller, batch))


# Under /cloudsite/v1/. The routes of Ironic's API are in `urls`.
urlpatterns = [route("baremetal/batches", Batches), route("baremetal/batches/{batch}", OneBatch)]
