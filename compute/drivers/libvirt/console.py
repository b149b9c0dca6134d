"""The serial console's log, which follows a guest from host to host.

Each QEMU that a guest migrates to writes a file of its own, `console.N.log`, since with shared storage two
are open at once. The host's virtlogd bounds each by moving its older lines to `.0`, `.1` and so on.
"""

import re

from compute.drivers.libvirt.storage import Directory

LIMIT = 100 * 1024
"""How many of the last bytes are shown."""

_LOG = re.compile(r"console\.(\d+)\.log(?:\.(\d+))?")


def path(folder: Directory, generation: int) -> str:
    return f"{folder.path}/{_name(generation)}"


def generation(folder: Directory) -> int:
    """The number of the latest file."""
    return max((number for number, _, _ in _logs(folder)), default=0)


def exists(folder: Directory) -> bool:
    return bool(_logs(folder))


def read(folder: Directory) -> bytes:
    text = b""
    for _, _, name in sorted(_logs(folder), reverse=True):
        if len(text) >= LIMIT:
            break
        text = b"".join(folder.read(name, max(folder.size(name) - (LIMIT - len(text)), 0))) + text
    return text[-LIMIT:]


def carry_over(source: Directory, destination: Directory) -> None:
    """Put what the guest said on the source before whatever it says on the destination."""
    if source.path != destination.path:
        destination.delete(_name(0))
        destination.write(_name(0), [read(source)])


def _name(generation: int) -> str:
    return f"console.{generation}.log"


def _logs(folder: Directory) -> list[tuple[int, int, str]]:
    """Tuples that sort from the oldest file to the newest."""
    matches = filter(None, map(_LOG.fullmatch, folder.names()))
    return [(int(match[1]), -int(match[2] or -1), match[0]) for match in matches]
