"""Whether a back end still hears from a guest, which is asked before the guest's host is fenced."""

import subprocess
from contextlib import contextmanager
from uuid import uuid4

import pytest

from cloudsite.volumes import service
from cloudsite.volumes.drivers import programs, simulator
from cloudsite.volumes.drivers.errors import BackendDown
from tests.kit.volumes import add_backend, make_volume
from tests.kit.waiting import eventually
from tests.volumes.engines import MIB, Simulated

VOLUME = f"volume-{uuid4()}"


@pytest.fixture
def simulated(storage, monkeypatch):
    monkeypatch.setattr(simulator, "HANG_SECONDS", 0.1)
    return Simulated(storage)


@pytest.fixture(params=["on_ceph", "in_directory", "simulated"])
def engine(request):
    return request.getfixturevalue(request.param)


@contextmanager
def opened(target):
    """As a guest has it. The program ends with its input."""
    with subprocess.Popen(["qemu-io", "-f", "raw", target], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        yield


def test_a_disk_that_is_closed_or_missing_has_no_clients(engine):
    engine.driver.create(VOLUME, MIB)
    engine.write(VOLUME, 1)
    assert not engine.driver.has_clients([VOLUME, "gone"])


@pytest.mark.parametrize("fault", ["down", "hung"])
def test_a_back_end_that_is_away_does_not_say_that_it_hears_nobody(engine, fault, set_option):
    set_option(programs.TIMEOUT, 0.5)
    with getattr(engine, fault)(), pytest.raises(BackendDown):
        engine.driver.has_clients([VOLUME])


def test_ceph_hears_the_one_guest_among_several_that_runs(member, on_ceph):
    add_backend("ceph", on_ceph.access)
    stopped, running = str(uuid4()), str(uuid4())
    for server in (stopped, running):
        service.reserve(server, make_volume(member), service.Use(), ())
        assert service.begin_use(server)
        service.mark_attached(server)
    (disk,) = service.disks_of(running)

    with opened(on_ceph.locate(disk.name)):
        eventually(lambda: service.has_clients([stopped, running]), "the client to be heard")
        assert not service.has_clients([stopped, str(uuid4())])
        assert on_ceph.driver.has_clients([*(f"gone-{number}" for number in range(8)), disk.name])
    assert not service.has_clients([stopped, running])
