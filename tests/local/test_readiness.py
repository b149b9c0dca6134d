"""What `up` means by "ready"."""

import pytest

from tests.kit.live import BUSY, LiveCloud

pytestmark = [pytest.mark.live, pytest.mark.extended]


def test_the_api_knows_of_the_workers_when_up_says_that_it_is_ready(tmp_path):
    # A process learns of the others when it joins and at each heartbeat. Here no heartbeat comes to help.
    settings = BUSY | {"CLOUDSITE_HEARTBEAT_SECONDS": "300", "CLOUDSITE_PROCESS_DOWN_SECONDS": "3000"}
    with LiveCloud(tmp_path / "cloud", "--postgres", "--cells=1", settings=settings) as cloud:
        hosts = cloud.admin.get("/cloudsite/v1/hosts", expect=200).json()["hosts"]
        assert [host["state"] for host in hosts] == ["up", "up"]
