"""A back end that its operator has given up. It has no disks, so its volumes can only be deleted."""

from collections.abc import Sequence
from pathlib import Path

from cloudsite.volumes.drivers.errors import BackendLost
from cloudsite.volumes.drivers.protocol import Capacity, SizeCheck


class Lost:
    shares_blocks = True

    def capacity(self) -> Capacity:
        raise BackendLost

    def disks(self) -> dict[str, int]:
        return {}

    def has_clients(self, names: Sequence[str]) -> bool:
        return False

    def create(self, name: str, size: int) -> None:
        raise BackendLost

    def import_image(self, name: str, image: Path, disk_format: str, size: int) -> None:
        raise BackendLost

    def clone(self, source: str, name: str, size: int) -> None:
        raise BackendLost

    def rename(self, source: str, name: str) -> None:
        raise BackendLost

    def grow(self, name: str, size: int) -> None:
        raise BackendLost

    def export(self, name: str, target: Path, disk_format: str, check_size: SizeCheck) -> None:
        raise BackendLost

    def delete(self, name: str) -> None:
        """Whatever is left of the data stays where it is."""

    def tidy(self) -> None:
        """There is nothing to reach."""
