"""The Network API's dialect: Neutron's error body, page links and sorting."""

from typing import Any

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import CloudError
from cloudsite.core.http import ApiRequest, ApiView, Pager, Service, Sorting

_TYPES = {403: "PolicyNotAuthorized"}


def _error(error: CloudError, request: ApiRequest) -> dict[str, Any]:
    kind = error.code or _TYPES.get(error.status) or "HTTP" + error.title.replace(" ", "")
    return {"NeutronError": {"type": kind, "message": error.message, "detail": ""}}


def _page_links(request: ApiRequest, key: str, onward: object, back: object) -> dict[str, Any]:
    """With `page_reverse` the rows were read backwards, so that onward is the previous page."""
    following, previous = (back, onward) if request.flag("page_reverse") else (onward, back)
    links = [
        {"rel": rel, "href": request.next_page(marker, page_reverse=rel == "previous")}
        for rel, marker in (("next", following), ("previous", previous))
        if marker is not None
    ]
    return {f"{key}_links": links} if links else {}


NETWORK = Service("network", error_format=_error)
PAGER = Pager(_page_links)
SORTING = Sorting(
    SortKey("id"),
    pairs_up=lambda keys, directions: directions == keys,
    bad_direction="Give asc or desc for each sort_key.",
)


class NetworkView(ApiView):
    service = NETWORK
