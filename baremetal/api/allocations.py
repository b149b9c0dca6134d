"""Allocations."""

from baremetal import policies, versions
from baremetal.actions import allocations as actions
from baremetal.api import bodies, nodes
from baremetal.api.resources import RECORD_FIELDS, Resource
from baremetal.api.service import BaremetalView
from baremetal.models import Allocation
from baremetal.queries import allocations
from baremetal.versions import ALLOCATIONS, BASE
from cloudsite.core.errors import InvalidField, MethodNotAllowed
from cloudsite.core.http import ApiRequest, Response, endpoint, owner_of
from cloudsite.core.http.endpoints import PathParameters
from cloudsite.core.policy.checks import Target

DEMAND_FIELDS = RECORD_FIELDS | dict.fromkeys(
    ("name", "state", "resource_class", "traits", "candidate_nodes", "last_error"), BASE
)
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


_owner = owner_of(allocations.find, "allocation", lambda found: {"project_id": found.owner})


def _owner_by_node(request: ApiRequest, path: PathParameters) -> Target:
    return {"project_id": allocations.of_node(request.caller, nodes.find(request, path["node"])).owner}


class Allocations(BaremetalView):
    @endpoint(policy=policies.ALLOCATION_LIST, deferred=True, since=ALLOCATIONS)
    def get(self, request: ApiRequest) -> Response:
        found = allocations.search(request.caller, filters(request), request.query.get("node"))
        return ALLOCATION.page(request, found, filters=_FILTERS)

    @endpoint(
        policy=(policies.ALLOCATION_CREATE, policies.ALLOCATION_CREATE_OWN),
        deferred=True,
        since=ALLOCATIONS,
        otherwise=MethodNotAllowed,
        body=bodies.described(actions.FORM),
    )
    def post(self, request: ApiRequest) -> Response:
        values = actions.FORM.clean(bodies.new(request, ALLOCATION))
        node = values.pop("node")
        if node is None:
            return ALLOCATION.created(request, actions.allocate(request.caller, actions.Request(**values)))
        if request.microversion < versions.BACKFILL:
            raise InvalidField("node", f"It needs API version {versions.BACKFILL}.")
        return ALLOCATION.created(request, actions.backfill(request.caller, actions.Request(**values), node))


class OneAllocation(BaremetalView):
    @endpoint(policy=policies.ALLOCATION_GET, target=_owner, since=ALLOCATIONS)
    def get(self, request: ApiRequest, allocation: str) -> Response:
        return ALLOCATION.show(request, allocations.find(request.caller, allocation))

    @endpoint(
        policy=policies.ALLOCATION_UPDATE,
        deferred=True,
        since=versions.ALLOCATION_UPDATE,
        otherwise=MethodNotAllowed,
        body=bodies.PATCH,
    )
    def patch(self, request: ApiRequest, allocation: str) -> Response:
        found = allocations.find(request.caller, allocation)
        updated = actions.update(request.caller, found, bodies.patch(request, ALLOCATION))
        return Response(ALLOCATION.one(request, updated))

    @endpoint(policy=policies.ALLOCATION_DELETE, target=_owner, since=ALLOCATIONS)
    def delete(self, request: ApiRequest, allocation: str) -> Response:
        actions.delete(request.caller, allocations.find(request.caller, allocation))
        return Response(status=204)


class NodeAllocation(BaremetalView):
    @endpoint(policy=policies.ALLOCATION_GET, target=_owner_by_node, since=ALLOCATIONS)
    def get(self, request: ApiRequest, node: str) -> Response:
        return ALLOCATION.show(request, allocations.of_node(request.caller, nodes.find(request, node)))

    @endpoint(policy=policies.ALLOCATION_DELETE, target=_owner_by_node, since=ALLOCATIONS)
    def delete(self, request: ApiRequest, node: str) -> Response:
        actions.delete(request.caller, allocations.of_node(request.caller, nodes.find(request, node)))
        return Response(status=204)
