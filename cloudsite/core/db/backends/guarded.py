"""What both backends add to Django's: the transaction guard, the breaker, and one error for an outage."""

import logging
import time
from types import TracebackType
from typing import TYPE_CHECKING, Any

from django.db import connections
from django.db.utils import DatabaseErrorWrapper
from django.utils.functional import cached_property

from cloudsite.core.db import breaker
from cloudsite.core.db.errors import DatabaseUnavailable
from cloudsite.core.db.router import CONTROL
from cloudsite.core.db.transactions import check_stays_in

if TYPE_CHECKING:
    from django.db.backends.base.base import BaseDatabaseWrapper as _Wrapper
else:
    _Wrapper = object

log = logging.getLogger(__name__)

REPEAT_AFTER = 60.0
"""Seconds before the same cause is logged again for a database."""
_logged: dict[str, tuple[str, float]] = {}


class Guarded(_Wrapper):
    def outage_behind(self, error: BaseException) -> DatabaseUnavailable | None:
        """The outage that a driver's error stands for; None if only the statement failed."""
        return None

    def has_gone_stale(self) -> bool:
        """Whether the open, idle connection is known to be dead. Must not wait."""
        return False

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Outages(self)

    def close_if_health_check_failed(self) -> None:
        """Django calls this before each statement and each transaction."""
        if self.in_atomic_block or (self.connection is not None and not self.autocommit):
            return
        if self.alias != CONTROL:
            breaker.check(self.alias)
        current = connections.settings.get(self.alias, self.settings_dict)
        if current is not self.settings_dict:  # The alias was given a new URL.
            self.close()
            self.settings_dict = current
        elif self.connection is not None and self.has_gone_stale():
            self.close()

    def connect(self) -> None:
        # The breaker may refuse between connecting and turning autocommit on. Kept, that connection would
        # put every later write in a transaction that nobody commits.
        try:
            super().connect()
        except BaseException:
            self.close()
            raise

    def cursor(self) -> Any:
        check_stays_in(self.alias)
        return super().cursor()

    def get_autocommit(self) -> bool:
        # `atomic` asks this first, and Django would connect before the breaker had its say.
        if self.connection is None:
            self.close_if_health_check_failed()
        return super().get_autocommit()

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        # After a failed commit Django would reconnect just to do this, and wait a second deadline.
        if self.connection is not None or not autocommit:
            super().set_autocommit(autocommit, *args, **kwargs)


class _Outages(DatabaseErrorWrapper):
    wrapper: Guarded

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None or isinstance(error, DatabaseUnavailable):
            return
        outage = self.wrapper.outage_behind(error)
        if outage is None:
            super().__exit__(kind, error, trace)
            return
        self.wrapper.close()
        _log_cause(outage, error)
        if outage.alias != CONTROL:
            breaker.suspect(outage.alias)
        raise outage from error


def _log_cause(outage: DatabaseUnavailable, error: BaseException) -> None:
    """Users are told only the reason. The driver's words, which never hold a password, are for operators."""
    cause, now = " ".join(str(error).split()), time.monotonic()
    last_cause, logged_at = _logged.get(outage.alias, ("", 0.0))
    if cause != last_cause or now > logged_at + REPEAT_AFTER:
        _logged[outage.alias] = cause, now
        name = "The control database" if outage.alias == CONTROL else f"The database of cell {outage.alias}"
        log.warning("%s %s: %s", name, outage.reason, cause)
