"""A volume's size follows its disk's when a step that grows it is repeated."""

import pytest

from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.store import backends, simulator
from tests.kit.operations import run_operations
from tests.kit.volumes import cinder, make_volume


@pytest.mark.parametrize("size", [1, 2], ids=["before the disk grew", "after a lost attempt grew it"])
def test_a_back_end_that_fills_up_leaves_the_volume_as_large_as_its_disk(member, storage, size):
    volume, driver = make_volume(member), backends.driver_for(storage)
    cinder(member).post(f"/volumes/{volume.pk}/action", {"os-extend": {"new_size": 2}}, status=202)
    driver.grow(volume.disk, size * GIB)
    simulator.set_fault(storage, Fault.FULL)
    run_operations()
    volume.refresh_from_db()
    assert (volume.status, volume.size, driver.disks()[volume.disk]) == ("available", size, size * GIB)
