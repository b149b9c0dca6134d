"""Run the programs that do a real back end's work. One that hangs is killed, so it never keeps a thread."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil

from cloudsite.core.db import outside_transaction
from cloudsite.core.operations.workflow import confirm_lease
from cloudsite.core.options import Option
from cloudsite.volumes.drivers.errors import BackendDown
from cloudsite.volumes.drivers.protocol import SizeCheck

TIMEOUT = Option(
    "storage_timeout_seconds",
    30.0,
    "Seconds in which a storage back end must answer a call. A copy may stand still for four times as long.",
)
ABANDONED_SECONDS = 15 * 60
"""A half-made disk that nobody has used for so long is a dead worker's."""

_BULK_PATIENCE = 4
_BULK_SECONDS = 24 * 3600
_POLL_SECONDS = 0.25
_PACKAGES = {"rbd": "ceph-common", "ceph": "ceph-common", "qemu-img": "qemu-utils"}
_QEMU_FORMATS = {"raw": "raw", "iso": "raw", "qcow2": "qcow2"}
_SECTOR = 512

Watch = Callable[[float], None]
"""Is told now and then how many seconds a program has run for, and may raise."""


@dataclass(frozen=True, slots=True)
class Result:
    status: int
    output: str
    errors: str


class Child:
    """A running program. Use it in a `with` block, which it does not outlive."""

    def __init__(self, command: Sequence[str], *, bulk: bool = False, pass_fds: Sequence[int] = ()) -> None:
        """`bulk` work takes time in proportion to the data, and may go on while it reads or writes any."""
        outside_transaction("A call to a back end")
        confirm_lease()
        self._name, self._bulk = Path(command[0]).name, bulk
        self._began = self._moved_at = time.monotonic()
        self._moved = 0
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                env=_environment(),
                pass_fds=pass_fds,
                start_new_session=True,  # Ctrl-C must not cut it short between two writes.
            )
        except FileNotFoundError:
            package = _PACKAGES.get(self._name, self._name)
            raise BackendDown(f"The program {self._name} is missing. Install {package}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.returncode is None:
            self._process.kill()
            # One that is stuck in the kernel dies when that lets it, and `subprocess` reaps it then.
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=1)

    def wait(self, meanwhile: Watch | None = None) -> Result:
        patience = TIMEOUT.value * (_BULK_PATIENCE if self._bulk else 1)
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, errors = self._process.communicate(timeout=_POLL_SECONDS)
                return Result(self._process.returncode, output, errors)
            confirm_lease()
            now = time.monotonic()
            if self._bulk and now < self._began + _BULK_SECONDS and self._has_moved():
                self._moved_at = now
            if now > self._moved_at + patience:
                raise BackendDown(f"It gave no answer in {patience:g} s.")
            if meanwhile:
                meanwhile(now - self._began)

    def _has_moved(self) -> bool:
        before = self._moved
        with suppress(psutil.Error):
            counters = psutil.Process(self._process.pid).io_counters()
            self._moved = counters.read_chars + counters.write_chars
        return self._moved != before


def import_command(image: Path, disk_format: str, blank: dict[str, Any]) -> list[str]:
    """Fill a blank disk, which is given by QEMU's options for it. The image's backing file is not opened."""
    source: dict[str, Any] = {"driver": _QEMU_FORMATS[disk_format], "file": file_options(image)}
    if disk_format == "qcow2":
        source["backing"] = None
    options = ["-n", "--target-is-zero", "-t", "writeback", "-O", "raw"]
    return ["qemu-img", "convert", *options, _named(source), _named({"driver": "raw", "file": blank})]


def export_command(disk: dict[str, Any], target: Path, disk_format: str) -> list[str]:
    source = _named({"driver": "raw", "file": disk})
    return ["qemu-img", "convert", "-O", _QEMU_FORMATS[disk_format], source, str(target.absolute())]


def size_watch(target: Path, check_size: SizeCheck) -> Watch:
    """How large a qcow2 file will be is known only once it has been written."""
    return lambda _: check_size(target.stat().st_size if target.exists() else 0)


def file_options(path: Path) -> dict[str, Any]:
    """Without locks, which an NFS server may lack. Attachments decide who writes."""
    return {"driver": "file", "filename": str(path), "locking": "off"}


def whole_sectors(size: int) -> int:
    """QEMU reads a raw image as if it were padded to this."""
    return -(-size // _SECTOR) * _SECTOR


def _named(options: dict[str, Any]) -> str:
    return "json:" + json.dumps(options)


def _environment() -> dict[str, str]:
    """Ours has secrets, and may have Ceph's variables for another cluster. Errors are read in English."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return {**kept, "LC_ALL": "C.UTF-8"}
