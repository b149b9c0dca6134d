"""Tell a live migration that is getting somewhere from one that is not.

Bytes sent prove nothing, since a busy guest has the same pages sent for ever. What counts is what remains.
Memory goes in passes, each with what was written during the one before, so that figure falls to nearly zero
and leaps back. It is progress when it reaches a new low, or falls in a pass that is shorter than any before.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from compute.drivers import MigrationProgress

_LARGEST_MARGIN = 64 * 2**20
"""A new low must beat the old by a hundredth of the total. On a big disk, this much is enough."""
_SHORTER = 0.9
_SILENT_SECONDS = 10.0


@dataclass
class Remainder:
    """What is left to send, of the memory or of the disks."""

    last: int | None = None
    lowest: int = 0
    shortest_pass: int = 0
    is_gaining: bool = False

    def advances(self, remaining: int, total: int) -> bool:
        if not total:  # It has not begun.
            return False
        last, self.last = self.last, remaining
        if last is None:
            self.lowest = self.shortest_pass = remaining
            return True
        if remaining > last:
            self.is_gaining = remaining < _SHORTER * self.shortest_pass
            self.shortest_pass = min(remaining, self.shortest_pass)
        if remaining < self.lowest - min(total // 100, _LARGEST_MARGIN):
            self.lowest = remaining
            return True
        return self.is_gaining and remaining < last


@dataclass
class StallWatch:
    """It lives in the operation's data between looks. Times are seconds since the epoch."""

    advanced_at: float
    sent_at: float = 0.0
    sent: int = 0
    throttle: int = 0
    has_restarted: bool = False
    memory: Remainder = field(default_factory=Remainder)
    disk: Remainder = field(default_factory=Remainder)

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {name: Remainder(**stored[name]) for name in ("memory", "disk")}
        return cls(**stored | parts)

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def is_stalled(self, progress: MigrationProgress, now: float, limit: float) -> bool:
        """Take in the latest figures, and say whether `limit` seconds have passed without progress."""
        if (sent := progress.memory_processed + progress.disk_processed) != self.sent:
            self.sent, self.sent_at = sent, now
        signs = [
            self.memory.advances(progress.memory_remaining, progress.memory_total),
            self.disk.advances(progress.disk_remaining, progress.disk_total),
            progress.throttle > self.throttle,  # Auto-converge has more to try.
        ]
        self.throttle = max(self.throttle, progress.throttle)
        if any(signs):
            self.advanced_at = now
        elif now - self.advanced_at > limit / 2 and not self.has_restarted:
            # A host counts each disk as it gets to it, so an early low may have left out a big one.
            self.disk.lowest, self.has_restarted = progress.disk_remaining, True
        return now - self.advanced_at > limit

    def is_sending(self, now: float, limit: float) -> bool:
        """If not, it is the link or a host that has stalled, and forcing would only stop the guest."""
        return now - self.sent_at < min(_SILENT_SECONDS, limit / 2)
