import pytest

from cloudsite.volumes.drivers import probes
from cloudsite.volumes.drivers.ceph import Ceph
from tests.volumes.engines import OnCeph, private_share


@pytest.fixture(scope="session")
def _own_pool(ceph):
    access = ceph.add_pool("contract")
    probes.exercise(Ceph(access))  # As `storage add` does. It leaves the pool with a trash.
    return access


@pytest.fixture
def on_ceph(ceph, _own_pool):
    engine = OnCeph(ceph, _own_pool)
    yield engine
    for name in engine.rbd("ls").split():
        engine.driver.delete(name)


@pytest.fixture
def in_directory(tmp_path):
    with private_share(tmp_path) as engine:
        yield engine
