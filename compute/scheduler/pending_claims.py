"""The hosts that this process's boots are about to claim."""

import threading

from placement import service as placement
from placement.service import Candidate, Request

LOOK_AHEAD = 8
"""As many boots as an API process serves at once, by default."""

_lock = threading.Lock()
_open: set["PendingClaim"] = set()


class PendingClaim:
    """A context manager that marks a host as about to be claimed, so that concurrent boots prefer others.

    Boots that arrive together see the same emptiest host, and would otherwise all queue for its lock.
    Enter it before choosing and leave it after the commit. If it is not entered, it marks nothing.
    """

    def __init__(self) -> None:
        self._hosts: set[str] = set()

    def __enter__(self) -> "PendingClaim":
        with _lock:
            _open.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            _open.remove(self)

    def pick(self, request: Request) -> Candidate | None:
        """The emptiest host that fits, among those that the fewest others are about to claim."""
        candidates = placement.find_hosts(request, limit=LOOK_AHEAD)
        with _lock:
            best = min(candidates, key=self._rivals_for, default=None)
            if best:
                self._hosts.add(best.tree.root.uuid)
        return best

    def _rivals_for(self, candidate: Candidate) -> int:
        return sum(candidate.tree.root.uuid in other._hosts for other in _open if other is not self)
