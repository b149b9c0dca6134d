"""Host aggregates."""

from typing import Any, NoReturn

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.parameters import NAME, TEXT, nullable
from cloudsite.core.http.schemas import ONE_KEY, object_of, wrapped
from cloudsite.core.values import precise_time
from compute import versions
from compute.actions import aggregates as actions
from compute.api.parameters import HOST_NAME, metadata_of
from compute.api.service import ComputeView
from compute.models import Aggregate
from compute.policies import aggregates as policies
from compute.queries import aggregates
from compute.store.aggregates import ZONE_KEY

_FIELDS = {"name": NAME, "availability_zone": nullable(NAME)}
_HOST = wrapped("host", HOST_NAME)
_METADATA = wrapped("metadata", metadata_of(nullable(TEXT)))

CREATE = Schema(wrapped("aggregate", object_of(_FIELDS, "name")))
UPDATE = Schema(wrapped("aggregate", object_of(_FIELDS) | {"minProperties": 1}))
ACTION = Schema(object_of({"add_host": _HOST, "remove_host": _HOST, "set_metadata": _METADATA}) | ONE_KEY)


class Aggregates(ComputeView):
    """Groups of hosts. One that names an availability zone puts its hosts in it."""

    @endpoint(policy=policies.LIST)
    def get(self, request: ApiRequest) -> Response:
        found = aggregates.every(request.caller)
        return Response({"aggregates": [_present(request, each) for each in found]})

    @endpoint(policy=policies.CREATE, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        fields = request.json(CREATE)["aggregate"]
        aggregate = actions.create(request.caller, fields["name"], fields.get("availability_zone"))
        return Response({"aggregate": _brief(request, aggregate)})


class OneAggregate(ComputeView):
    """One aggregate."""

    @endpoint(policy=policies.SHOW)
    def get(self, request: ApiRequest, aggregate_id: str) -> Response:
        return Response({"aggregate": _present(request, aggregates.find(request.caller, aggregate_id))})

    @endpoint(policy=policies.UPDATE, body=UPDATE)
    def put(self, request: ApiRequest, aggregate_id: str) -> Response:
        aggregate = actions.update(request.caller, aggregate_id, request.json(UPDATE)["aggregate"])
        return Response({"aggregate": _present(request, aggregate)})

    @endpoint(policy=policies.DELETE, status=200)
    def delete(self, request: ApiRequest, aggregate_id: str) -> None:
        actions.delete(request.caller, aggregate_id)


class AggregateActions(ComputeView):
    """Add a host, remove one, or change the metadata."""

    @endpoint(
        policy=(policies.ADD_HOST, policies.REMOVE_HOST, policies.SET_METADATA), deferred=True, body=ACTION
    )
    def post(self, request: ApiRequest, aggregate_id: str) -> Response:
        ((action, arguments),) = request.json(ACTION).items()
        if action == "set_metadata":
            aggregate = actions.set_metadata(request.caller, aggregate_id, arguments["metadata"])
        else:
            change = actions.add_host if action == "add_host" else actions.remove_host
            aggregate = change(request.caller, aggregate_id, arguments["host"])
        return Response({"aggregate": _present(request, aggregate)})


class ImageCache(ComputeView):
    """Refused: images are not cached ahead of need."""

    @endpoint(policy=policies.CACHE_IMAGES, since=versions.IMAGE_CACHING)
    def post(self, request: ApiRequest, aggregate_id: str) -> NoReturn:
        raise BadRequest("Cloudsite has no image pre-caching. A host gets an image when a server needs it.")


def _brief(request: ApiRequest, aggregate: Aggregate) -> dict[str, Any]:
    shown = {
        "id": aggregate.pk,
        "name": aggregate.name,
        "availability_zone": aggregate.availability_zone,
        "created_at": precise_time(aggregate.created_at),
        "updated_at": precise_time(aggregate.updated_at),
        "deleted": False,
        "deleted_at": None,
    }
    return shown | {"uuid": aggregate.uuid} if request.microversion >= versions.AGGREGATE_UUIDS else shown


def _present(request: ApiRequest, aggregate: Aggregate) -> dict[str, Any]:
    zone = {ZONE_KEY: aggregate.availability_zone} if aggregate.availability_zone else {}
    hosts = [mapping.name for mapping in aggregate.hosts.all()]
    return _brief(request, aggregate) | {"hosts": hosts, "metadata": aggregate.metadata | zone}


urlpatterns = [
    route("os-aggregates", Aggregates),
    route("os-aggregates/{aggregate_id}", OneAggregate),
    route("os-aggregates/{aggregate_id}/action", AggregateActions),
    route("os-aggregates/{aggregate_id}/images", ImageCache),
]
