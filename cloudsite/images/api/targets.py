"""Finds whose image a path names, for `@endpoint(target=...)`."""

from cloudsite.core.http import ApiRequest
from cloudsite.core.http.endpoints import PathParameters
from cloudsite.core.policy.checks import Target
from cloudsite.images import policies, queries


def image_owner(request: ApiRequest, path: PathParameters) -> Target:
    return policies.target(queries.get(request.caller, path["image_id"]))
