"""Each kind of back end with one face: its driver, a look at it from outside, and its faults."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from cloudsite.local.processes import Process
from cloudsite.volumes.drivers.ceph import Ceph
from cloudsite.volumes.drivers.directory import Directory
from cloudsite.volumes.drivers.directory_files import MARKER
from cloudsite.volumes.drivers.protocol import CephAccess, DirectoryAccess
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.store import backends, simulator
from tests.kit.waiting import eventually

MIB = 2**20
BLOCK = 2**16


def qemu_io(target, *commands, disk_format="raw"):
    arguments = [f"--cmd={each}" for each in commands]
    done = subprocess.run(["qemu-io", "-f", disk_format, *arguments, target], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def describe(file):
    return json.loads(subprocess.check_output(["qemu-img", "info", "--output=json", file]))


class Real:
    def write(self, disk, byte, at=0, length=BLOCK):
        """As a guest would."""
        qemu_io(self.locate(disk), f"write -P {byte} {at} {length}")

    def check(self, disk, blocks):
        """`blocks` has, by offset, the byte that the block there must be filled with."""
        qemu_io(self.locate(disk), *(f"read -P {byte} {at} {BLOCK}" for at, byte in blocks.items()))


class OnCeph(Real):
    def __init__(self, cluster, access):
        self.cluster, self.access, self.driver = cluster, access, Ceph(access)

    def rbd(self, *arguments):
        return self.cluster.rbd(*arguments, pool=self.access.pool)

    def locate(self, disk):
        return self.cluster.locate(disk, self.access.pool)

    def contents(self):
        return self.cluster.images(self.access.pool)

    def hung(self):
        return self.cluster.frozen()

    @contextmanager
    def down(self):
        """Nothing listens at its monitor's address."""
        self.driver = Ceph(CephAccess(("127.0.0.1:1",), self.access.pool, self.access.user, self.access.key))
        yield
        self.driver = Ceph(self.access)

    @contextmanager
    def full(self):
        def is_full():
            pools = self.cluster.ceph("osd", "pool", "ls", "detail")
            return any("full" in p["flags_names"] for p in pools if p["pool_name"] == self.access.pool)

        self.cluster.ceph("osd", "pool", "set-quota", self.access.pool, "max_bytes", "1")
        try:
            eventually(is_full, "the quota to bite")
            yield
        finally:
            self.cluster.ceph("osd", "pool", "set-quota", self.access.pool, "max_bytes", "0")
            eventually(lambda: not is_full(), "the quota to be lifted")


class InDirectory(Real):
    def __init__(self, holder, mount):
        self._holder, self._mount = holder, mount
        self.path = Path(f"/proc/{holder}/root{mount}/share")
        self.access = DirectoryAccess(str(self.path))
        self.driver = Directory(self.access)

    def locate(self, disk):
        return str(self.path / disk)

    def contents(self):
        return sorted(set(os.listdir(self.path)) - {MARKER})

    @contextmanager
    def hung(self):
        """Opening a pipe blocks, as any call on a hung mount does."""
        (self.path / MARKER).unlink()
        os.mkfifo(self.path / MARKER)
        try:
            yield
        finally:
            writer = os.open(self.path / MARKER, os.O_RDWR)  # It frees those that wait.
            (self.path / "new").touch()
            (self.path / "new").replace(self.path / MARKER)
            os.close(writer)

    @contextmanager
    def down(self):
        """Only an empty mount point is there."""
        away = self.path.rename(self.path.with_name("unmounted"))
        self.path.mkdir()
        yield
        self.path.rmdir()  # It fails if anything was made there.
        away.rename(self.path)

    @contextmanager
    def full(self):
        room = os.statvfs(self.path)
        self._remount((room.f_blocks - room.f_bfree) * room.f_frsize)
        yield
        self._remount("4g")

    def _remount(self, size):
        command = ["mount", "-o", f"remount,size={size}", self._mount]
        subprocess.run(["nsenter", "--mount", f"--target={self._holder}", *command], check=True)


@contextmanager
def private_share(folder):
    """On a file system of its own, which goes when its process does."""
    script = 'mount -t tmpfs -o size=4g tmpfs "$0" && mkdir "$0/share" && echo ready && exec sleep infinity'
    (mount := folder / "mount").mkdir()
    holder = Process(["unshare", "--mount", "sh", "-c", script, mount], log=folder / "mount.log")
    try:
        holder.wait_until(lambda: "ready" in holder.output, "A file system")
        engine = InDirectory(holder.pid, mount)
        engine.driver.mark()
        yield engine
    finally:
        holder.kill()


class Simulated:
    """It has no bytes to write or check."""

    def __init__(self, backend):
        self.backend, self.driver = backend, backends.driver_for(backend)

    def write(self, disk, *_):
        assert disk in self.contents()

    check = write

    def contents(self):
        return sorted(simulator.Rows(self.backend).sizes())

    def hung(self):
        return self._with(Fault.HUNG)

    def down(self):
        return self._with(Fault.DOWN)

    def full(self):
        return self._with(Fault.FULL)

    @contextmanager
    def _with(self, fault):
        simulator.set_fault(self.backend, fault)
        yield
        simulator.set_fault(self.backend, None)
