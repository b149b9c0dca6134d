"""Identity's lists are sorted by name. As in Keystone, they are whole unless a limit is asked for."""

from dataclasses import dataclass
from typing import TypeVar

from django.db.models import Model, QuerySet, Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact

from cloudsite.core.db.ordering import Ordering, SortKey
from cloudsite.core.errors import InvalidField

Row = TypeVar("Row", bound=Model)


def called(name: str) -> Exact:  # type: ignore[type-arg]
    """Names are unique, and matched, whatever their case."""
    return Exact(Lower("name"), Lower(Value(name)))


@dataclass(frozen=True)
class Listing:
    name: str | None = None
    name_contains: str | None = None
    limit: int | None = None
    marker: str | None = None

    def of(self, rows: QuerySet[Row]) -> list[Row]:
        ordering = Ordering(rows.model, [SortKey("name")])
        after = None
        if self.marker is not None:
            after = rows.filter(pk=self.marker).values_list(*ordering.fields).first()
            if after is None:
                raise InvalidField("marker", "It is not the id of anything in this list.")
        if self.name is not None:
            rows = rows.filter(called(self.name))
        if self.name_contains:
            rows = rows.filter(name__icontains=self.name_contains)
        return list(ordering.apply(rows, after)[: self.limit])


EVERYTHING = Listing()
