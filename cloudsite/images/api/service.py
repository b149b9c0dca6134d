"""The Image API's dialect: Glance's error body, page links and sorting."""

from typing import Any

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import CloudError
from cloudsite.core.http import ApiRequest, ApiView, Pager, Service, Sorting, owner_of
from cloudsite.images import policies, queries


def _error(error: CloudError, request: ApiRequest) -> dict[str, str]:
    return {"message": error.message, "code": f"{error.status} {error.title}", "title": error.title}


def _page_links(request: ApiRequest, key: str, onward: object, back: object) -> dict[str, Any]:
    query = request.query.copy()
    query.pop("marker", None)
    links = {"first": f"/v2/{key}?{query.urlencode()}".removesuffix("?"), "schema": f"/v2/schemas/{key}"}
    if onward is not None:
        query["marker"] = str(onward)
        links["next"] = f"/v2/{key}?{query.urlencode()}"
    return links


IMAGE = Service("image", error_format=_error)
PAGER = Pager(_page_links)
SORTING = Sorting(
    SortKey("created_at", descending=True),
    pairs_up=lambda keys, directions: directions in (1, keys),
    bad_direction="Give asc or desc, once or for each sort key.",
    takes_sort=True,
)

image_owner = owner_of(queries.get, "image_id", policies.target)


class ImageView(ApiView):
    service = IMAGE
