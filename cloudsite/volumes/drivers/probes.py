"""Small disks that prove a real back end to work. One that a dead worker leaves is removed by `tidy`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cloudsite.volumes.drivers.ceph import Ceph
from cloudsite.volumes.drivers.directory import Directory
from cloudsite.volumes.drivers.errors import BackendDown, StorageError

SIZE = 2**20


@contextmanager
def blank(driver: Ceph | Directory) -> Iterator[str]:
    """Its name. If the block ends without a `StorageError`, the back end has answered after it too."""
    with _name(driver) as name:
        driver.create(name, SIZE)
        yield name


def exercise(driver: Ceph | Directory) -> None:
    """Import, clone and export, which between them need every program and right that volumes do.

    Its deletes also give a Ceph pool its trash, which a full pool needs and could no longer make.
    """
    data = b"probe..." * 512
    with tempfile.TemporaryDirectory() as folder, _name(driver) as first, _name(driver) as second:
        (file := Path(folder, "in")).write_bytes(data)
        driver.import_image(first, file, "raw", len(data))
        driver.clone(first, second, SIZE)
        driver.export(second, copy := Path(folder, "out"), "raw", lambda _: None)
        if copy.read_bytes() != data.ljust(SIZE, b"\0"):
            raise StorageError("It gave back other bytes than it was given.")


@contextmanager
def _name(driver: Ceph | Directory) -> Iterator[str]:
    name, answers = driver.temporary_name("probe"), True
    try:
        yield name
    except BackendDown:
        answers = False
        raise
    finally:
        if answers:
            driver.delete(name)
