"""Release 2's name for a sweeper with its dispatcher, kept for programs written then."""

from cloudsite.core.operations.dispatcher import LANE_WIDTH, THREADS, Dispatcher
from cloudsite.core.operations.execution import due
from cloudsite.core.operations.sweeper import Sweeper

__all__ = ["LANE_WIDTH", "THREADS", "Shift", "due"]


class Shift(Sweeper):
    def __init__(self, database: str, worker: str) -> None:
        super().__init__(Dispatcher(database, worker))
        self.worker = worker
