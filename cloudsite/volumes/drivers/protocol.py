"""What Cloudsite needs of a back end: named raw disks that stand alone, as far as their users can tell.

A volume, a snapshot and a cached image are each one disk. No call overwrites a disk's data, so a worker
that wakes late can at worst leave a disk behind. A revert makes a new disk, and the volume's row switches.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

GIB = 2**30
IMAGE_PREFIX = "image-"
"""How the name of a cached image begins. It is imported, and never written again."""

SizeCheck = Callable[[int], None]
"""Is told now and then how many bytes a file has so far, and raises to stop the copy."""


@dataclass(frozen=True, slots=True)
class CephAccess:
    monitors: tuple[str, ...]
    """Each is HOST:PORT, with an IPv6 address in brackets."""
    pool: str
    user: str
    """Without `client.`"""
    key: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class DirectoryAccess:
    path: str
    """The same on every worker and host. A disk is the raw file of its name there."""


@dataclass(frozen=True, slots=True)
class SimulatedAccess:
    name: str
    capacity_gb: int = 2**20


Access = CephAccess | DirectoryAccess | SimulatedAccess
"""How workers and hosts reach a back end."""


@dataclass(frozen=True, slots=True)
class Capacity:
    """In bytes."""

    total: int
    free: int


class Driver(Protocol):
    """One back end. Each call is safe to repeat, takes a bounded time, and runs outside transactions.

    Sizes are in bytes. Any call may raise a `StorageError`. A new disk appears under its name only with all
    its data. A call that finds the name taken leaves that data alone, and only grows the disk to `size`.
    A disk's format is never probed: guests write what they like.
    """

    shares_blocks: bool
    """A clone copies nothing, and is of one instant even while a guest writes."""

    def capacity(self) -> Capacity:
        """Also the cheapest proof that the back end answers."""

    def disks(self) -> dict[str, int]:
        """The size of each whole disk, by name. It may include disks that are not Cloudsite's."""

    def has_clients(self, names: Sequence[str]) -> bool:
        """Whether it still hears from a client that has one of these disks open for writing.

        A back end that cannot hear clients says no, but only after it has shown that it answers.
        """

    def create(self, name: str, size: int) -> None:
        """A disk that reads as zeros."""

    def import_image(self, name: str, image: Path, disk_format: str, size: int) -> None:
        """From a `raw`, `qcow2` or `iso` file that the Image service has checked."""

    def clone(self, source: str, name: str, size: int) -> None:
        """`size` is at least the source's. Either disk can then be changed or deleted without the other."""

    def rename(self, source: str, name: str) -> None:
        """If `name` is taken, nothing changes."""

    def grow(self, name: str, size: int) -> None:
        """It never shrinks a disk, and works while a guest has it."""

    def export(self, name: str, target: Path, disk_format: str, check_size: SizeCheck) -> None:
        """Write the disk to a `raw` or `qcow2` file on this machine."""

    def delete(self, name: str) -> None:
        """A disk that is already gone is no error."""

    def tidy(self) -> None:
        """Remove what dead workers left half made, and what was kept only for clones that are gone."""
