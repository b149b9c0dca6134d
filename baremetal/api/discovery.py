"""The version documents, which need no token."""

from typing import Any

from baremetal import versions
from baremetal.api.service import BaremetalView, links, root
from baremetal.versions import VERSIONS
from cloudsite.core.http import ApiRequest, Response

_COLLECTIONS = {
    **dict.fromkeys(("chassis", "nodes", "ports", "drivers"), versions.BASE),
    "portgroups": versions.PORTGROUPS,
    "conductors": versions.CONDUCTORS,
    "allocations": versions.ALLOCATIONS,
}


class Root(BaremetalView):
    public = True

    def get(self, request: ApiRequest) -> Response:
        about = {"name": "OpenStack Ironic API", "description": "Cloudsite's Bare Metal API."}
        return Response({**about, "default_version": _v1(request), "versions": [_v1(request)]})


class V1(BaremetalView):
    public = True

    def get(self, request: ApiRequest) -> Response:
        version = _v1(request)
        present = (name for name, since in _COLLECTIONS.items() if request.microversion >= since)
        return Response(
            {
                "id": "v1",
                "version": version,
                "links": version["links"],
                "media_types": [
                    {"base": "application/json", "type": "application/vnd.openstack.ironic.v1+json"}
                ],
                **{name: links(root(request), f"{name}/") for name in present},
            }
        )


def _v1(request: ApiRequest) -> dict[str, Any]:
    return {
        "id": "v1",
        "status": "CURRENT",
        "min_version": str(VERSIONS.minimum),
        "version": str(VERSIONS.maximum),
        "links": [{"href": f"{root(request)}/v1/", "rel": "self"}],
    }
