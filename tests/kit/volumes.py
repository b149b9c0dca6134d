"""Back ends, and volumes made on them without the API. Ceph's cluster is in `ceph.py`."""

import shutil
import tempfile
from pathlib import Path

import pytest

from cloudsite.volumes import seed, service
from cloudsite.volumes.drivers.directory import Directory
from cloudsite.volumes.drivers.protocol import DirectoryAccess
from cloudsite.volumes.store import backends, volumes
from tests.kit.operations import run_operations


def make_volume(person, size=1, **order):
    """An available volume. `order` holds the fields of an `Order`."""
    volume = volumes.create(service.resolve(person.caller, service.Order(size=size, **order)))
    run_operations()
    volume.refresh_from_db()
    return volume


@pytest.fixture
def storage(cloud):
    return seed.seed()


def add_backend(name, access):
    """A real back end, which no host has been checked for."""
    return backends.add(name, access, backends.real_driver(access).capacity())


@pytest.fixture
def share():
    """The access to an empty directory back end. The libvirt lab's QEMU reaches it by the same path."""
    folder = Path(tempfile.mkdtemp(prefix="cloudsite-share-", dir="/tmp"))
    folder.chmod(0o755)
    access = DirectoryAccess(str(folder))
    Directory(access).mark()
    yield access
    shutil.rmtree(folder)


def cinder(person, version="3.45"):
    """That person's client of the volume API."""
    return person.under("/volume/v3").at(f"volume {version}")
