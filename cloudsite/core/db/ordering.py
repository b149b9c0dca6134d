"""One order for rows, in PostgreSQL, SQLite and Python, so that pages from several cells merge.

Text sorts by code point, NULL sorts before every value, and a unique last key breaks ties.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, TypeVar

from django.db import models
from django.db.models import F, Q, QuerySet, Value, lookups
from django.db.models.expressions import OrderBy

Row = TypeVar("Row")
Rows = TypeVar("Rows", bound=QuerySet[Any, Any])


@dataclass(frozen=True, slots=True)
class SortKey:
    field: str
    descending: bool = False


class _ByCodePoint(models.Func):
    template = "%(expressions)s"

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template='%(expressions)s COLLATE "C"', **extra)


class Ordering:
    def __init__(self, model: type[models.Model], keys: Sequence[SortKey], *, tie_break: str = "id") -> None:
        """The tie-break must be unique over all the rows merged. It follows the last key's direction."""
        unique: dict[str, SortKey] = {}
        for key in (*keys, SortKey(tie_break, bool(keys) and keys[-1].descending)):
            unique.setdefault(key.field, key)
        self.keys = list(unique.values())
        self.fields = list(unique)
        self._columns: dict[str, Any] = {name: model._meta.get_field(name) for name in unique}

    def apply(self, rows: Rows, after: Sequence[Any] | None = None) -> Rows:
        """Sort `rows`, and keep those past the marker, whose values for `self.fields` are `after`."""
        if after is not None:
            rows = rows.filter(self._past(after))
        return rows.order_by(*map(self._order_by, self.keys))

    def merge(self, pages: Iterable[Iterable[Row]], value: Callable[[Row, str], Any] = getattr) -> list[Row]:
        """Merge sorted pages. For rows that are dicts, pass `operator.getitem` as `value`."""
        rows = list(chain.from_iterable(pages))
        # One pass for each run of keys with the same direction: usually one in all, over sorted stretches.
        runs = [
            (descending, list(keys)) for descending, keys in groupby(self.keys, lambda key: key.descending)
        ]
        for descending, keys in reversed(runs):
            rows.sort(key=self._rank([key.field for key in keys], value), reverse=descending)
        return rows

    def _rank(self, fields: list[str], value: Callable[[Row, str], Any]) -> Callable[[Row], Any]:
        if value is getattr and not any(self._columns[name].null for name in fields):
            return attrgetter(*fields)
        return lambda row: [((found := value(row, name)) is not None, found) for name in fields]

    def _expression(self, key: SortKey) -> Any:
        is_text = isinstance(self._columns[key.field], (models.CharField, models.TextField))
        return _ByCodePoint(key.field) if is_text else F(key.field)

    def _order_by(self, key: SortKey) -> OrderBy:
        nulls: dict[str, Any] = {}
        if self._columns[key.field].null:  # Said only where needed, since it can rule out an index.
            nulls["nulls_last" if key.descending else "nulls_first"] = True
        return OrderBy(self._expression(key), descending=key.descending, **nulls)

    def _past(self, marker: Sequence[Any]) -> Q:
        """Nested as `a >= x AND (a > x OR ...)`, so that an index on the first key bounds the scan."""
        past = Q(pk__in=[])
        for key, value in reversed(list(zip(self.keys, marker, strict=True))):
            column = self._columns[key.field]
            is_null = Q((f"{key.field}__isnull", True))
            if value is None:
                past = is_null & past if key.descending else ~is_null | past
                continue
            bound = value if isinstance(value, models.Expression) else Value(value, output_field=column)
            sides = self._expression(key), bound
            if key.descending:
                past = Q(lookups.LessThanOrEqual(*sides)) & (Q(lookups.LessThan(*sides)) | past)
                past = past | is_null if column.null else past
            else:
                past = Q(lookups.GreaterThanOrEqual(*sides)) & (Q(lookups.GreaterThan(*sides)) | past)
        return past
