"""One page of a list that lives in a single database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import QuerySet

from cloudsite.core.db.ordering import Ordering, SortKey
from cloudsite.core.errors import InvalidField

M = TypeVar("M", bound=models.Model)

_SCAN = 500


@dataclass(frozen=True, slots=True)
class Paging:
    limit: int
    marker: str | None = None
    """The primary key of the last row of the page before."""
    keys: Sequence[SortKey] = ()


@dataclass(frozen=True)
class Page(Generic[M]):
    rows: list[M]
    has_more: bool


def page(
    rows: QuerySet[M], paging: Paging, *, markers: QuerySet[M], keep: Callable[[M], bool] | None = None
) -> Page[M]:
    """The marker is looked up in `markers`. `keep` is for a filter that not every database can express."""
    ordering = Ordering(rows.model, paging.keys)
    after = None
    if paging.marker is not None:
        try:
            after = list(markers.values_list(*ordering.fields).get(pk=paging.marker))
        except (markers.model.DoesNotExist, ValidationError):  # type: ignore[attr-defined]
            raise InvalidField("marker", f"{paging.marker[:64]!r} could not be found.") from None
    size = max(paging.limit + 1, _SCAN if keep else 0)
    kept: list[M] = []
    while True:
        batch = list(ordering.apply(rows, after)[:size])
        kept += filter(keep, batch) if keep else batch
        if len(kept) > paging.limit or len(batch) < size:
            return Page(kept[: paging.limit], len(kept) > paging.limit)
        after = [getattr(batch[-1], name) for name in ordering.fields]
