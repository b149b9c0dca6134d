"""The Compute API's dialect: Nova's error bodies, headers, links, paging and times."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

from cloudsite.core import context
from cloudsite.core.errors import BadRequest, CloudError, InvalidField
from cloudsite.core.http import ApiRequest, ApiView, Pager, Service, Version, owner_of, paging
from compute.queries import servers
from compute.versions import STRICT_QUERIES, VERSIONS

PROJECT_IN_URL = "compute.project_in_url"

_FAULT_NAMES = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    415: "badMediaType",
    429: "overLimit",
    501: "notImplemented",
    503: "serviceUnavailable",
}


def _error(error: CloudError, request: ApiRequest) -> dict[str, Any]:
    fault = {"code": error.status, "message": error.message}
    if error.status == 401:  # In OpenStack this one comes from Keystone's middleware.
        return {"error": {**fault, "title": error.title}}
    return {_FAULT_NAMES.get(error.status, "computeFault"): fault}


COMPUTE = Service(
    "compute",
    VERSIONS,
    error_format=_error,
    own_headers=lambda: {"X-Compute-Request-Id": context.current().request_id},
)
PAGER = Pager(paging.next_link())

server_owner = owner_of(servers.visible, "server_id", lambda server: server.owner)


class ComputeView(ApiView):
    service = COMPUTE

    def check_request(self, request: ApiRequest) -> None:
        super().check_request(request)
        if (named := request.META.get(PROJECT_IN_URL)) and named != request.caller.project_id:
            raise BadRequest(f"Malformed request URL: its project {named} is not the token's.")


def links(request: ApiRequest, collection: str, identifier: object) -> list[dict[str, str]]:
    path = f"{collection}/{quote(str(identifier))}"
    return [
        {"rel": "self", "href": f"{request.base_url}/compute/v2.1/{path}"},
        {"rel": "bookmark", "href": f"{request.base_url}/compute/{path}"},
    ]


def bookmark(request: ApiRequest, collection: str, identifier: object) -> list[dict[str, str]]:
    return links(request, collection, identifier)[1:]


def next_link(request: ApiRequest, marker: object) -> list[dict[str, str]]:
    """For views written against release 2. `PAGER` makes this link for the others."""
    return [{"rel": "next", "href": request.next_page(marker)}]


def precise_time(moment: datetime | None) -> str | None:
    """Nova's other time format, with microseconds and no zone. A plain datetime renders with `Z`."""
    return moment.isoformat("T", "microseconds").removesuffix("+00:00") if moment else None


def refuse_unknown_parameters(request: ApiRequest, *known: str, since: Version = STRICT_QUERIES) -> None:
    """Older versions promise to overlook a parameter that they do not know."""
    if request.microversion >= since and (unknown := sorted(request.query.keys() - known)):
        raise InvalidField(unknown[0][:64], "This route has no such query parameter.")
