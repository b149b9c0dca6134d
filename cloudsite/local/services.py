"""The parts of a local cloud that can be started, stopped, frozen and thawed."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cloudsite.local.folder import Folder
from cloudsite.local.processes import Process, Program

FRUGAL_MALLOC = {
    # By default glibc gives each thread an arena, which the GIL makes pure waste.
    "MALLOC_ARENA_MAX": "2",
    # Left to adapt, these grow until the memory of every password hash is kept for good.
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(4 * 2**20),
}
WARNING = "Warning: "
WORKER_READY = " is ready\n"


class SqliteFile:
    """SQLite has no server to stop, so an outage is a marker file that the backend honours."""

    pid = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stopped = Path(f"{path}.stopped")
        self._frozen = Path(f"{path}.frozen")

    @property
    def running(self) -> bool:
        return not self._stopped.exists()

    @property
    def frozen(self) -> bool:
        return self._frozen.exists()

    def start(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        self.thaw()
        self._stopped.unlink(missing_ok=True)

    def stop(self) -> None:
        self._stopped.touch()
        self.thaw()

    def freeze(self) -> None:
        self._frozen.touch()

    def thaw(self) -> None:
        self._frozen.unlink(missing_ok=True)


Service = Program | SqliteFile


def manage_command(*arguments: str) -> list[str]:
    """Another run of the program that we are, `manage.py` or `cloudsite`."""
    return [sys.executable, str(Path(sys.argv[0]).absolute()), *arguments]


class ManageCommand(Program):
    """A `manage_command` on the same cloud."""

    def __init__(
        self, folder: Folder, name: str, arguments: Sequence[str], pass_fds: Sequence[int] = ()
    ) -> None:
        self.folder = folder
        self.log = folder.logs / f"{name}.log"
        self.arguments = arguments
        self.pass_fds = pass_fds

    def _launch(self) -> Process:
        return Process(
            manage_command(*self.arguments),
            log=self.log,
            env={
                **FRUGAL_MALLOC,
                **os.environ,
                "CLOUDSITE_DIR": str(self.folder.path),
                "PYTHONUNBUFFERED": "1",
            },
            pass_fds=self.pass_fds,
        )
