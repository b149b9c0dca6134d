"""Tell a guest that its host's shutdown has stopped from one that stopped by itself.

libvirt gives the same reason for both. But its service `libvirt-guests` lists the running guests in a file
before it stops them, and removes the file when it next starts.
"""

import time
from uuid import UUID

from compute.drivers.libvirt import host_files
from compute.drivers.libvirt.connection import Remote

LONGEST_SECONDS = 3600
"""An older list is left from an earlier shutdown, after which the service did not start again."""

_FOLDER, _LIST = "/var/lib/libvirt", "libvirt-guests"


def has_stopped(connection: Remote, guest: UUID) -> bool:
    folder = host_files.directory(connection, "shutdown", _FOLDER)
    if folder is None or _LIST not in folder.names() or str(guest) not in host_files.text(folder, _LIST):
        return False
    written_at = float(folder.describe(_LIST).findtext("target/timestamps/mtime", "0"))
    return time.time() - written_at < LONGEST_SECONDS
