"""Whether a credential's access rules allow a request."""

import re
from collections import defaultdict
from collections.abc import Iterable

from cloudsite.identity.catalog import SERVICES

_PIECE = re.compile(r"\*\*|\{[^{}/]*\}|.", re.DOTALL)


def allow(rules: Iterable[tuple[str, str, str]], method: str, path: str) -> bool:
    """`path` is the whole of it, such as `/compute/v2.1/servers`. A rule may leave out the first segment."""
    name = path.removeprefix("/").partition("/")[0]
    types = {name, *(each.type for each in SERVICES if each.path.split("/")[1] == name)}
    # Routes ignore a trailing slash, so `/servers/a/` is the server, which `/servers/*/**` must not match.
    asked = _Path(path.removesuffix("/"))
    return any(
        asked.matches(_whole(f"/{name}", pattern).removesuffix("/"))
        for service, allowed, pattern in rules
        if service in types and allowed == method
    )


def _whole(root: str, pattern: str) -> str:
    return pattern if f"{pattern}/".startswith(f"{root}/") else root + pattern


class _Path:
    """Matches without backtracking, since users write the patterns and a regular expression could take hours.

    A set of offsets into the path is an integer, with a bit for each.
    """

    def __init__(self, path: str) -> None:
        self._end = 1 << len(path)
        self._offsets_of: dict[str, int] = defaultdict(int)
        for offset, character in enumerate(path):
            self._offsets_of[character] |= 1 << offset

    def matches(self, pattern: str) -> bool:
        """`*` and `{name}` stand for one or more characters of a segment, and `**` for anything."""
        not_slashes = (self._end - 1) & ~self._offsets_of["/"]
        reached = 1
        for piece in _PIECE.findall(pattern):
            if piece == "**":  # Every offset from the first that was reached.
                reached = -(reached & -reached) & (2 * self._end - 1)
            elif piece == "*" or len(piece) > 1:
                reached = (reached & not_slashes) << 1
                # The addition's carry runs from each offset to the end of its segment.
                reached |= ((reached & not_slashes) + not_slashes) ^ not_slashes
            else:
                reached = (reached & self._offsets_of[piece]) << 1
        return bool(reached & self._end)
