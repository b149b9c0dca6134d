"""The file work of a directory back end, as a program: directory_files.py PATH CALL ARGUMENTS_AS_JSON

Any touch of a hung NFS mount blocks until it is back, and only a process can be killed out of that. This one
starts for each call, so it imports little. It prints a JSON object, with a `result` or an `errno`.
"""

import errno
import fcntl
import json
import os
import sys
import time

MARKER = ".cloudsite"
"""An empty file that tells the share from the bare mount point under it."""
PART = ".cloudsite-part-"
UNMARKED = -1
"""In place of an error number."""

_MODE = 0o666  # QEMU runs as another user on every host, so the directory's own mode is the guard.
_FICLONE = 0x40049409
_CHUNK = 2**20
_SYNC_BYTES = 64 * _CHUNK


class Share:
    """Names are opened through one descriptor, so no unmount comes between the check and the work."""

    def __init__(self, path: str, *, mark: bool = False) -> None:
        try:
            self._folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            raise OSError(UNMARKED, "There is no such directory") from None
        try:
            os.close(self._open(MARKER, os.O_RDONLY | (os.O_CREAT if mark else 0)))
        except FileNotFoundError:
            raise OSError(UNMARKED, f"The file {MARKER} is missing, so it may not be mounted") from None

    def mark(self) -> None:
        os.fsync(self._folder)

    def unmark(self) -> None:
        """Unless it holds anything else, which may be another cloud's."""
        if os.listdir(self._folder) == [MARKER]:
            self.delete(MARKER)

    def capacity(self) -> tuple[int, int]:
        found = os.fstatvfs(self._folder)
        if found.f_flag & os.ST_RDONLY or not os.access(".", os.W_OK, dir_fd=self._folder):
            raise OSError(errno.EACCES, f"The user with id {os.geteuid()} cannot write to it")
        return found.f_blocks * found.f_frsize, found.f_bavail * found.f_frsize

    def disks(self) -> dict[str, int]:
        return {name: found.st_size for name, found in self._files() if not name.startswith(".")}

    def size(self, name: str) -> int | None:
        try:
            return os.stat(name, dir_fd=self._folder, follow_symlinks=False).st_size
        except FileNotFoundError:
            return None

    def create(self, name: str, size: int, source: str | None = None) -> None:
        if self.size(name) is not None:
            self.grow(name, size)
            return
        original = None if source is None else self._open(source, os.O_RDONLY)
        part = self.begin(0)
        try:
            file = self._open(part, os.O_WRONLY)
            if original is not None:
                _copy(original, file)
            os.ftruncate(file, max(size, 0 if original is None else os.fstat(original).st_size))
            os.close(file)
            self.publish(part, name, size)
        finally:
            self.delete(part)

    def begin(self, size: int) -> str:
        """A blank file, under a temporary name."""
        part = PART + os.urandom(8).hex()
        file = self._open(part, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        try:
            os.fchmod(file, _MODE)
            os.ftruncate(file, size)
        except OSError:
            self.delete(part)
            raise
        os.close(file)
        return part

    def publish(self, part: str, name: str, size: int) -> None:
        self.rename(part, name)
        self.grow(name, size)

    def rename(self, source: str, name: str) -> None:
        """By a link, since rename(2) would replace a file, and NFS has no flag against that."""
        if self.size(name) is not None:
            return
        file = self._open(source, os.O_RDWR)
        os.fsync(file)
        os.close(file)
        try:
            os.link(source, name, src_dir_fd=self._folder, dst_dir_fd=self._folder)
        except FileExistsError:
            return
        os.fsync(self._folder)
        self.delete(source)

    def grow(self, name: str, size: int) -> None:
        file = self._open(name, os.O_RDWR)
        if os.fstat(file).st_size < size:
            os.posix_fallocate(file, size - 1, 1)  # A truncate that comes late would shrink it.
            os.fsync(file)
        os.close(file)

    def delete(self, name: str) -> None:
        try:
            os.unlink(name, dir_fd=self._folder)
        except FileNotFoundError:
            return
        os.fsync(self._folder)

    def tidy(self, seconds: float) -> None:
        for name, found in self._files():
            if name.startswith(PART) and time.time() - found.st_mtime > seconds:
                self.delete(name)

    def _files(self) -> list[tuple[str, os.stat_result]]:
        found = []
        for entry in os.scandir(self._folder):
            try:
                if entry.is_file(follow_symlinks=False):
                    found.append((entry.name, entry.stat(follow_symlinks=False)))
            except FileNotFoundError:
                continue
        return found

    def _open(self, name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW, 0o644, dir_fd=self._folder)


def _copy(source: int, target: int) -> None:
    """Share the blocks if the file system can. Otherwise copy all but holes and runs of zeros."""
    try:
        fcntl.ioctl(target, _FICLONE, source)
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL, errno.EXDEV, errno.ENOSYS):
            raise
    else:
        return
    zeros, offset, unsynced = bytes(_CHUNK), 0, 0
    while (offset := _next_data(source, offset)) >= 0 and (chunk := os.pread(source, _CHUNK, offset)):
        if chunk == zeros[: len(chunk)]:
            offset += len(chunk)
            continue
        written = os.pwrite(target, chunk, offset)
        offset, unsynced = offset + written, unsynced + written
        if unsynced >= _SYNC_BYTES:  # One sync at the end could take so long that it looks like a hang.
            os.fdatasync(target)
            unsynced = 0


def _next_data(file: int, offset: int) -> int:
    """Negative if only a hole is left."""
    try:
        return os.lseek(file, offset, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return -1


def main(path: str, call: str, arguments: str) -> None:
    try:
        share = Share(path, mark=call == "mark")
        answer = {"result": getattr(share, call)(*json.loads(arguments))}
    except OSError as error:
        answer = {"errno": error.errno, "text": error.strerror, "name": error.filename}
    print(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
