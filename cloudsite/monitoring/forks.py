"""Let an API node's processes add their counts together, whichever of them is scraped."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

SHARED_DIRECTORY = "PROMETHEUS_MULTIPROC_DIR"


@contextmanager
def counting_across_forks() -> Iterator[None]:
    """Enter this before prometheus_client is imported, which is when it looks for the directory."""
    directory = os.environ[SHARED_DIRECTORY] = tempfile.mkdtemp(prefix="cloudsite-metrics-")
    parent = os.getpid()
    try:
        yield
    finally:
        if os.getpid() == parent:  # Each fork leaves through here too.
            shutil.rmtree(directory, ignore_errors=True)
