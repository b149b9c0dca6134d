"""Real hypervisors for the in-process cloud. Mark their tests `libvirt`. See tests/libvirt/lab.py."""

import subprocess
from pathlib import Path

import pytest

from cloudsite.core.policy import SYSTEM
from compute.actions.hosts import add_hosts
from compute.store.drivers import LIBVIRT, driver_for
from compute.store.hosts import NewHost
from tests.libvirt.lab import Lab


@pytest.fixture(scope="session")
def lab():
    lab = Lab()
    try:
        lab.start()
        yield lab
    finally:
        lab.stop()


@pytest.fixture
def real_hosts(cloud, lab):
    """real1 and real2, in cell1. Their guests end with the test."""
    hosts = add_hosts(SYSTEM, "cell1", [NewHost(each.name, LIBVIRT, each.uri) for each in lab.machines])
    yield hosts
    for driver in map(driver_for, hosts):
        for guest in driver.guests():
            driver.destroy(guest.uuid)


@pytest.fixture(scope="session")
def linux():
    """A qcow2 image that boots Linux. What it does is in tests/libvirt/guest-init."""
    script = Path(__file__).parents[1] / "libvirt/make-guest"
    return Path(subprocess.run([script], check=True, stdout=subprocess.PIPE, text=True).stdout.strip())
