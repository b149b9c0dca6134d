"""The base of the reconcilers that delete old rows."""

from abc import ABC, abstractmethod

from cloudsite.core.db.deadlines import patience
from cloudsite.core.operations.workflow import Reconciler, WorkClass

DAY = 24 * 3600
CHUNK = 500
SEARCH_SECONDS = 30


class ChunkedPurge(Reconciler, ABC):
    """Runs hourly in every database, and goes through a backlog a chunk at a time to hold few locks."""

    work_class = WorkClass.BULK
    _behind = False

    @abstractmethod
    def purge(self, most: int) -> int:
        """Delete at `most` that many, and say how many there were."""

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return True

    def interval(self) -> float:
        return 0.5 if self._behind else 3600

    def reconcile(self) -> None:
        with patience(SEARCH_SECONDS):
            self._behind = self.purge(CHUNK) >= CHUNK
