"""`manage.py local` on simulated hosts."""

import pytest

from tests.kit.live import BUSY, LiveCloud
from tests.kit.waiting import eventually
from tests.local.test_up import refusal

pytestmark = pytest.mark.live

HOST = "OS-EXT-SRV-ATTR:host"
HASTY = {"CLOUDSITE_HOST_CHECK_SECONDS": "0.2", "CLOUDSITE_HOST_CONFIRM_SECONDS": "0"}


def troubled(cloud):
    return [line for line in cloud.manage("local", "status").stdout.splitlines() if "-host" in line]


def bmc(cloud, host):
    return cloud.admin.get(f"/baremetal/v1/nodes/{host}-bmc", version="1.60", expect=200).json()


def test_a_protected_server_outlives_its_host_which_is_then_restored(tmp_path):
    with LiveCloud(tmp_path / "cloud", "--cells=1", settings=BUSY | HASTY) as cloud:
        admin = cloud.admin
        server = admin.boot(host="cell1-host1", metadata={"HA_Enabled": "True"})
        assert cloud.local("stop", "cell1-host1") == "cell1-host1 is off."
        assert bmc(cloud, "cell1-host1")["power_state"] == "power off"
        assert troubled(cloud) == ["cell1-host1 off"]

        eventually(lambda: admin.wait_for_status(server, "ACTIVE")[HOST] == "cell1-host2", "its restart")
        assert cloud.local("start", "cell1-host1").endswith("Next: host restore cell1-host1")
        assert "takes servers again" in cloud.manage("host", "restore", "cell1-host1").stdout
        assert troubled(cloud) == []
        assert cloud.sql("cell1", "SELECT host FROM compute_simulatedguest") == [("cell1-host2",)]


@pytest.mark.extended
@pytest.mark.parametrize("options", [[], ["--postgres"]], ids=["sqlite", "postgres"])
def test_status_tells_of_a_frozen_host_and_does_not_wait_for_a_frozen_cell(tmp_path, options):
    with LiveCloud(tmp_path / "cloud", *options, settings=BUSY) as cloud:
        for host in ("cell1-host1", "cell2-host1"):
            assert cloud.local("freeze", host) == f"{host} is frozen."
        with cloud.outage("freeze", "cell2"):
            assert troubled(cloud) == ["cell1-host1 frozen"]
            assert "Cell cell2 is down" in refusal(cloud, "local", "thaw", "cell2-host1")
        assert cloud.local("thaw", "cell1-host1") == "cell1-host1 is running."
        assert troubled(cloud) == ["cell2-host1 frozen"]


@pytest.mark.extended
def test_hosts_without_bmcs_get_them_at_the_next_start_and_one_that_is_unlinked_stays_so(tmp_path):
    linked = "SELECT name FROM compute_host WHERE node_name = name || '-bmc' ORDER BY name"
    with LiveCloud(tmp_path / "cloud", "--cells=1", settings={"CLOUDSITE_SIMULATE_BMCS": "false"}) as cloud:
        assert cloud.sql("cell1", linked) == []
    with LiveCloud(tmp_path / "cloud") as cloud:
        assert cloud.sql("cell1", linked) == [("cell1-host1",), ("cell1-host2",)]
        cloud.manage("host", "set", "cell1-host1", "--no-node")
    with LiveCloud(tmp_path / "cloud", "--hosts=3") as cloud:
        assert cloud.sql("cell1", linked) == [("cell1-host2",), ("cell1-host3",)]
