"""The Bare Metal API's dialect: Ironic's error body, version headers, links, paging and sorting."""

from collections.abc import Mapping

import orjson

from baremetal.versions import VERSIONS
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import CloudError, InvalidField, NotAcceptable
from cloudsite.core.http import ApiRequest, ApiView, Pager, Service, Sorting, Version
from cloudsite.core.http.microversions import UNVERSIONED
from cloudsite.core.http.paging import Markers


def _error(error: CloudError, request: ApiRequest) -> dict[str, str]:
    blame = "Client" if error.status < 500 else "Server"
    fault = {"faultcode": blame, "faultstring": error.message, "debuginfo": None}
    return {"error_message": orjson.dumps(fault).decode()}


def _version_range() -> dict[str, str]:
    return {
        "X-OpenStack-Ironic-API-Minimum-Version": str(VERSIONS.minimum),
        "X-OpenStack-Ironic-API-Maximum-Version": str(VERSIONS.maximum),
    }


def _page_links(request: ApiRequest, key: str, markers: Markers) -> dict[str, str]:
    return (
        {}
        if markers.onward is None
        else {"next": request.next_page(markers.onward, limit=request.page_size())}
    )


ONE_OF = "It must be one of {choices}; not {text!r:.80}."
BAREMETAL = Service("baremetal", VERSIONS, error_format=_error, own_headers=_version_range)
PAGER = Pager(_page_links, least=1)
SORTING = Sorting(SortKey("id"), bad_direction=ONE_OF)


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
