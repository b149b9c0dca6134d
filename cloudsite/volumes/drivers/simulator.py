"""A back end that stores no data. Its disks' sizes and its injected fault are kept in a `Storage`."""

import time
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from cloudsite.core import qcow2
from cloudsite.core.db import outside_transaction
from cloudsite.core.operations.workflow import confirm_lease
from cloudsite.volumes.drivers.errors import BackendDown, BackendFull, NoSuchDisk
from cloudsite.volumes.drivers.protocol import GIB, Capacity, SimulatedAccess, SizeCheck

HANG_SECONDS = 10.0
"""How long a call to a hung back end takes to time out."""
EXPORT_SIZE = 2**20


class Fault(StrEnum):
    DOWN = "down"
    HUNG = "hung"
    FULL = "full"


class Storage(Protocol):
    """One back end's state, which every process shares. Each call is atomic."""

    def fault(self) -> str | None: ...
    def sizes(self) -> dict[str, int]: ...
    def size(self, name: str) -> int | None: ...
    def put(self, name: str, size: int) -> None:
        """Add the disk, or grow it."""

    def remove(self, name: str) -> None: ...


class Simulator:
    shares_blocks = True

    def __init__(self, access: SimulatedAccess, storage: Storage) -> None:
        self._access = access
        self._storage = storage

    def capacity(self) -> Capacity:
        total = self._access.capacity_gb * GIB
        return Capacity(total, 0 if self._call() == Fault.FULL else total)

    def disks(self) -> dict[str, int]:
        self._call()
        return self._storage.sizes()

    def has_clients(self, names: Sequence[str]) -> bool:
        self._call()
        return False

    def create(self, name: str, size: int) -> None:
        if self._call() == Fault.FULL:
            raise BackendFull("It has been told to act full.")
        self._storage.put(name, size)

    def import_image(self, name: str, image: Path, disk_format: str, size: int) -> None:
        self.create(name, size)

    def clone(self, source: str, name: str, size: int) -> None:
        if self._storage.size(name) is None:
            self._size_of(source)
        self.create(name, size)

    def rename(self, source: str, name: str) -> None:
        self._call()
        if self._storage.size(name) is None:
            self._storage.put(name, self._size_of(source))
            self._storage.remove(source)

    def grow(self, name: str, size: int) -> None:
        self._size_of(name)
        self.create(name, size)

    def export(self, name: str, target: Path, disk_format: str, check_size: SizeCheck) -> None:
        """A small blank disk stands for the data."""
        self._call()
        self._size_of(name)
        target.write_bytes(qcow2.disk(EXPORT_SIZE) if disk_format == "qcow2" else bytes(EXPORT_SIZE))
        check_size(target.stat().st_size)

    def delete(self, name: str) -> None:
        self._call()
        self._storage.remove(name)

    def tidy(self) -> None:
        self._call()

    def _size_of(self, name: str) -> int:
        if (size := self._storage.size(name)) is None:
            raise NoSuchDisk(f"There is no disk {name}.")
        return size

    def _call(self) -> str | None:
        outside_transaction("A call to a back end")
        confirm_lease()
        gives_up_at = time.monotonic() + HANG_SECONDS
        while (fault := self._storage.fault()) == Fault.HUNG and time.monotonic() < gives_up_at:
            time.sleep(0.05)
        if fault in (Fault.DOWN, Fault.HUNG):
            raise BackendDown(f"It has been told to act {fault}.")
        return fault
