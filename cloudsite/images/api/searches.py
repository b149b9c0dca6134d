"""The query string of an image list."""

from cloudsite.core.db.pages import Paging
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest
from cloudsite.images import filters
from cloudsite.images.api.service import PAGER, SORTING
from cloudsite.images.models import Visibility
from cloudsite.images.queries import Search

_SORTABLE = (
    *("id", "name", "status", "disk_format", "container_format", "created_at", "updated_at"),
    *("size", "virtual_size", "min_ram", "min_disk", "owner", "visibility"),
)
_COLUMNS = {name: name for name in _SORTABLE}
_NOT_PROPERTIES = {
    *filters.FILTERS,
    *("limit", "marker", "sort", "sort_key", "sort_dir"),
    *("tag", "visibility", "member_status", "os_hidden"),
}


def search(request: ApiRequest) -> Search:
    query = request.query
    columns = filters.matching(query.lists(), hidden=bool(request.flag("os_hidden")))
    # No image has members, so every status of membership selects the same images.
    request.choice("member_status", ["accepted", "pending", "rejected", "all"])
    return Search(
        columns,
        visibility=request.choice("visibility", [*Visibility.values, "all"]),
        tags=frozenset(query.getlist("tag")),
        properties={name: query.getlist(name)[-1] for name in query if name not in _NOT_PROPERTIES},
    )


def paging(request: ApiRequest) -> Paging:
    """`sort=name:asc,size` is another way to give keys and directions."""
    query = request.query
    if not (sort := query.get("sort")):
        return PAGER.read(request, SORTING.read(request, _COLUMNS))
    if "sort_key" in query or "sort_dir" in query:
        raise InvalidField("sort", "It cannot be combined with sort_key or sort_dir.")
    pairs = [part.strip().partition(":") for part in sort.split(",")]
    names, directions = [pair[0] for pair in pairs], [pair[2] or "desc" for pair in pairs]
    return PAGER.read(request, SORTING.parse(names, directions, _COLUMNS))
