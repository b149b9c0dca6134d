"""The directory that holds one guest's files on one host.

Hosts may share storage, and nobody has to say so. A directory's name has a random part, so a cold copy or
a rebuilt server never meets its predecessor's files. A host comes to use another's directory in two ways:
a live migration finds that it can see the source's, or a guest is restarted from a fenced host's. Each host
that uses a directory keeps a marker file in it, and the last to leave deletes it. So `remove` is safe on
either host, at any moment.
"""

import re
import secrets
from uuid import UUID

from compute.drivers.errors import DisksMissing, DriverError
from compute.drivers.libvirt import image_cache, storage
from compute.drivers.libvirt.connection import Remote
from compute.drivers.libvirt.storage import Directory

_MARKER = "held-by-"
_TAKEN = "taken-from-"


class Folders:
    """Those of one host."""

    def __init__(self, connection: Remote, owner: UUID) -> None:
        self._connection = connection
        self._owner = owner

    def guests(self) -> set[UUID]:
        ours = re.compile(self._pool_name("([0-9a-f-]{36})"))
        names = self._connection.listStoragePools() + self._connection.listDefinedStoragePools()
        return {UUID(match[1]) for name in names if (match := ours.fullmatch(name))}

    def find(self, guest: UUID) -> Directory | None:
        folder = Directory.find(self._connection, self._pool_name(guest))
        return folder if folder and self._open(folder) else None

    def get(self, guest: UUID) -> Directory:
        if folder := self.find(guest):
            return folder
        raise DriverError(f"The disks of server {guest} are missing from its host.")

    def create(self, guest: UUID) -> Directory:
        """A new, empty one, in place of any that is there."""
        self.remove(guest)
        path = f"{storage.root(self._connection).path}/{guest}.{secrets.token_hex(4)}"
        folder = Directory.new(self._connection, self._pool_name(guest), path)
        folder.touch(self._marker)
        return folder

    def join(self, guest: UUID, theirs: Directory) -> Directory | None:
        """Use another host's directory too, if this host can see it."""
        self.remove(guest)
        storage.root(self._connection)  # Starting it may be what mounts the storage.
        folder = Directory.define(self._connection, self._pool_name(guest), theirs.path)
        # A file that is made now proves that this is the directory itself, and no copy of it.
        proof = f"proof-{secrets.token_hex(8)}"
        theirs.touch(proof)
        shared = folder.open() and proof in folder.names()
        theirs.delete(proof)
        if not shared:
            folder.forget(delete=False)
            return None
        folder.touch(self._marker)
        return folder

    def take_over(self, guest: UUID, former: UUID) -> Directory:
        """Use the directory of a host that is off, in place of any other. Its marker stays."""
        if folder := self.taken_over(guest, former):
            return folder
        self.remove(guest)
        root = storage.root(self._connection)
        paths = [f"{root.path}/{name}" for name in root.names(fresh=True) if name.startswith(f"{guest}.")]
        theirs = [path for path in paths if f"{_MARKER}{former}" in self._look_into(guest, path)]
        if not theirs:
            raise DisksMissing
        if len(theirs) > 1:
            raise DriverError(
                f"The shared storage has {len(theirs)} folders of server {guest} from its last host. "
                "An operator must remove the older ones."
            )
        folder = Directory.define(self._connection, self._pool_name(guest), theirs[0])
        if not folder.open():
            raise DisksMissing
        folder.touch(self._marker)
        folder.touch(f"{_TAKEN}{former}")
        return folder

    def taken_over(self, guest: UUID, former: UUID) -> Directory | None:
        """What `take_over` gave, even if that host has since come back and left it."""
        if (folder := self.find(guest)) and {self._marker, f"{_TAKEN}{former}"} <= set(folder.names()):
            return folder
        return None

    def remove(self, guest: UUID) -> None:
        folder = Directory.find(self._connection, self._pool_name(guest))
        if folder is None:
            return
        if last := self._open(folder) and self._leave(folder):
            for name in folder.names():
                folder.delete(name)
            image_cache.release(folder)
        folder.forget(delete=last)

    def _open(self, folder: Directory) -> bool:
        if folder.open():
            return True
        storage.root(self._connection)  # After a reboot, starting it may be what mounts the storage.
        return folder.open()

    def _look_into(self, guest: UUID, path: str) -> list[str]:
        """Under the guest's own pool's name, so that `remove` finds what a dead worker leaves."""
        folder = Directory.define(self._connection, self._pool_name(guest), path)
        names = folder.known_names() if folder.open() else []
        folder.forget(delete=False)
        return names

    def _leave(self, folder: Directory) -> bool:
        """Returns whether this host was the last to use it."""
        folder.delete(self._marker)
        return not any(name.startswith(_MARKER) for name in folder.names(fresh=True))

    @property
    def _marker(self) -> str:
        return f"{_MARKER}{self._owner}"

    def _pool_name(self, guest: UUID | str) -> str:
        return f"cloudsite-{guest}-{self._owner.hex[:8]}"
