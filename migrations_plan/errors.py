from collections.abc import Sequence

from cloudsite.core.errors import Conflict


class Blocked(Conflict):
    """A step of an upgrade is not safe yet. Every reason is given at once."""

    def __init__(self, step: str, blockers: Sequence[str]) -> None:
        super().__init__("\n".join([f"Cannot {step}:", *(f"  - {blocker}" for blocker in blockers)]))
        self.blockers = list(blockers)
