"""Wait for conditions, and start threads together."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from django.db import connections


def eventually(condition, what="the condition", seconds=60):
    """The first true value of `condition()`."""
    ends_at = time.monotonic() + seconds
    pause = 0.01
    while not (value := condition()):
        assert time.monotonic() < ends_at, f"Waited {seconds} s in vain for {what}."
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def race(*jobs):
    """Run the jobs at one moment, each on a thread and connections of its own. Returns their results."""
    line = threading.Barrier(len(jobs))

    def run(job):
        try:
            line.wait()
            return job()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(run, jobs))
