"""Identity's lists are sorted by name. As in Keystone, they are whole unless a limit is asked for."""

from dataclasses import dataclass

from django.db.models import QuerySet

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Marker, Paging, window
from cloudsite.core.errors import InvalidField
from cloudsite.identity.store.rows import Row, called

_MARKER = Marker(missing=lambda _: InvalidField("marker", "It is not the id of anything in this list."))


@dataclass(frozen=True)
class Listing:
    name: str | None = None
    name_contains: str | None = None
    limit: int | None = None
    marker: str | None = None

    def of(self, rows: QuerySet[Row]) -> list[Row]:
        found = rows
        if self.name is not None:
            found = found.filter(called(self.name))
        if self.name_contains:
            found = found.filter(name__icontains=self.name_contains)
        return list(
            window(found, Paging(self.limit, self.marker, [SortKey("name")]), markers=rows, marker=_MARKER)
        )


EVERYTHING = Listing()
