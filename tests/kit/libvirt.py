"""Real hypervisors for the in-process cloud. Mark their tests `libvirt`. See tests/libvirt/lab.py."""

import pytest

from cloudsite.core.policy import SYSTEM
from compute.actions.hosts import add_hosts
from compute.store.drivers import LIBVIRT, driver_for
from compute.store.hosts import NewHost
from tests.kit.live import LiveCloud
from tests.libvirt.images import built
from tests.libvirt.lab import Lab
from tests.libvirt.on_ovn import ROUTER, OvnLab, ReachableServer
from tests.libvirt.servers import upload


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
    return built("make-guest")


@pytest.fixture(scope="module")
def chassis_lab(lab):
    """The lab's machines are OVN chassis, for the length of a module. See tests/libvirt/on_ovn.py."""
    with OvnLab() as ovn:
        ovn.start(lab)
        yield ovn


@pytest.fixture(scope="module")
def cloud_on_ovn(lab, chassis_lab, tmp_path_factory):
    """`up --libvirt`, with both machines."""
    first, second = lab.machines
    # A busy machine must not look like an outage.
    settings = {**chassis_lab.central.variables, "CLOUDSITE_HOST_TIMEOUT_SECONDS": "20"}
    settings["CLOUDSITE_DNS_SERVERS"] = ROUTER  # So that no guest asks for a host beyond the lab.
    folder = tmp_path_factory.mktemp("ovn") / "cloud"
    with LiveCloud(folder, "--cells=1", f"--libvirt={first.uri}", settings=settings) as cloud:
        cloud.manage("host", "add", "cell1-host2", "--cell=cell1", f"--libvirt={second.uri}")
        flavor = {"id": "small", "name": "small", "ram": 128, "vcpus": 1, "disk": 1}
        cloud.admin.post("/compute/v2.1/flavors", json={"flavor": flavor}, expect=200)
        yield cloud


@pytest.fixture(scope="module")
def server_on_ovn(cloud_on_ovn, lab, chassis_lab, linux):
    server = ReachableServer(cloud_on_ovn, lab, chassis_lab, upload(cloud_on_ovn.admin, linux))
    yield server
    server.admin.delete_server(server.id)
