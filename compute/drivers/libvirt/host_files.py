"""Read a host's own settings, for which libvirt has no call, as the files of a pool.

Each pool lasts until the host restarts. Nothing is ever written to one.
"""

from contextlib import suppress

from compute.drivers.libvirt import storage
from compute.drivers.libvirt.connection import Refused, Remote
from compute.drivers.libvirt.markup import render
from compute.drivers.libvirt.storage import Directory


def directory(connection: Remote, purpose: str, path: str) -> Directory | None:
    """None if the host has no such directory, or will not show it."""
    name = f"{storage.ROOT_POOL}-{purpose}"
    if found := Directory.find(connection, name):
        return found
    try:
        return Directory(connection, connection.storagePoolCreateXML(render(storage.pool_xml(name, path))))
    except Refused:
        return Directory.find(connection, name)  # Another check may have been quicker.


def text(folder: Directory | None, name: str) -> str:
    """Empty if it cannot be read."""
    with suppress(Refused):
        return b"".join(folder.read(name) if folder else ()).decode(errors="replace").strip()
    return ""
