"""Fill the disk under a database. Each is a small tmpfs, so use it only in the run's own mount namespace."""

import errno
import os
import shutil
from contextlib import suppress

from tests.chaos.faults import Outage, Target
from tests.chaos.processes import WORKERS
from tests.ovn.central import run

DATABASES = ("control", "cell1")
SIZE = "512m"
"""Room for the data, and for the most that PostgreSQL keeps of its log."""
_MARGIN = 20 * 2**20
"""The database may begin a new segment of its log, of 16 MiB, while its disk is being shrunk."""
_REFUSAL = os.strerror(errno.ENOSPC)


class Disks(Target):
    """Use it in a `with` block, which ends with the databases stopped and back in the cloud's folder."""

    weights = {("fill", "disk"): 2.5}
    opening = tuple(weights)

    def __init__(self, cloud):
        self.cloud = cloud
        self._folders = {name: cloud.folder.cluster(name).directory for name in DATABASES}

    def __enter__(self):
        for name, folder in self._folders.items():
            with self.cloud.outage("stop", name):
                aside = folder.rename(folder.with_suffix(".aside"))
                folder.mkdir()
                run("mount", "-t", "tmpfs", "-o", f"size={SIZE}", "tmpfs", folder)
                run("cp", "-aT", aside, folder)
                shutil.rmtree(aside)
        return self

    def __exit__(self, *_):
        self.cloud.stop()
        for folder in self._folders.values():
            run("cp", "-aT", folder, aside := folder.with_suffix(".aside"))
            run("umount", folder)
            aside.rename(folder)

    def strike(self, action, part, pick, out):
        name = DATABASES[int(pick * len(DATABASES))]
        folder = self._folders[name]
        # Shrinking it first spares half a gigabyte of writes.
        _resize(folder, shutil.disk_usage(folder).used + _MARGIN)
        with (folder / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(2**20))

        def end():
            _resize(folder, SIZE)
            (folder / "filler").unlink()
            return True

        return Outage(f"disk of {name}", end, lambda: self._refusals() > 0)

    def effects(self):
        return {"full disks met by Cloudsite": self._refusals()}

    def _refusals(self):
        logs = (self.cloud.folder.logs / f"{name}.log" for name in ("api", *WORKERS))
        return sum(log.read_text(errors="replace").count(_REFUSAL) for log in logs)


def _resize(folder, size):
    run("mount", "-o", f"remount,size={size}", folder)
