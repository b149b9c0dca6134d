"""The query string of a list: filters, tags, sorting and paging."""

from typing import Any

from cloudsite.core.db.filters import TAG_PARAMETERS, TagFilter, matching
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Paging
from cloudsite.core.http import ApiRequest
from cloudsite.network.api.kinds import Editable, Kind
from cloudsite.network.api.service import PAGER, SORTING
from cloudsite.network.queries import filters
from cloudsite.network.queries.resources import Search

_NOT_FILTERS = ("fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir", "verbose")


def search(request: ApiRequest, kind: Kind[Any]) -> Search:
    caller, query = request.caller, request.query
    others = _NOT_FILTERS + (TAG_PARAMETERS if isinstance(kind, Editable) else ())
    wanted = matching(
        filters.table(caller, kind.model, kind.columns_for(caller), kind.constants),
        (parameter for parameter in query.lists() if parameter[0] not in others),
        refusal=f"You cannot filter {kind.plural} by it.",
    )
    tags = (frozenset(",".join(query.getlist(name)).split(",")) - {""} for name in TAG_PARAMETERS)
    return Search(wanted, TagFilter(*tags))


def paging(request: ApiRequest, kind: Kind[Any]) -> Paging:
    keys = SORTING.read(request, kind.columns_for(request.caller))
    backwards = bool(request.flag("page_reverse"))
    return PAGER.read(request, [SortKey(key.field, key.descending != backwards) for key in keys])
