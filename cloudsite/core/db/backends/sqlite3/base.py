"""SQLite, for the embedded cloud.

It has no server to stop, so an outage is staged by a file beside the database: `NAME.stopped` refuses
every call, and `NAME.frozen` holds each one until its deadline.
"""

import os
import sqlite3
import time
from typing import Any

from django.db.backends.sqlite3 import base

from cloudsite.core.db import deadlines
from cloudsite.core.db.backends.guarded import Guarded
from cloudsite.core.db.errors import DatabaseUnavailable

_UNREADABLE = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT}


class DatabaseWrapper(Guarded, base.DatabaseWrapper):
    def create_cursor(self, name: Any = None) -> Any:
        path = self.settings_dict["FILE"]
        ends_at = deadlines.end_of_call(deadlines.CELL_TIMEOUT)
        while os.path.exists(f"{path}.frozen"):
            if time.monotonic() >= ends_at:
                raise TimeoutError(f"{path}.frozen exists")
            time.sleep(0.02)
        if os.path.exists(f"{path}.stopped") or not os.path.exists(path):
            raise ConnectionRefusedError(f"{path} is stopped or missing")
        return super().create_cursor(name)

    def outage_behind(self, error: BaseException) -> DatabaseUnavailable | None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if isinstance(error, TimeoutError) or code == sqlite3.SQLITE_BUSY:
            return DatabaseUnavailable(self.alias, timed_out=True)
        if isinstance(error, ConnectionRefusedError) or code in _UNREADABLE:
            return DatabaseUnavailable(self.alias)
        return None
