"""The Bare Metal API's dialect: Ironic's error body, version headers and documents, links and paging."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import orjson

from baremetal import versions
from baremetal.versions import VERSIONS
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import CloudError, InvalidField, MethodNotAllowed, NotAcceptable
from cloudsite.core.http import ApiRequest, ApiView, Pager, Response, Service, Sorting, Version, endpoint
from cloudsite.core.microversions import UNVERSIONED


def _error(error: CloudError, request: ApiRequest) -> dict[str, str]:
    blame = "Client" if error.status < 500 else "Server"
    fault = {"faultcode": blame, "faultstring": error.message, "debuginfo": None}
    return {"error_message": orjson.dumps(fault).decode()}


def _version_range() -> dict[str, str]:
    return {
        "X-OpenStack-Ironic-API-Minimum-Version": str(VERSIONS.minimum),
        "X-OpenStack-Ironic-API-Maximum-Version": str(VERSIONS.maximum),
    }


def _page_links(request: ApiRequest, key: str, onward: object, back: object) -> dict[str, str]:
    if onward is None:
        return {}
    return {"next": request.next_page(onward, limit=request.page_size())}


ONE_OF = "It must be one of {choices}; not {text!r:.80}."
BAREMETAL = Service("baremetal", VERSIONS, error_format=_error, own_headers=_version_range)
PAGER = Pager(_page_links, least=1)
SORTING = Sorting(SortKey("id"), bad_direction=ONE_OF)
later_write = partial(endpoint, deferred=True, otherwise=MethodNotAllowed)
"""`@endpoint`, for a write that came in a later version and that Ironic answers with 405 before that."""
_COLLECTIONS = {
    **dict.fromkeys(("chassis", "nodes", "ports", "drivers"), versions.BASE),
    "portgroups": versions.PORTGROUPS,
    "conductors": versions.CONDUCTORS,
    "allocations": versions.ALLOCATIONS,
}


class BaremetalView(ApiView):
    service = BAREMETAL


def root(request: ApiRequest) -> str:
    return f"{request.base_url}/baremetal"


def links(root: str, path: str) -> list[dict[str, str]]:
    return [{"href": f"{root}/v1/{path}", "rel": "self"}, {"href": f"{root}/{path}", "rel": "bookmark"}]


def version_of(request: ApiRequest) -> Version:
    """Cloudsite's own routes have no microversions, and get every feature."""
    return VERSIONS.newest if request.microversion == UNVERSIONED else request.microversion


def needs(request: ApiRequest, since: Version, what: str) -> None:
    if version_of(request) < since:
        raise NotAcceptable(
            f"{what} needs API version {since}, and this request is at {request.microversion}."
        )


def accept_parameters(request: ApiRequest, known: Mapping[str, Version]) -> None:
    """Refuse a query parameter that would be ignored."""
    for name in request.query:
        if name not in known:
            raise InvalidField(name[:64], f"There is no such parameter. There are: {', '.join(known)}.")
        needs(request, known[name], f"The parameter {name}")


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
        media_type = {"base": "application/json", "type": "application/vnd.openstack.ironic.v1+json"}
        about = {"id": "v1", "version": version, "links": version["links"], "media_types": [media_type]}
        return Response(about | {name: links(root(request), f"{name}/") for name in present})


def _v1(request: ApiRequest) -> dict[str, Any]:
    return {
        "id": "v1",
        "status": "CURRENT",
        "min_version": str(VERSIONS.minimum),
        "version": str(VERSIONS.maximum),
        "links": [{"href": f"{root(request)}/v1/", "rel": "self"}],
    }
