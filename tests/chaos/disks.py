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
        filler = self._folders[name] / "filler"
        with filler.open("wb", buffering=0) as file:
            while free := shutil.disk_usage(filler).free:
                with suppress(OSError):  # The database has taken some of it meanwhile.
                    os.posix_fallocate(file.fileno(), filler.stat().st_size, free)
        return Outage(f"disk of {name}", lambda: not filler.unlink(), lambda: self._refusals() > 0)

    def effects(self):
        return {"full disks met by Cloudsite": self._refusals()}

    def _refusals(self):
        logs = (self.cloud.folder.logs / f"{name}.log" for name in ("api", *WORKERS))
        return sum(log.read_text(errors="replace").count(_REFUSAL) for log in logs)
