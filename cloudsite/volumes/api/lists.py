"""Read a list's query string as Cinder does, and answer with a page."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import M
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Pager, Response, Sorting, Version
from cloudsite.core.microversions import UNVERSIONED
from cloudsite.volumes import versions
from cloudsite.volumes.models import Snapshot
from cloudsite.volumes.queries.lists import Listing, Search

_NOT_FILTERS = {"limit", "marker", "offset", "sort", "sort_key", "sort_dir", "all_tenants", "with_count"}


def _page_links(request: ApiRequest, key: str, onward: object, back: object) -> dict[str, Any]:
    """The marker has the offset in it already."""
    if onward is None:
        return {}
    changes = {"offset": 0} if "offset" in request.query else {}
    return {f"{key}_links": [{"rel": "next", "href": request.next_page(onward, **changes)}]}


PAGER = Pager(_page_links)
_SORTING = Sorting(SortKey("created_at", descending=True), any_case=True, takes_sort=True)


def reply(request: ApiRequest, listing: Listing[M], key: str, present: Callable[[M], object]) -> Response:
    wanted = read(request, filters_at(request.microversion, listing), listing.sortable)
    page = listing.search(request.caller, wanted)
    response = PAGER.reply(request, key, [present(each) for each in page.rows], page)
    if request.microversion >= versions.COUNTS and request.flag("with_count"):
        response.data["count"] = listing.count(request.caller, wanted)
    return response


def read(request: ApiRequest, filters: Collection[str], sortable: Mapping[str, str]) -> Search:
    """Older versions promise to overlook a filter that they do not have."""
    query = request.query
    unknown = sorted(query.keys() - _NOT_FILTERS - set(filters))
    if unknown and request.microversion >= versions.STRICT_FILTERS:
        raise InvalidField(unknown[0][:64], "This list has no such filter at this version.")
    paging = PAGER.read(request, _SORTING.read(request, sortable))
    return Search(
        {name: texts for name, texts in query.lists() if name in filters},
        all_projects=bool(request.flag("all_tenants")),
        paging=replace(paging, limit=0) if query.get("limit") == "0" else paging,
        offset=request.integer("offset") or 0,
    )


def filters_at(version: Version, listing: Listing[Any]) -> list[str]:
    return [name for name in listing.all_filters if version >= _since(name, listing)]


def _since(name: str, listing: Listing[Any]) -> Version:
    if name.endswith("~"):
        return versions.LIKE_FILTERS
    if name == "metadata" and listing.rows.model is Snapshot:
        return versions.SNAPSHOT_METADATA_FILTER
    return versions.IMAGE_METADATA_FILTER if name == "glance_metadata" else UNVERSIONED
