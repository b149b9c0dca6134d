"""Quotas that OpenStack's APIs cannot set, in Cloudsite's own."""

from cloudsite.core import policies
from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, owner_in_path, route
from cloudsite.core.http.schemas import BOOLEAN, object_of
from cloudsite.core.quotas.engine import LARGEST_LIMIT, UNLIMITED, present_usage
from cloudsite.identity.actions import quotas as actions
from cloudsite.identity.queries import quotas

_LIMIT = {"type": "integer", "minimum": UNLIMITED, "maximum": LARGEST_LIMIT}
_LIMITS = {**object_of({}, others=_LIMIT), "maxProperties": 64}
UPDATE = Schema(object_of({"limits": _LIMITS, "force": BOOLEAN}, "limits"))


class ProjectQuotas(NativeView):
    """A project's limits and use in the service `image` or `baremetal`. -1 is no limit."""

    @endpoint(policy=policies.SHOW_QUOTAS, target=owner_in_path)
    def get(self, request: ApiRequest, service: str, project_id: str) -> Response:
        return Response(present_usage(quotas.standings(request.caller, service, project_id)))

    @endpoint(policy=policies.UPDATE_QUOTAS, target=owner_in_path, body=UPDATE)
    def put(self, request: ApiRequest, service: str, project_id: str) -> None:
        body = request.json(UPDATE)
        actions.update(request.caller, service, project_id, body["limits"], force=body.get("force", False))

    @endpoint(policy=policies.UPDATE_QUOTAS, target=owner_in_path)
    def delete(self, request: ApiRequest, service: str, project_id: str) -> None:
        actions.reset(request.caller, service, project_id)


urlpatterns = [route("quotas/{service}/{project_id}", ProjectQuotas)]
