"""Boots that arrive together see the same emptiest host, and would all queue for it.

So each notes the host that it is about to claim, and the others in its process prefer the next ones.
"""

import threading

from placement import service as placement
from placement.service import Candidate, Request

LOOK_AHEAD = 8
"""As many boots as an API process serves at once, by default."""

_lock = threading.Lock()
_open: set["Intention"] = set()


class Intention:
    """Enter it before choosing, and leave it once the claim has committed. Unentered, it tells nobody."""

    def __init__(self) -> None:
        self._hosts: set[str] = set()

    def __enter__(self) -> "Intention":
        with _lock:
            _open.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            _open.remove(self)

    def pick(self, request: Request) -> Candidate | None:
        """The emptiest host that fits, among those that the fewest others intend to claim."""
        candidates = placement.find_hosts(request, limit=LOOK_AHEAD)
        with _lock:
            best = min(candidates, key=self._rivals_for, default=None)
            if best:
                self._hosts.add(best.tree.root.uuid)
        return best

    def _rivals_for(self, candidate: Candidate) -> int:
        return sum(candidate.tree.root.uuid in other._hosts for other in _open if other is not self)
