"""SQL that PostgreSQL plans once for each connection. Planning a join costs more than running it."""

import itertools
from collections.abc import Sequence
from typing import Self


class Reused(str):
    """A statement whose text never varies, for `cursor.execute`. SQLite runs it as any other.

    PostgreSQL plans it again after a change of schema or statistics, but refuses it for good if the type
    of a result changes. A `CharField` may be lengthened at any time, so select one as `CAST(... AS text)`.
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
