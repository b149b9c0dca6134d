"""The Compute API's dialect: Nova's error bodies, headers, links, paging and times."""

from urllib.parse import quote

from cloudsite.core import context
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, ApiView, Pager, Service, Version, owner_of, paging
from cloudsite.core.http.faults import named_fault
from cloudsite.core.http.project_urls import require_own_project
from compute.queries import servers
from compute.versions import STRICT_QUERIES, VERSIONS

COMPUTE = Service(
    "compute",
    VERSIONS,
    error_format=named_fault,
    own_headers=lambda: {"X-Compute-Request-Id": context.current().request_id},
)
PAGER = Pager(paging.next_link())

server_owner = owner_of(servers.visible, "server_id", lambda server: server.owner)


class ComputeView(ApiView):
    service = COMPUTE

    def check_request(self, request: ApiRequest) -> None:
        super().check_request(request)
        require_own_project(request)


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


def refuse_unknown_parameters(request: ApiRequest, *known: str, since: Version = STRICT_QUERIES) -> None:
    """Older versions promise to overlook a parameter that they do not know."""
    if request.microversion >= since and (unknown := sorted(request.query.keys() - known)):
        raise InvalidField(unknown[0][:64], "This route has no such query parameter.")
