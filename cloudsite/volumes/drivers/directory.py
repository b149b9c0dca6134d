"""A back end in a directory that workers and hosts share, such as an NFS mount. Each disk is a sparse file.

This process never touches the directory. `directory_files` does, in a child that can be given up on.
"""

import errno
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Any

from cloudsite.volumes.drivers import directory_files, programs
from cloudsite.volumes.drivers.errors import BackendDown, BackendFull, NoSuchDisk, StorageError
from cloudsite.volumes.drivers.programs import Child, Watch
from cloudsite.volumes.drivers.protocol import Capacity, DirectoryAccess, SizeCheck

_FULL = (errno.ENOSPC, errno.EDQUOT)
_DOWN = (
    directory_files.UNMARKED,
    errno.EACCES,
    errno.EHOSTDOWN,
    errno.EIO,
    errno.ENOTCONN,
    errno.ENOTDIR,
    errno.EROFS,
    errno.ESTALE,
    errno.ETIMEDOUT,
)


class Directory:
    shares_blocks = False

    def __init__(self, access: DirectoryAccess) -> None:
        self._path = Path(access.path)

    @staticmethod
    def temporary_name(purpose: str) -> str:
        """`disks` leaves it out, and `tidy` removes it once it is old."""
        return f"{directory_files.PART}{token_hex(8)}-{purpose}"

    def mark(self) -> None:
        """Make it a back end. Until then every other call takes it for a share that is not mounted."""
        self._call("mark")

    def unmark(self) -> None:
        self._call("unmark")

    def capacity(self) -> Capacity:
        return Capacity(*self._call("capacity"))

    def disks(self) -> dict[str, int]:
        return dict(self._call("disks", bulk=True))

    def has_clients(self, names: Sequence[str]) -> bool:
        self.capacity()
        return False

    def create(self, name: str, size: int) -> None:
        self._call("create", name, size)

    def import_image(self, name: str, image: Path, disk_format: str, size: int) -> None:
        size = programs.whole_sectors(size)
        if self._call("size", name) is not None:
            self.grow(name, size)
            return
        part = self._call("begin", size)
        try:
            command = programs.import_command(image, disk_format, programs.file_options(self._path / part))
            self._convert(command, needs_room=True)
            self._call("publish", part, name, size, bulk=True)
        except BackendDown:
            raise  # It would not answer now either. `tidy` removes the file.
        except Exception:
            self._discard(part)
            raise
        self._discard(part)

    def clone(self, source: str, name: str, size: int) -> None:
        self._call("create", name, size, source, bulk=True)

    def rename(self, source: str, name: str) -> None:
        self._call("rename", source, name, bulk=True)

    def grow(self, name: str, size: int) -> None:
        self._call("grow", name, size)

    def export(self, name: str, target: Path, disk_format: str, check_size: SizeCheck) -> None:
        if self._call("size", name) is None:
            raise NoSuchDisk(f"There is no file {self._path / name}.")
        command = programs.export_command(programs.file_options(self._path / name), target, disk_format)
        self._convert(command, needs_room=False, watch=programs.size_watch(target, check_size))

    def delete(self, name: str) -> None:
        self._call("delete", name, bulk=True)

    def tidy(self) -> None:
        self._call("tidy", programs.ABANDONED_SECONDS, bulk=True)

    def _discard(self, part: str) -> None:
        with suppress(StorageError):
            self.delete(part)

    def _call(self, call: str, *arguments: object, bulk: bool = False) -> Any:
        program = [sys.executable, "-I", "-S", directory_files.__file__]
        with Child([*program, str(self._path), call, json.dumps(arguments)], bulk=bulk) as child:
            result = child.wait()
        if result.status:
            raise StorageError(f"Its file work ended with status {result.status}. {result.errors[-500:]}")
        answer = json.loads(result.output)
        if "result" in answer:
            return answer["result"]
        number, name = answer["errno"], answer["name"] or ""
        detail = f"{self._path / name}: {answer['text']}."
        if number == errno.ENOENT and not name.startswith(directory_files.PART):
            raise NoSuchDisk(detail)
        raise (BackendFull if number in _FULL else BackendDown if number in _DOWN else StorageError)(detail)

    def _convert(self, command: list[str], *, needs_room: bool, watch: Watch | None = None) -> None:
        with Child(command, bulk=True) as child:
            result = child.wait(watch)
        if result.status:
            full = needs_room and any(os.strerror(number) in result.errors for number in _FULL)
            detail = result.errors.strip() or f"qemu-img ended with status {result.status}."
            raise (BackendFull if full else StorageError)(detail)
