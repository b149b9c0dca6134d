"""Filters turn a list's query parameters into conditions. An app's queries declare a table of them by name.

FILTERS = {"name": filters.equal("name"), "min_size": filters.number("size__gte")}
rows.filter(filters.matching(FILTERS, request.query.lists()))

Of a repeated parameter the last counts, unless the filter says otherwise.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import BooleanField, F, Func, Q

from cloudsite.core import values
from cloudsite.core.errors import InvalidField

Filter = Callable[[str, Sequence[str]], Q]
"""Takes a parameter's name and its values. Raises `InvalidField` for a value that it cannot read."""
Parameters = Iterable[tuple[str, Sequence[str]]]

NOTHING = Q(pk__in=[])
TAG_PARAMETERS = ("tags", "tags-any", "not-tags", "not-tags-any")
"""In the order of `TagFilter`'s fields."""


def matching(table: Mapping[str, Filter], asked: Parameters, refusal: str | None = None) -> Q:
    """A parameter that the table lacks is passed over, unless there is a `refusal` for it."""
    conditions = Q()
    for name, texts in asked:
        if name in table:
            conditions &= table[name](name, texts)
        elif refusal:
            raise InvalidField(name[:64], refusal)
    return conditions


def equal(column: str) -> Filter:
    return lambda name, texts: Q((column, texts[-1]))


def number(lookup: str, maximum: int = values.INT32) -> Filter:
    return lambda name, texts: Q((lookup, values.integer(name, texts[-1], maximum=maximum)))


def flag(column: str) -> Filter:
    return lambda name, texts: Q((column, values.flag(name, texts[-1])))


def in_second(column: str, moment: datetime) -> Q:
    """Times are shown in whole seconds, and so they are compared."""
    return Q((f"{column}__range", (moment.replace(microsecond=0), moment.replace(microsecond=999_999))))


class HasEntry(Func):
    """A JSON column's object has this text under this key. Django's own lookups take digits for an index."""

    output_field = BooleanField()

    def __init__(self, column: str, key: str, value: str) -> None:
        super().__init__(F(column))
        self.entry = key, value

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, _ = compiler.compile(self.source_expressions[0])
        return f"({column} ->> %s::text) = %s", self.entry

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, _ = compiler.compile(self.source_expressions[0])
        return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE key = %s AND value = %s)", self.entry


@dataclass(frozen=True)
class TagFilter:
    """For rows that keep their `tags` in a JSON list, which not every database can search."""

    all_of: frozenset[str] = frozenset()
    any_of: frozenset[str] = frozenset()
    not_all_of: frozenset[str] = frozenset()
    none_of: frozenset[str] = frozenset()

    def keeps(self, row: Any) -> bool:
        tags: Collection[str] = getattr(row, "tags", ())
        return (
            self.all_of.issubset(tags)
            and (not self.any_of or not self.any_of.isdisjoint(tags))
            and not (self.not_all_of and self.not_all_of.issubset(tags))
            and self.none_of.isdisjoint(tags)
        )
