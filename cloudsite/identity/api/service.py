"""The Identity API's dialect: Keystone's error body, links and list parameters."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar

from cloudsite.core.db.pages import Page
from cloudsite.core.errors import CloudError, MethodNotAllowed
from cloudsite.core.http import ApiRequest, ApiView, Pager, Response, Service
from cloudsite.identity.models import DOMAIN_ID, DOMAIN_NAME
from cloudsite.identity.queries.paging import Listing

Json = dict[str, Any]

DOMAIN = {"id": DOMAIN_ID, "name": DOMAIN_NAME}


def _error(error: CloudError, request: ApiRequest) -> Json:
    return {"error": {"code": error.status, "title": error.title, "message": error.message}}


def _page_links(request: ApiRequest, key: str, onward: object, back: object) -> Json:
    following = None if onward is None else request.next_page(onward)
    return {
        "links": {"self": request.base_url + request.get_full_path(), "previous": None, "next": following}
    }


IDENTITY = Service(
    "identity", error_format=_error, own_headers=lambda: {"Vary": "X-Auth-Token", "Cache-Control": "no-store"}
)
PAGER = Pager(_page_links, least=1, capped=False)


class IdentityView(ApiView):
    service = IDENTITY


class FixedView(IdentityView):
    """Something that Keystone lets an admin change, and Cloudsite does not."""

    why_fixed: ClassVar[str]

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise MethodNotAllowed(self.why_fixed)


def url(request: ApiRequest, path: str) -> str:
    return f"{request.base_url}/identity/v3/{path}"


def links(request: ApiRequest, path: str) -> Json:
    return {"self": url(request, path)}


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def address(request: ApiRequest) -> str:
    return str(request.META.get("REMOTE_ADDR", ""))


def listing(request: ApiRequest) -> Listing:
    query, paging = request.query, PAGER.read(request)
    return Listing(query.get("name"), query.get("name__icontains"), paging.limit, paging.marker)


def collection(request: ApiRequest, key: str, rows: Sequence[Json]) -> Response:
    """A list that is never paged."""
    return PAGER.reply(request, key, rows, Page([], has_more=False))


def page(request: ApiRequest, key: str, found: list[Any], shown: Sequence[Json], *filters: str) -> Response:
    """For rows that were `found` with `listing`."""
    return PAGER.reply(
        request, key, matching(request, shown, *filters), Page.cut_at(listing(request).limit, found)
    )


def matching(request: ApiRequest, rows: Sequence[Json], *filters: str) -> list[Json]:
    """The rows whose fields have the values that the query string gives for any of `filters`."""
    asked = {name: request.query.get(name, "").lower() for name in filters if name in request.query}
    return [row for row in rows if all(str(row[name]).lower() == value for name, value in asked.items())]
