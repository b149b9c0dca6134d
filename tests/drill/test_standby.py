"""The runbook's "Failing over": the control database's primary goes silent under load."""

import pytest

from cloudsite.local.folder import POSTGRES_DATABASE
from tests.chaos.load import Load
from tests.chaos.servers import SERVERS
from tests.chaos.verdict import CELLS
from tests.drill import verdict
from tests.kit.live import BUSY, LiveCloud
from tests.kit.servers import Standby
from tests.kit.waiting import eventually

PARTS = ("api", "worker1", "worker2")
WRITES = ("boot", "claim", "allocate")


class CloudWithStandby(LiveCloud):
    standby = None

    def use(self, standby):
        self.standby = standby
        self.folder.update_settings({"CLOUDSITE_DATABASE_URL": standby.url_of_both(POSTGRES_DATABASE)})
        for action in ("stop", "start"):
            for part in PARTS:
                self.local(action, part)

    def database_url(self, name):
        return self.standby.url(POSTGRES_DATABASE) if name == "control" else super().database_url(name)


def wait_for_more_writes(load):
    before = load.tally
    eventually(
        lambda: all((load.tally - before)[verb, "acknowledged"] >= 2 for verb in WRITES), "writes to succeed"
    )


def confirm_resizes(admin):
    waiting = admin.get(f"{SERVERS}?all_tenants=1&status=VERIFY_RESIZE", expect=200).json()["servers"]
    for server in waiting:
        admin.post(f"{SERVERS}/{server['id']}/action", json={"confirmResize": None}, expect=204)


@pytest.mark.live
@pytest.mark.long
def test_a_standby_that_is_promoted_under_load_takes_over_with_no_restart_and_nothing_lost(tmp_path):
    settings = BUSY | {"CLOUDSITE_CONTROL_TIMEOUT": "5", "CLOUDSITE_LEASE_SECONDS": "5"}
    shape = ("--postgres", "--hosts=3", "--migration-seconds=0.5")
    with (
        CloudWithStandby(tmp_path / "cloud", *shape, settings=settings) as cloud,
        Standby(tmp_path / "standby", cloud.folder.cluster("control")) as standby,
    ):
        standby.make_synchronous()
        cloud.use(standby)
        load, pids = Load(cloud, seed=1), [cloud.pid(part) for part in PARTS]
        load.start()
        try:
            wait_for_more_writes(load)
            cloud.local("freeze", "control")
            standby.promote()
            wait_for_more_writes(load)
        finally:
            load.stop()

        assert load.violations() == []
        assert [cloud.pid(part) for part in PARTS] == pids
        assert "The control database" in (cloud.folder.logs / "api.log").read_text()
        confirm_resizes(cloud.admin)
        verdict.check(cloud, cloud.database_url("control"), [cloud.database_url(cell) for cell in CELLS])
