"""Numbered pages of a list that is merged from several databases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
DEEPEST = 10_000
"""Rows that can be paged through. A page costs as much as all of those before it."""


@dataclass(frozen=True)
class Merged(Generic[T]):
    """What `Paginator` needs of a list."""

    total: int
    read: Callable[[int, int], list[T]]
    """Takes the start and the stop of a slice."""

    def __len__(self) -> int:
        return min(self.total, DEEPEST)

    def __getitem__(self, part: slice) -> list[T]:
        return self.read(part.start, part.stop) if part.stop else []
