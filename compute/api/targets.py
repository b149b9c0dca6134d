"""Finds whose server a path names, for `@endpoint(target=...)`."""

from cloudsite.core.http import ApiRequest
from cloudsite.core.http.endpoints import PathParameters
from cloudsite.core.policy.checks import Target
from compute.queries import servers


def server_owner(request: ApiRequest, path: PathParameters) -> Target:
    return servers.visible(request.caller, path["server_id"]).owner
