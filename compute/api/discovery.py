"""Version documents, which clients read before they have a token."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response
from compute.api.service import ComputeView
from compute.versions import VERSIONS

_ROOTS = ("v2", "v2.1")


class Versions(ComputeView):
    """The major versions of the Compute API."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"versions": [_present(request, root) for root in _ROOTS]})


class OneVersion(ComputeView):
    """A major version, and its range of microversions."""

    public = True

    def get(self, request: ApiRequest, root: str) -> Response:
        kind = f"application/vnd.openstack.compute+json;version={root.removeprefix('v')}"
        media_types = [{"base": "application/json", "type": kind}]
        return Response({"version": _present(request, root) | {"media-types": media_types}})


def _present(request: ApiRequest, root: str) -> dict[str, Any]:
    is_current = root == _ROOTS[-1]
    return {
        "id": root if is_current else "v2.0",
        "status": "CURRENT" if is_current else "SUPPORTED",
        "version": str(VERSIONS.maximum) if is_current else "",
        "min_version": str(VERSIONS.minimum) if is_current else "",
        "updated": "2013-07-23T11:33:21Z" if is_current else "2011-01-21T11:33:21Z",
        "links": [{"rel": "self", "href": f"{request.base_url}/compute/{root}/"}],
    }
