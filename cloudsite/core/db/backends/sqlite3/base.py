"""SQLite, for the embedded cloud.

It has no server to stop, so an outage is staged by a file beside the database: `NAME.stopped` refuses
every call, and `NAME.frozen` holds each one until its deadline.
"""

import math
import os
import sqlite3
import time
from typing import Any

from django.db.backends.sqlite3 import base

from cloudsite.core.db import deadlines
from cloudsite.core.db.backends.guarded import Guarded
from cloudsite.core.db.errors import DISK_IS_FULL, DatabaseUnavailable

_UNREADABLE = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT}
_OUT_OF_TIME = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_INTERRUPT}
_STEPS_BETWEEN_LOOKS = 200_000


class DatabaseWrapper(Guarded, base.DatabaseWrapper):
    _ends_at = math.inf

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        connection: sqlite3.Connection = super().get_new_connection(conn_params)
        connection.set_progress_handler(lambda: time.monotonic() > self._ends_at, _STEPS_BETWEEN_LOOKS)
        return connection

    def create_cursor(self, name: Any = None) -> Any:
        path = self.settings_dict["FILE"]
        ends_at = deadlines.end_of_call(deadlines.CELL_TIMEOUT)
        while os.path.exists(f"{path}.frozen"):
            if time.monotonic() >= ends_at:
                raise TimeoutError(f"{path}.frozen exists")
            time.sleep(0.02)
        if os.path.exists(f"{path}.stopped") or not os.path.exists(path):
            raise ConnectionRefusedError(f"{path} is stopped or missing")
        # The longer limit in cells too, since a writer may first wait its turn.
        self._ends_at = deadlines.end_of_call(deadlines.CONTROL_TIMEOUT)
        return super().create_cursor(name)

    def outage_behind(self, error: BaseException) -> DatabaseUnavailable | None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if isinstance(error, TimeoutError) or code in _OUT_OF_TIME:
            return DatabaseUnavailable(self.alias, timed_out=True)
        if code == sqlite3.SQLITE_FULL:
            return DatabaseUnavailable(self.alias, reason=DISK_IS_FULL)
        if isinstance(error, ConnectionRefusedError) or code in _UNREADABLE:
            return DatabaseUnavailable(self.alias)
        return None
