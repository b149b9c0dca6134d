"""SQL that PostgreSQL plans once for each connection. Planning a join costs more than running it."""

import itertools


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
