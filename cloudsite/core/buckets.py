"""Leaky buckets by name, in memory that the processes of one `serve` share.

A bucket is one number: the time at which it will be empty. Nothing is locked, so a process that dies or
freezes stops no other, and two that add at the same instant may lose one addition.
"""

import mmap
import time

_SLOTS = 2**16


class Buckets:
    """Make it before the fork. Levels are in seconds, and fall by one each second.

    Names are not stored. Each has two slots and reads the lower, so it feels another name's load only
    if both of its slots are shared with full buckets.
    """

    def __init__(self) -> None:
        self._empty_at = memoryview(mmap.mmap(-1, 8 * _SLOTS)).cast("d")

    def level(self, name: str) -> float:
        first, second = _slots(name)
        return max(min(self._empty_at[first], self._empty_at[second]) - time.monotonic(), 0.0)

    def fill_to(self, name: str, level: float) -> None:
        empty_at = time.monotonic() + level
        for slot in _slots(name):
            self._empty_at[slot] = max(self._empty_at[slot], empty_at)


def _slots(name: str) -> tuple[int, int]:
    rest, first = divmod(hash(name), _SLOTS)  # Forks hash alike, with a key that no client knows.
    return first, rest % _SLOTS
