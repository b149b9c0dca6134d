"""Keyset paging: a page is the rows that sort after the last row of the page before, which is its marker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q, QuerySet

from cloudsite.core.db.ordering import Ordering, SortKey
from cloudsite.core.errors import CloudError, InvalidField

M = TypeVar("M", bound=models.Model)
Row = TypeVar("Row")

_SCAN = 500


@dataclass(frozen=True, slots=True)
class Paging:
    limit: int | None = None
    marker: str | None = None
    keys: Sequence[SortKey] = ()
    """The primary key breaks their ties."""


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    has_more: bool

    @classmethod
    def cut_at(cls, limit: int | None, rows: list[Row]) -> "Page[Row]":
        """Of rows read up to `limit`. Nova, Keystone and Ironic take a full page to have more after it."""
        return cls(rows, bool(rows) and len(rows) == limit)


@dataclass(frozen=True, slots=True)
class Marker:
    """How a list's marker names a row, and the error when it names none."""

    by: str | Callable[[str], Q] = "pk"
    missing: Callable[[str], CloudError] = lambda text: InvalidField(
        "marker", f"{text[:64]!r} could not be found."
    )

    def position(self, text: str | None, among: QuerySet[Any], ordering: Ordering) -> Sequence[Any] | None:
        """The sort values of the row that `text` names."""
        if text is None:
            return None
        try:
            named = among.filter(Q((self.by, text)) if isinstance(self.by, str) else self.by(text))
        except ValidationError:
            named = among.none()
        if (found := named.order_by("pk").values_list(*ordering.fields).first()) is None:
            raise self.missing(text)
        return list(found)


BY_PRIMARY_KEY = Marker()


def window(
    rows: QuerySet[M], paging: Paging, *, markers: QuerySet[Any], marker: Marker = BY_PRIMARY_KEY
) -> QuerySet[M]:
    """One page, not yet read. `markers` is the list before any filter, which a marker may have left since."""
    ordering = _ordering(rows, paging)
    return ordering.apply(rows, marker.position(paging.marker, markers, ordering))[: paging.limit]


def page(
    rows: QuerySet[M], paging: Paging, *, markers: QuerySet[M], keep: Callable[[M], bool] | None = None
) -> Page[M]:
    """One page, and whether rows follow it. `keep` is for a filter that not every database can express."""
    ordering, limit = _ordering(rows, paging), paging.limit
    after = BY_PRIMARY_KEY.position(paging.marker, markers, ordering)
    if limit is None:
        return Page(list(filter(keep, ordering.apply(rows, after))), False)
    size = max(limit + 1, _SCAN if keep else 0)
    kept: list[M] = []
    while True:
        batch = list(ordering.apply(rows, after)[:size])
        kept += filter(keep, batch)
        if len(kept) > limit or len(batch) < size:
            return Page(kept[:limit], len(kept) > limit)
        after = [getattr(batch[-1], name) for name in ordering.fields]


def _ordering(rows: QuerySet[Any], paging: Paging) -> Ordering:
    return Ordering(rows.model, paging.keys, tie_break=rows.model._meta.pk.name)
