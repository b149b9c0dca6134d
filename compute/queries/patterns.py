"""Users' regular expressions, made safe to run.

RE2 vets each one. It has no back-references and measures the automaton, so what passes runs in time
linear in the text: in RE2 itself for SQLite and for Python, and in PostgreSQL's own automaton.
"""

from functools import lru_cache
from typing import Any

from django.db import models
from django.db.models import Q, Value, lookups
from django.db.models.functions import StrIndex

from cloudsite.core.errors import InvalidField

LONGEST = 300
MOST_INSTRUCTIONS = 700
_SPECIAL = frozenset("\\.^$*+?()[]{}|")


def containing(column: str, text: str) -> Q:
    """Case-sensitive in every database, which SQLite's LIKE is not."""
    return Q(lookups.GreaterThan(StrIndex(column, Value(text)), 0))


def matching(column: str, pattern: str, *, parameter: str) -> Q:
    if _SPECIAL.isdisjoint(pattern):
        return containing(column, pattern)
    vetted(pattern, parameter=parameter)
    return Q(_Matches(column, Value(pattern)))


def vetted(pattern: str, *, parameter: str) -> Any:
    """The compiled expression, with `search` and `match`."""
    if len(pattern) > LONGEST:
        raise InvalidField(parameter, f"A regular expression may have at most {LONGEST} characters.")
    try:
        compiled = _compile(pattern)
    except ValueError as error:
        raise InvalidField(parameter, f"It is not a supported regular expression: {error}.") from None
    if compiled.programsize > MOST_INSTRUCTIONS:
        raise InvalidField(parameter, "The regular expression is too complex. Use fewer repetitions.")
    return compiled


@lru_cache(maxsize=32)
def _compile(pattern: str) -> Any:
    import re2  # Most processes never need it.

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else reason) from None


def _search(text: str | None, pattern: str) -> bool:
    return text is not None and _compile(pattern).search(text) is not None


class _Matches(models.Func):
    output_field = models.BooleanField()
    template = "(%(expressions)s)"
    arg_joiner = " ~ "

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        connection.ensure_connection()
        connection.connection.create_function("re2_search", 2, _search, deterministic=True)
        return self.as_sql(compiler, connection, template="re2_search(%(expressions)s)", arg_joiner=", ")
