"""Written-out SQL that costs PostgreSQL less to read and plan, which can take longer than running it."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Self


class Reused(str):
    """A statement whose text never varies, for `cursor.execute`. SQLite runs it as any other.

    PostgreSQL plans it once for each connection, and again after a change of schema or statistics, but
    refuses it for good if the type of a result changes. A `CharField` may be lengthened at any time, so
    select one as `CAST(... AS text)`.
    """

    __slots__ = ()

    def numbered(self) -> str:
        """With `$1, $2...` in place of each `%s`."""
        numbers = itertools.count(1)
        return "%".join(
            part % tuple(f"${next(numbers)}" for _ in range(part.count("%s"))) for part in self.split("%%")
        )

    def executing(self, name: str) -> str:
        """The statement that runs this one, once it is prepared as `name`. It takes the same parameters."""
        marks = ", ".join(["%s"] * self.replace("%%", "").count("%s"))
        return f"EXECUTE {name}({marks})" if marks else f"EXECUTE {name}"


class Script(str):
    """Statements, of which any may be `Reused`, that go to PostgreSQL in one round trip."""

    statements: Sequence[str]

    def __new__(cls, statements: Sequence[str]) -> Self:
        script = super().__new__(cls, ";".join(statements))
        script.statements = statements
        return script


def among(vendor: str, uuids: Iterable[str]) -> tuple[str, str]:
    """The SQL that follows a column to match any of a page's UUIDs, and its one parameter."""
    listed = ",".join(f'"{each}"' for each in uuids)
    if vendor == "postgresql":
        return "= ANY(%s)", f"{{{listed}}}"
    return "IN (SELECT value FROM json_each(%s))", f"[{listed}]"
