"""Version documents. Clients read these before they have a token."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response
from compute.api.service import ComputeView
from compute.versions import VERSIONS

_MEDIA_TYPE = {"base": "application/json", "type": "application/vnd.openstack.compute+json;version=2.1"}


class Versions(ComputeView):
    """The major versions of the Compute API."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"versions": [_present(request)]})


class CurrentVersion(ComputeView):
    """The range of microversions that this cloud serves."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"version": {**_present(request), "media-types": [_MEDIA_TYPE]}})


def _present(request: ApiRequest) -> dict[str, Any]:
    return {
        "id": "v2.1",
        "status": "CURRENT",
        "version": str(VERSIONS.maximum),
        "min_version": str(VERSIONS.minimum),
        "updated": "2013-07-23T11:33:21Z",
        "links": [{"rel": "self", "href": f"{request.base_url}/compute/v2.1/"}],
    }
