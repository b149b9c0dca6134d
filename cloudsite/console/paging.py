"""Pages of a table. Their place is in the URL, so a link shows the same rows to someone else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet

from cloudsite.console.screens import Visit

ROWS = 50
T = TypeVar("T")


@dataclass(frozen=True)
class Slice(Generic[T]):
    rows: list[T]
    total: int
    number: int
    parameter: str
    size: int

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1


def numbered(
    visit: Visit, rows: Sequence[T] | QuerySet[Any, T], parameter: str = "page", size: int = ROWS
) -> Slice[T]:
    """A number past the end, as after a delete, gives the last page."""
    total = len(rows) if isinstance(rows, Sequence) else rows.count()
    asked = visit.get(parameter)
    number = int(asked) if asked.isascii() and asked.isdigit() else 1
    number = max(min(number, -(-total // size)), 1)
    return Slice(list(rows[(number - 1) * size : number * size]), total, number, parameter, size)
