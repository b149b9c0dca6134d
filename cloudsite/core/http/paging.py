"""The HTTP half of a list: `limit`, `marker`, `sort_key` and `sort_dir` in, links to other pages out.

OpenStack's services all do this a little differently, so each declares a `Pager` and a `Sorting`.
`cloudsite.core.db.pages` is the database half.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from operator import attrgetter
from typing import Any, TypeVar

from rest_framework.response import Response

from cloudsite.core import values
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Page, Paging
from cloudsite.core.errors import InvalidField
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.microversions import UNVERSIONED, Version

Row = TypeVar("Row")

_ID = attrgetter("id")

LinkStyle = Callable[[ApiRequest, str, object, object], Mapping[str, Any]]
"""What a body holds beside its list, given its key and the markers, if any, that lead onward and back."""


def next_link(name: str = "{key}_links") -> LinkStyle:
    """The style of Nova and Cinder: `"flavors_links": [{"rel": "next", "href": ...}]`."""

    def links(request: ApiRequest, key: str, onward: object, back: object) -> dict[str, Any]:
        if onward is None:
            return {}
        return {name.format(key=key): [{"rel": "next", "href": request.next_page(onward)}]}

    return links


@dataclass(frozen=True)
class Pager:
    links: LinkStyle
    least: int = 0
    """The smallest `limit`. Zero asks for the most."""
    capped: bool = True
    """Whether a page is cut at `max_page_size`. If not, a list is whole unless a limit is asked for."""

    def read(
        self, request: ApiRequest, keys: Sequence[SortKey] = (), *, since: Version = UNVERSIONED
    ) -> Paging:
        """Before the microversion `since`, the list is whole."""
        if request.microversion < since:
            return Paging(keys=keys)
        limit = (
            request.page_size(least=self.least)
            if self.capped
            else request.integer("limit", minimum=self.least)
        )
        return Paging(limit, request.query.get("marker"), keys)

    def reply(
        self,
        request: ApiRequest,
        key: str,
        shown: object,
        page: Page[Row],
        marker: Callable[[Row], object] = _ID,
    ) -> Response:
        """`shown` is the page's rows as the client sees them, and `marker` names one of those rows."""
        onward = marker(page.rows[-1]) if page.has_more else None
        back = marker(page.rows[0]) if page.rows and "marker" in request.query else None
        return Response({key: shown, **self.links(request, key, onward, back)})


@dataclass(frozen=True)
class Sorting:
    default: SortKey
    """Its direction is also that of any key that is given none."""
    pairs_up: Callable[[int, int], bool] | None = None
    """Whether so many keys may have so many directions. With none, only the last of each counts."""
    any_case: bool = False
    bad_direction: str = "It must be asc or desc."
    bad_count: str | None = None
    """Where it differs from `bad_direction`."""
    takes_sort: bool = False
    """Whether `sort=name:asc,size` is another way to give keys and directions."""

    def read(self, request: ApiRequest, columns: Mapping[str, str] | None = None) -> list[SortKey]:
        """`columns` has the column of each key that is allowed. Without it, check the keys yourself."""
        query = request.query
        if not (self.takes_sort and (sort := query.get("sort"))):
            return self.parse(query.getlist("sort_key"), query.getlist("sort_dir"), columns)
        if "sort_key" in query or "sort_dir" in query:
            raise InvalidField("sort", "It cannot be combined with sort_key or sort_dir.")
        pairs = [part.strip().partition(":") for part in sort.split(",")]
        default = "desc" if self.default.descending else "asc"
        return self.parse([pair[0] for pair in pairs], [pair[2] or default for pair in pairs], columns)

    def parse(
        self, names: list[str], directions: list[str], columns: Mapping[str, str] | None
    ) -> list[SortKey]:
        if self.pairs_up is None:
            names, directions = names[-1:], directions[-1:]
        descending = [self._is_descending(text) for text in directions] or [self.default.descending]
        if directions and self.pairs_up and not self.pairs_up(len(names), len(directions)):
            raise InvalidField("sort_dir", self.bad_count or self.bad_direction)
        if columns is not None:
            names = [columns[values.choice("sort_key", name, columns)] for name in names]
        pairs = zip_longest(names or [self.default.field], descending, fillvalue=descending[0])
        return [SortKey(str(name), bool(down)) for name, down in pairs]

    def _is_descending(self, text: str) -> bool:
        word = text.lower() if self.any_case else text
        return values.choice("sort_dir", word, ("asc", "desc"), self.bad_direction) == "desc"
