"""Times `manage.py up` from its launch until it says that it is ready.

    .venv/bin/python -m benchmarks.start

Each mode starts once in a new folder, and then five times more. Exits 1 if a later start on SQLite takes
over 3 s.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.kit.live import LiveCloud

SLOWEST_ALLOWED = 3.0
REPEATS = 5


def time_starts(label: str, *options: str) -> float:
    """Returns the slowest of the later starts."""
    seconds = []
    with tempfile.TemporaryDirectory() as directory:
        cloud = LiveCloud(Path(directory) / "cloud", *options)
        for _ in range(1 + REPEATS):
            began = time.monotonic()
            with cloud:
                seconds.append(time.monotonic() - began)
    first, *later = seconds
    print(
        f"{label:<12}first {first:.1f} s, later {statistics.median(later):.1f} s (at most {max(later):.1f})"
    )
    return max(later)


if __name__ == "__main__":
    slowest = time_starts("SQLite")
    time_starts("PostgreSQL", "--postgres")
    sys.exit("A second start took too long." if slowest > SLOWEST_ALLOWED else None)
