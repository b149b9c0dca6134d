"""Parts of the advertised versions that Cloudsite lacks. Lists are empty, and the rest get a 400 by name."""

from dataclasses import dataclass
from typing import Any

from baremetal import policies
from baremetal.api import nodes
from baremetal.api.service import BaremetalView
from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.http import ApiRequest, Response, Version, endpoint


@dataclass(frozen=True)
class Feature:
    name: str
    since: Version
    empty: dict[str, Any] | None = None
    """What a GET answers, if it is a list."""


class Absent(BaremetalView):
    listed = False

    @endpoint(policy=policies.NODE_LIST, deferred=True)
    def get(self, request: ApiRequest, feature: Feature, **path: str) -> Response:
        _locate(request, feature, path.get("node"))
        if feature.empty is None:
            raise _refusal(feature)
        return Response(feature.empty)

    @endpoint(policy=policies.NODE_LIST, deferred=True)
    def post(self, request: ApiRequest, feature: Feature, **path: str) -> Response:
        _locate(request, feature, path.get("node"))
        raise _refusal(feature)

    put = patch = delete = post


def _locate(request: ApiRequest, feature: Feature, node: str | None) -> None:
    if request.microversion < feature.since:
        raise NotFound(f"The resource could not be found at version {request.microversion}.")
    request.caller.require(policies.NODE_LIST)
    if node is not None:
        nodes.find(request, node)


def _refusal(feature: Feature) -> BadRequest:
    return BadRequest(f"Cloudsite does not support {feature.name}.")
