"""The agent's ISO, as one boot of one machine sees it.

Its boot loader reads the kernel's options from a file of blanks. Those bytes are replaced on their way out,
so every machine gets its own token and no copy of the ISO is ever made.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from cloudsite.core.errors import Unavailable

_OPTIONS_FILE = "/cloudsite.cfg"
_SECTOR = 2048
_CHUNK = 256 * 1024


@dataclass(frozen=True, slots=True)
class BootIso:
    path: str
    size: int
    options_at: int
    options: bytes

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        options_end = self.options_at + len(self.options)
        with open(self.path, "rb", buffering=0) as file:
            while start < stop:
                if self.options_at <= start < options_end:
                    chunk = self.options[start - self.options_at : stop - self.options_at]
                else:
                    limit = min(stop, self.options_at) if start < self.options_at else stop
                    chunk = os.pread(file.fileno(), min(limit - start, _CHUNK), start)
                if not chunk:
                    raise OSError(f"{self.path} was changed while it was being served.")
                start += len(chunk)
                yield chunk


def with_options(path: str, kernel_options: str) -> BootIso:
    try:
        status = os.stat(path)
        at, room = _find_options(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise Unavailable(f"The agent image cannot be read: {error.strerror}.") from None
    if "'" in kernel_options or not kernel_options.isprintable():
        raise Unavailable("The agent's kernel options must be one line, with no single quote.")
    line = f"set agent_options='{kernel_options}'\n".encode()
    if len(line) > room:
        raise Unavailable(f"The agent's kernel options take {len(line)} bytes, and its image has {room}.")
    return BootIso(path, status.st_size, at, line.ljust(room, b"\n"))


@lru_cache(maxsize=1)
def _find_options(path: str, *_version: int) -> tuple[int, int]:
    """Where the file begins in the ISO, and its length."""
    import pycdlib  # Slow to import.

    disc = pycdlib.PyCdlib()
    with open(path, "rb") as file:
        try:
            disc.open_fp(file)
            record = disc.get_record(rr_path=_OPTIONS_FILE)
        except pycdlib.pycdlibexception.PyCdlibException:
            raise Unavailable(
                f"The agent image is not an ISO with {_OPTIONS_FILE}. Build it with make-agent-image."
            ) from None
        return record.extent_location() * _SECTOR, record.get_data_length()
