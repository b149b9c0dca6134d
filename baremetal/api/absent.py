"""Parts of the advertised versions that Cloudsite lacks. Lists are empty, and the rest get a 400 by name."""

from typing import Any, NamedTuple

from baremetal import policies
from baremetal.api import nodes
from baremetal.api.service import BaremetalView
from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.http import ApiRequest, Response, Version, endpoint


class Feature(NamedTuple):
    name: str
    since: Version
    empty: dict[str, Any] | None = None
    """What a GET answers, if it is a list."""


class Absent(BaremetalView):
    listed = False

    @endpoint(policy=policies.NODE_LIST, deferred=True)
    def get(self, request: ApiRequest, feature: Feature, **path: str) -> Response:
        if request.microversion < feature.since:
            raise NotFound(f"The resource could not be found at version {request.microversion}.")
        request.caller.require(policies.NODE_LIST)
        if "node" in path:
            nodes.find(request, path["node"])
        if feature.empty is None or request.method not in ("GET", "HEAD"):
            raise BadRequest(f"Cloudsite does not support {feature.name}.")
        return Response(feature.empty)

    post = put = patch = delete = get
