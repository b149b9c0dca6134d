"""Directories and files on a host, through libvirt's pools and volumes."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from xml.etree.ElementTree import Element, fromstring

import libvirt

from compute.drivers.errors import DriverError
from compute.drivers.libvirt import uris
from compute.drivers.libvirt.connection import Refused, Remote, tolerating
from compute.drivers.libvirt.markup import element, render

ROOT_POOL = "cloudsite"
CHUNK = 2**18

_SYSTEM_ROOT = "/var/lib/libvirt/images/cloudsite"
# SELinux lets virtlogd, which writes the consoles' logs, make no file under /var/lib/libvirt/images.
_SELINUX_ROOT = "/var/lib/libvirt/cloudsite"
_SESSION_ROOT = ".local/share/libvirt/images/cloudsite"
# libvirt buffers a download as fast as it arrives, so a large file is asked for in parts.
_WINDOW = 2**25


class Directory:
    def __init__(self, connection: Remote, pool: Remote) -> None:
        self.connection = connection
        self.pool = pool
        self._is_new = False

    @classmethod
    def find(cls, connection: Remote, name: str) -> "Directory | None":
        with tolerating(libvirt.VIR_ERR_NO_STORAGE_POOL):
            return cls(connection, connection.storagePoolLookupByName(name))
        return None

    @classmethod
    def define(cls, connection: Remote, name: str, path: str) -> "Directory":
        """Only the record. `open` or `make` comes next."""
        return cls(connection, connection.storagePoolDefineXML(render(pool_xml(name, path))))

    @classmethod
    def new(cls, connection: Remote, name: str, path: str) -> "Directory":
        """One that is not there yet. To see what QEMU or another host adds later, `find` it again."""
        directory = cls.define(connection, name, path)
        directory.pool.create(libvirt.VIR_STORAGE_POOL_CREATE_WITH_BUILD)
        directory.path, directory._is_new = path, True
        return directory

    @cached_property
    def path(self) -> str:
        return fromstring(self.pool.XMLDesc()).findtext("target/path", "")

    def open(self) -> bool:
        """False if the directory is not there."""
        if not self.pool.isActive():
            with suppress(Refused):
                self.pool.create()
            return bool(self.pool.isActive())
        return True

    def make(self) -> None:
        if not self.open():
            with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):  # Another worker was quicker.
                self.pool.create(libvirt.VIR_STORAGE_POOL_CREATE_WITH_BUILD)

    def forget(self, *, delete: bool) -> None:
        """Drop the pool, and if asked its directory, which must be empty."""
        if self.open():
            self.pool.destroy()
            if delete:
                with tolerating(libvirt.VIR_ERR_SYSTEM_ERROR):  # A host that shares it was quicker.
                    self.pool.delete(libvirt.VIR_STORAGE_POOL_DELETE_NORMAL)
        self.pool.undefine()

    def names(self, *, fresh: bool = False) -> list[str]:
        """With the files that QEMU or another host has made.

        libvirt will not look while it builds a volume. Then its last list has to do, unless `fresh`.
        """
        if fresh or not self._is_new:
            with nullcontext() if fresh else tolerating(libvirt.VIR_ERR_INTERNAL_ERROR):
                self.pool.refresh()
        return self.known_names()

    def known_names(self) -> list[str]:
        """As libvirt last saw them, with those that it has made since. It need not read every file."""
        return sorted(self.pool.listVolumes())

    def size(self, name: str) -> int:
        """Of the file."""
        return int(self._volume(name).infoFlags(libvirt.VIR_STORAGE_VOL_GET_PHYSICAL)[2])

    def capacity(self, name: str) -> int:
        """Of the disk that the file holds."""
        return int(self._volume(name).info()[1])

    def describe(self, name: str) -> Element:
        return fromstring(self._volume(name).XMLDesc())

    def modified_at(self, name: str) -> float:
        return float(self.describe(name).findtext("target/timestamps/mtime", "inf"))

    def touch(self, name: str) -> None:
        with tolerating(libvirt.VIR_ERR_STORAGE_VOL_EXIST):
            self.pool.createXML(_volume_xml(name, "raw", 0))

    def create_disk(self, name: str, capacity: int, backing: str | None = None) -> None:
        """`backing` is the path of a cached image, whose extension names its format."""
        self.pool.createXML(_volume_xml(name, "qcow2", capacity, backing))

    def grow(self, name: str, capacity: int) -> None:
        if capacity > self.capacity(name):
            self._volume(name).resize(capacity)

    def flatten(self, name: str, into: str) -> None:
        """Copy a disk that is not in use, with what it takes from its backing file."""
        self.pool.patiently.createXMLFrom(_volume_xml(into, "qcow2", self.capacity(name)), self._volume(name))

    def delete(self, name: str) -> None:
        with tolerating(libvirt.VIR_ERR_NO_STORAGE_VOL):
            self._volume(name).delete(libvirt.VIR_STORAGE_VOL_DELETE_NORMAL)

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        """Make a new file."""
        volume = self.pool.createXML(_volume_xml(name, "raw", 0))
        with self._stream() as stream:
            volume.upload(stream, 0, 0)
            for chunk in chunks:
                while chunk:
                    chunk = chunk[stream.send(chunk[:CHUNK]) :]

    def read(self, name: str, offset: int = 0) -> Iterator[bytes]:
        volume, received = self._volume(name), _WINDOW
        while received == _WINDOW:
            received = 0
            with self._stream() as stream:
                volume.download(stream, offset, _WINDOW)
                while chunk := stream.recv(CHUNK):
                    received += len(chunk)
                    yield chunk
            offset += received

    def _volume(self, name: str) -> Remote:
        volume: Remote = self.pool.storageVolLookupByName(name)
        return volume

    @contextmanager
    def _stream(self) -> Iterator[Remote]:
        stream = self.connection.newStream()
        try:
            yield stream
        except BaseException:
            stream.begin("abort")
            raise
        stream.patiently.finish()


def root(connection: Remote) -> Directory:
    """The pool that holds everything. An operator may define it; otherwise it is made in the usual place."""
    directory = Directory.find(connection, ROOT_POOL)
    if directory is None:
        try:
            directory = Directory.define(connection, ROOT_POOL, _usual_root(connection))
        except Refused:
            if (directory := Directory.find(connection, ROOT_POOL)) is None:
                raise
    directory.make()
    return directory


def pool_xml(name: str, path: str) -> Element:
    # QEMU runs as another user, and must be able to pass through.
    target = element("target", element("path", path), element("permissions", element("mode", "0711")))
    return element("pool", element("name", name), target, type="dir")


def uses_selinux(connection: Remote) -> bool:
    return fromstring(connection.getCapabilities()).find("host/secmodel[model='selinux']") is not None


def _usual_root(connection: Remote) -> str:
    if not uris.is_session(connection.getURI()):
        return _SELINUX_ROOT if uses_selinux(connection) else _SYSTEM_ROOT
    if home := _session_home(connection):
        return f"{home.rstrip('/')}/{_SESSION_ROOT}"
    raise DriverError(
        f"It has no storage pool {ROOT_POOL}, and its session has no home directory. "
        f"Make one there: virsh pool-define-as {ROOT_POOL} dir --target DIRECTORY"
    )


def _session_home(connection: Remote) -> str | None:
    """libvirt has no call that tells, but it shows the command that would start a guest, with its HOME."""
    system = element("os", element("type", "hvm", arch="x86_64"))
    empty = element("domain", element("name", ROOT_POOL), element("memory", 8192), system, type="qemu")
    words = shlex.split(connection.domainXMLToNative("qemu-argv", render(empty)))
    return next((word.removeprefix("HOME=") for word in words if word.startswith("HOME=/")), None)


def _volume_xml(name: str, format: str, capacity: int, backing: str | None = None) -> str:
    target = element("target", element("format", type=format))
    if format == "qcow2":
        target.append(element("compat", "1.1"))
    volume = element(
        "volume", element("name", name), element("capacity", capacity), element("allocation", 0), target
    )
    if backing:
        backing_format = element("format", type=backing.rpartition(".")[2])
        volume.append(element("backingStore", element("path", backing), backing_format))
    return render(volume)
