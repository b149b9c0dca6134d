"""Until an upgrade is final, nothing is made that release 1 would mishandle."""

from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease, Process
from compute.workflows.hosts import Inspect
from tests.kit.compute import act, compute, show
from tests.kit.hosts import enter_worker
from tests.kit.operations import unfinished


def test_features_that_release_1_would_mishandle_wait_for_the_upgrade_to_be_final(admin, boot, manage):
    server, group = boot(admin), {"server_group": {"name": "web", "policy": "affinity"}}
    CloudRelease.objects.update(finalized=1, converted=1)
    members.refresh()
    for name, arguments in (("resize", {"flavorRef": "2"}), ("migrate", None), ("shelve", None)):
        assert "finalised" in act(admin, server, name, arguments, status=409).content.decode()
    compute(admin).post("/os-server-groups", group, status=409)
    assert show(admin, server)["status"] == "ACTIVE"

    assert manage("upgrade", "finalize").status == 0
    members.refresh()
    compute(admin).post("/os-server-groups", group, status=200)
    act(admin, server, "migrate")
    assert show(admin, server)["status"] == "VERIFY_RESIZE"


def test_a_hosts_inspection_waits_for_the_fleet_and_raises_nothing(cloud):
    enter_worker("old")
    Process.objects.update(release=1, kinds=[])
    members.refresh()
    Inspect.start_on("cell1", "cell1-host1")
    assert not [each for each in unfinished() if each.kind == Inspect.kind]
