"""The state of a cloud, its processes and its databases during an upgrade."""

from dataclasses import dataclass, field

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet.release import RELEASE

Remaining = dict[str, dict[str, int | None]]
"""Rows to convert, by data migration and database. None is unknown."""


@dataclass(frozen=True)
class UpgradeProgress:
    """The newest release for which the cloud has taken each step."""

    expanded: int
    finalized: int
    converted: int


@dataclass(frozen=True)
class LiveProcess:
    name: str
    role: str
    release: int


@dataclass(frozen=True)
class Database:
    name: str
    """As operators know it: "control", or a cell's name."""
    schema: int
    missing_migrations: list[str] = field(default_factory=list)
    trouble: str | None = None
    """Why it does not answer."""

    @property
    def alias(self) -> str:
        return CONTROL if self.name == "control" else self.name

    @property
    def expanded(self) -> bool:
        return self.schema >= RELEASE and not self.missing_migrations


def total(counts: dict[str, int | None]) -> int | None:
    """Of one data migration's remaining rows. None if any database's count is unknown."""
    return None if None in counts.values() else sum(filter(None, counts.values()))
