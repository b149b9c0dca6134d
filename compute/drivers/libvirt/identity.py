"""Which machine a host is, and which storage it keeps its guests' disks on."""

import hashlib
import secrets
import time
from contextlib import suppress
from uuid import UUID
from xml.etree.ElementTree import fromstring

from compute.drivers.libvirt import storage
from compute.drivers.libvirt.connection import Refused, Remote

_MARKER = "storage-id-"
_CLOCK_TICK = 0.02
"""Longer than the steps in which Linux dates files."""
_PLACEHOLDERS = {
    "00020003-0004-0005-0006-000700080009",
    "03000200-0400-0500-0006-000700080009",
    "12345678-1234-5678-90ab-cddeefaabbcc",
    "4c4c4544-0000-2010-8020-80c04f202020",
}
"""What makers of firmware leave in machines that were never given a UUID."""


def storage_id(connection: Remote) -> str:
    """From a file with a random name in the pool, and the pool's path, by which disks name their images.

    Hosts that find no such file each make one, and all take the oldest. One that a host does not see is
    younger than its own, so they agree.
    """
    root = storage.root(connection)
    if not (markers := _markers(root.names())):
        root.touch(_MARKER + secrets.token_hex(16))
        time.sleep(_CLOCK_TICK)
        markers = _markers(root.names(fresh=True))
    oldest = min(markers, key=lambda name: (root.modified_at(name), name)) if markers[1:] else markers[0]
    return hashlib.sha256(f"{root.path}/{oldest}".encode()).hexdigest()[:32]


def machine_uuid(connection: Remote) -> UUID | None:
    """From SMBIOS, which a session cannot read."""
    with suppress(Refused, ValueError):
        found = UUID(fromstring(connection.getSysinfo()).findtext("system/entry[@name='uuid']", ""))
        if len(set(found.bytes)) > 1 and str(found) not in _PLACEHOLDERS:
            return found
    return None


def _markers(names: list[str]) -> list[str]:
    return [name for name in names if name.startswith(_MARKER)]
