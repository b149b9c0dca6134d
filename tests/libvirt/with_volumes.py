"""Volumes for guests that a test builds through a host's driver, and a shell in a Linux guest."""

import re
import secrets
import subprocess
from dataclasses import replace
from pathlib import Path

from cloudsite.core.db import CONTROL, transaction
from cloudsite.volumes import seed, service
from cloudsite.volumes.drivers.protocol import GIB, CephAccess
from cloudsite.volumes.store import backends
from compute.drivers.libvirt.connection import connect
from tests.kit.volumes import add_backend, make_volume
from tests.kit.waiting import eventually

SHELL = """
stty -echo </dev/ttyS0
named() { grep -l "^${1:0:20}" /sys/block/vd*/serial 2>/dev/null | cut -d / -f 4; }
disk() { until name=$(named "$1") && [ -b "/dev/$name" ]; do sleep 0.1; done; echo "/dev/$name"; }
echo "shell ready"
while read -r line; do eval "$line"; done </dev/ttyS0
"""
"""User data that runs each line from the serial port. virtio passes on 20 characters of a serial."""


class Storage:
    """The only back end of the in-process cloud. Without an `access` it is simulated."""

    def __init__(self, person, access=None, ceph=None):
        self.person, self.access, self.ceph = person, access, ceph
        self.driver = backends.driver_for(add_backend("tested", access) if access else seed.seed())

    def disk_for(self, guest, *, is_root=False, **order):
        """A new volume, which the guest's server holds."""
        volume = make_volume(self.person, **order)
        with transaction(CONTROL):
            service.reserve(str(guest.uuid), volume, service.Use(is_root=is_root), ())
        assert service.begin_use(str(guest.uuid))
        (disk,) = service.disks_of(str(guest.uuid), str(volume.pk))
        return disk

    def give(self, guest, **order):
        """The guest, with one more volume."""
        return replace(guest, volumes=(*guest.volumes, self.disk_for(guest, **order)))

    def boot(self, guest):
        """The guest, booting from a volume that holds its image."""
        return replace(self.give(guest, is_root=True, image_id=guest.image_id), image_id="")

    def blank(self, size=GIB):
        self.driver.create(name := f"copy-{secrets.token_hex(4)}", size)
        return name

    def file(self, name):
        return Path(self.access.path) / name

    def write(self, name, byte):
        """Fill the start of a disk that no guest has."""
        self._qemu_io(name, f"write -P {byte} 0 64k")

    def assert_holds(self, name, byte):
        self._qemu_io(name, f"read -P {byte} 0 64k", "--force-share", "--read-only")

    def _qemu_io(self, name, command, *options):
        disk = self.ceph.locate(name) if isinstance(self.access, CephAccess) else self.file(name)
        subprocess.run(["qemu-io", "--format=raw", *options, "-c", command, disk], check=True, timeout=60)


class Shell:
    """In a Linux guest whose user data is `SHELL`. `console` returns its log, and `uri` its host's."""

    def __init__(self, guest, console, uri):
        self._guest, self._console, self._uri = guest, console, uri

    def run(self, command):
        """What the command printed, as one line."""
        eventually(lambda: "shell ready" in self._console().rpartition("hostname:")[2], "a shell", 180)
        connection, mark = connect(self._uri()), secrets.token_hex(4)
        stream = connection.newStream()
        connection.lookupByUUIDString(str(self._guest)).openConsole(None, stream)
        try:
            stream.send(f"echo {mark}: $({command}) :{mark}\n".encode())
            answer = eventually(lambda: re.search(f"{mark}:(.*):{mark}", self._console()), command, 120)
        finally:
            stream.abort()
        return answer[1].strip()

    def sees(self, volume):
        return bool(self.run(f"named {volume}"))

    def write(self, volume, text):
        """Past the files that a boot volume starts with. Returns whether it could."""
        return (
            self.run(f"echo {text} | dd of=$(disk {volume}) bs=1M seek=200 conv=fsync 2>&-; echo $?") == "0"
        )

    def read(self, volume):
        return self.run(f"dd if=$(disk {volume}) bs=4k skip=51200 count=1 iflag=direct 2>&- | head -n 1")

    def size(self, volume):
        return int(self.run(f"blockdev --getsize64 $(disk {volume})"))


def secrets_on(machine):
    return {secret.UUIDString() for secret in connect(machine.uri).listAllSecrets()}
