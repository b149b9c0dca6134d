from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, owner_in_path
from cloudsite.core.http.schemas import BOOLEAN, object_of, wrapped
from cloudsite.core.quotas.engine import LARGEST_LIMIT, UNLIMITED
from cloudsite.network import policies
from cloudsite.network.actions import quotas as actions
from cloudsite.network.api.kinds import integer
from cloudsite.network.api.service import NetworkView
from cloudsite.network.queries import quotas
from cloudsite.network.store.quotas import DEFAULTS, NOT_OFFERED

_LIMITS = dict.fromkeys((*DEFAULTS, *NOT_OFFERED), integer(UNLIMITED, LARGEST_LIMIT))
_UPDATE = Schema(wrapped("quota", object_of({**_LIMITS, "force": BOOLEAN, "check_limit": BOOLEAN})))


class Quotas(NetworkView):
    @endpoint(policy=policies.GET_QUOTA, target=owner_in_path)
    def get(self, request: ApiRequest) -> Response:
        found = quotas.customised(request.caller).items()
        return Response(
            {"quotas": [{**limits, "project_id": owner, "tenant_id": owner} for owner, limits in found]}
        )


class Quota(NetworkView):
    @endpoint(policy=policies.GET_QUOTA, target=owner_in_path)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        return Response({"quota": quotas.limits(request.caller, project_id)})

    @endpoint(policy=policies.UPDATE_QUOTA, target=owner_in_path, body=_UPDATE)
    def put(self, request: ApiRequest, project_id: str) -> Response:
        limits = dict(request.json(_UPDATE)["quota"])
        force, check = limits.pop("force", False), limits.pop("check_limit", True)
        return Response(
            {"quota": actions.update(request.caller, project_id, limits, force=force or not check)}
        )

    @endpoint(policy=policies.DELETE_QUOTA, target=owner_in_path)
    def delete(self, request: ApiRequest, project_id: str) -> None:
        actions.reset(request.caller, project_id)


class DefaultQuota(NetworkView):
    @endpoint(policy=policies.GET_QUOTA, target=owner_in_path)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        return Response({"quota": quotas.limits(request.caller, project_id) | quotas.defaults()})


class QuotaDetails(NetworkView):
    @endpoint(policy=policies.GET_QUOTA, target=owner_in_path)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        details = {
            resource: {"limit": limit, "used": quotas.used(project_id, resource), "reserved": 0}
            for resource, limit in quotas.limits(request.caller, project_id).items()
        }
        return Response({"quota": details})
