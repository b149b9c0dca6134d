"""Parts of the advertised versions that Cloudsite lacks. Lists are empty, and the rest get a 400 by name."""

from typing import Any, NamedTuple, NoReturn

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
    def get(self, request: ApiRequest, feature: Feature, **path: str) -> NoReturn:
        _check(request, feature, path)
        raise BadRequest(f"Cloudsite does not support {feature.name}.")

    post = put = patch = delete = get


class AbsentList(Absent):
    @endpoint(policy=policies.NODE_LIST, deferred=True)
    def get(self, request: ApiRequest, feature: Feature, **path: str) -> Response:  # type: ignore[override]
        _check(request, feature, path)
        return Response(feature.empty)


def _check(request: ApiRequest, feature: Feature, path: dict[str, str]) -> None:
    if request.microversion < feature.since:
        raise NotFound(f"The resource could not be found at version {request.microversion}.")
    request.caller.require(policies.NODE_LIST)
    if "node" in path:
        nodes.find(request, path["node"])
