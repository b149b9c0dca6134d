"""Lazy data migrations. One declaration drives conversion on access, Celery batches, the command and status.

An app declares its own in `data_migrations.py`. Another package names a subclass under the entry point
group `cloudsite.data_migrations`.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any, ClassVar

from django.db.models import QuerySet

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells

log = logging.getLogger(__name__)

ENTRY_POINT = "cloudsite.data_migrations"

_declared: dict[str, type["DataMigration"]] = {}


class DataMigration(ABC):
    name: ClassVar[str]
    key: ClassVar[str] = "pk"
    """The indexed field that identifies what is converted. Several pending rows may share a value."""
    in_cells: ClassVar[bool] = False
    """Whether its rows are in the cells. The cell is then selected for both methods."""

    def __init_subclass__(cls) -> None:
        _declared[cls.name] = cls

    @abstractmethod
    def pending(self) -> QuerySet[Any]:
        """The rows that are still in the old form."""

    @abstractmethod
    def convert(self, keys: Sequence[Any]) -> None:
        """Convert the rows with these keys: one on access, hundreds in a batch.

        Someone may have written them since they were found. Lock them and look again, or repeat the
        pending condition in the UPDATE, so that such a write is never overwritten.
        """

    def databases(self) -> list[str]:
        return cells.names() if self.in_cells else [CONTROL]

    @classmethod
    def on_access(cls, keys: Sequence[Any]) -> None:
        """For a model's accessor that has met old-shaped rows. A failure is left for the backfill to report,
        so the accessor must be able to answer from the old form."""
        try:
            cls().convert(keys)
        except DatabaseUnavailable:
            return
        except Exception:
            log.exception("%s could not convert %s", cls.name, keys[:5])


def declared() -> dict[str, DataMigration]:
    _load_other_packages()
    return {name: migration() for name, migration in sorted(_declared.items())}


@cache
def _load_other_packages() -> None:
    for entry in entry_points(group=ENTRY_POINT):
        entry.load()
