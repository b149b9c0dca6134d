"""Answer with a file of any size. The kernel sends it, so it takes no memory and holds no turn."""

import re
from pathlib import Path

from django.http import FileResponse

from cloudsite.core.errors import CloudError, InvalidField

_BYTES = "application/octet-stream"
_BLOCK = 2**20
_RANGE = re.compile("bytes=([0-9]{0,19})-([0-9]{0,19})", re.IGNORECASE)


def download(path: Path, name: str, **headers: str) -> FileResponse:
    """Raises `FileNotFoundError`."""
    response = FileResponse(
        path.open("rb"),
        as_attachment=True,
        filename=name,
        content_type=_BYTES,
        headers=headers,
    )
    response.block_size = _BLOCK
    return response


class RangeNotSatisfiable(CloudError):
    status = 416


def download_part(path: Path, wanted: str) -> FileResponse:
    """`wanted` is a request's Range header. Raises `FileNotFoundError`."""
    if not (found := _RANGE.fullmatch(wanted)) or not (found[1] or found[2]):
        raise InvalidField("Range", "Ask for one range, as in bytes=0-499, bytes=500- or bytes=-500.")
    size = path.stat().st_size
    start = int(found[1]) if found[1] else max(size - int(found[2]), 0)
    stop = min(int(found[2]) + 1, size) if found[1] and found[2] else size
    if start >= stop:
        refusal = RangeNotSatisfiable(f"That range has none of the {size} bytes that there are.")
        refusal.headers["Content-Range"] = f"bytes */{size}"
        raise refusal
    headers = {"Content-Range": f"bytes {start}-{stop - 1}/{size}", "Content-Length": str(stop - start)}
    response = FileResponse(_Part(path, start, stop), status=206, content_type=_BYTES, headers=headers)
    response.block_size = _BLOCK
    return response


class _Part:
    """A server that has the kernel send it goes by the file's position and the Content-Length."""

    def __init__(self, path: Path, start: int, stop: int) -> None:
        self._file, self._stop = path.open("rb", buffering=0), stop
        self._file.seek(start)
        self.fileno, self.seek, self.close = self._file.fileno, self._file.seek, self._file.close

    def seekable(self) -> bool:
        """`socket.sendfile` seeks if the kernel cannot send. Django must not, to measure the whole file."""
        return False

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, self._stop - self._file.tell()))
