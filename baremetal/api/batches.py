"""Batches: several nodes, all or none, which Ironic's API has no room for."""

from collections import defaultdict
from typing import Any

from baremetal import policies
from baremetal.actions import allocations as actions
from baremetal.api import bodies
from baremetal.api.allocations import DEMAND_FIELDS, filters
from baremetal.api.resources import Resource
from baremetal.models import Batch
from baremetal.queries import allocations
from baremetal.versions import BASE
from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint, owner_of, route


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
        for batch, uuid, node, name in allocations.in_batches(
            request.caller, [each["allocations"] for each in shown]
        ):
            granted[batch].append({"uuid": uuid, "node_uuid": node, "node_name": name})
        for each in shown:
            each["allocations"] = granted[each["allocations"]]


BATCH = BatchResource()


_owner = owner_of(allocations.find_batch, "batch", lambda found: {"project_id": found.owner})


class Batches(NativeView):
    @endpoint(policy=policies.ALLOCATION_LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        found = allocations.batches(request.caller, filters(request))
        return BATCH.page(request, found, filters=dict.fromkeys(("state", "resource_class", "owner"), BASE))

    @endpoint(
        policy=(policies.ALLOCATION_CREATE, policies.ALLOCATION_CREATE_OWN),
        deferred=True,
        body=bodies.described(actions.BATCH_FORM),
    )
    def post(self, request: ApiRequest) -> Response:
        asked = actions.BatchRequest(**actions.BATCH_FORM.clean(bodies.new(request, BATCH)))
        return BATCH.created(request, actions.allocate_batch(request.caller, asked))


class OneBatch(NativeView):
    @endpoint(policy=policies.ALLOCATION_GET, target=_owner)
    def get(self, request: ApiRequest, batch: str) -> Response:
        return BATCH.show(request, allocations.find_batch(request.caller, batch))

    @endpoint(policy=policies.ALLOCATION_DELETE, target=_owner)
    def delete(self, request: ApiRequest, batch: str) -> Response:
        actions.delete_batch(request.caller, allocations.find_batch(request.caller, batch))
        return Response(status=204)


urlpatterns = [
    route("baremetal/batches", Batches),
    route("baremetal/batches/{batch}", OneBatch),
]
