"""Users' regular expressions, made safe to run.

RE2 vets each one. It has no back-references and measures the automaton, so what passes runs in RE2 in time
linear in the text. PostgreSQL can take for ever merely to compile some of those, and heeds no cancel
meanwhile. So a database gets only the plainest patterns, which read the same in both syntaxes. Any other is
a `Scan`: RE2 matches it here, against a bounded number of rows for a bounded time.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from django.db import models
from django.db.models import Q, QuerySet, Value, lookups
from django.db.models.functions import StrIndex

from cloudsite.core.errors import InvalidField

LONGEST = 300
MOST_INSTRUCTIONS = 700
MOST_SCANNED = 30_000
"""Rows of one cell."""
SCAN_SECONDS = 0.3
"""Of processor time, for each scan in each cell."""

_SPECIAL = frozenset("\\.^$*+?()[]{}|")
_NOT_POSIX = re.compile(r"(\\[pPQCz]|\(\?P?<)|\\.")
_MOST_OPERATORS = 8
_ONE_CHARACTER = (
    r"(?:[^\\^$*+?()\[\]{}|]|\\[-\\.^$*+?()\[\]{}|_ /d]|\[\^?(?:[0-9A-Za-z_ ](?:-[0-9A-Za-z])?)+-?\])"
)
_BRANCH = rf"\^?(?:{_ONE_CHARACTER}[*+?]?)+\$?"
_PLAIN = re.compile(rf"{_BRANCH}(?:\|{_BRANCH})*")
"""No group and no count, and anchors only at the ends."""

M = TypeVar("M", bound=models.Model)


@dataclass(frozen=True)
class Scan:
    column: str
    pattern: str
    parameter: str

    def among(self, rows: QuerySet[Any]) -> list[Any]:
        """The keys of the rows that match."""
        texts = list(rows.order_by().values_list("pk", self.column)[: MOST_SCANNED + 1])
        if len(texts) > MOST_SCANNED:
            raise self._too_costly()
        expression, ends_at = _compile(self.pattern), time.thread_time() + SCAN_SECONDS
        keys = []
        for key, text in texts:
            if time.thread_time() > ends_at:
                raise self._too_costly()
            if text is not None and expression.search(text):
                keys.append(key)
        return keys

    def _too_costly(self) -> InvalidField:
        advice = "Add another filter, or write it with no groups and no counts."
        return InvalidField(
            self.parameter, f"There are too many servers for this regular expression. {advice}"
        )


def containing(column: str, text: str) -> Q:
    """Case-sensitive in every database, which SQLite's LIKE is not."""
    return Q(lookups.GreaterThan(StrIndex(column, Value(text)), 0))


def matching(column: str, pattern: str, *, parameter: str) -> Q | Scan:
    """A condition for `narrowed`."""
    if _SPECIAL.isdisjoint(pattern):
        return containing(column, pattern)
    vetted(pattern, parameter=parameter)
    if foreign := next((found[1] for found in _NOT_POSIX.finditer(pattern) if found[1]), None):
        raise InvalidField(parameter, f"It is not a supported regular expression: POSIX has no {foreign}.")
    if _PLAIN.fullmatch(pattern) and sum(map(pattern.count, "*+?|")) <= _MOST_OPERATORS:
        return Q(_Matches(column, Value(pattern)))
    return Scan(column, pattern, parameter)


def narrowed(rows: QuerySet[M], conditions: Sequence[Q | Scan]) -> QuerySet[M]:
    """The rows that meet them all. A scan reads its rows now, so select the cell first."""
    rows = rows.filter(*(each for each in conditions if isinstance(each, Q)))
    scans = [each for each in conditions if isinstance(each, Scan)]
    found = rows
    for scan in scans:
        found = rows.filter(pk__in=scan.among(found))
    return found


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
