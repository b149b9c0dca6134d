"""Delete the tokens of consoles once they have expired."""

from cloudsite.core.db import CONTROL
from cloudsite.core.operations.purging import ChunkedPurge
from compute.store import console_tokens


class PurgeConsoleTokens(ChunkedPurge):
    kind = "compute.purge_console_tokens"

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database == CONTROL

    def purge(self, most: int) -> int:
        return console_tokens.purge(most)
