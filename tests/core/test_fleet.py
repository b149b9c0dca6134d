import pytest

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet import members
from cloudsite.core.fleet.membership import Membership
from cloudsite.core.fleet.models import Role
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.models import CloudRelease, Process
from cloudsite.core.operations import actions
from cloudsite.core.operations.execution import after
from tests.core.samples import Errand

pytestmark = pytest.mark.usefixtures("cloud")


def enter(name, role=Role.WORKER, databases=None, **record):
    membership = Membership(name, role, databases)
    membership.enter()
    Process.objects.filter(name=name).update(name=name, **record)
    members.refresh()
    return membership


def test_the_fleet_knows_which_live_workers_serve_a_cell():
    enter("all")
    enter("one", databases=["cell1"])
    enter("silent", heartbeat_at=after(-3600))
    enter("api", Role.API)
    enter("gone").leave()
    fleet = members.refresh()
    assert [worker.name for worker in fleet.workers("cell1")] == ["all", "one"]
    assert [worker.name for worker in fleet.workers("cell2")] == ["all"]


@pytest.mark.parametrize(
    ("cloud_is", "reason"),
    [
        ({"expanded": RELEASE - 1, "finalized": RELEASE - 1}, "upgrade expand"),
        ({"expanded": RELEASE + 1, "finalized": RELEASE + 1}, "is final"),
        ({"expanded": RELEASE + 2}, "too old for the schema"),
    ],
)
def test_a_process_of_the_wrong_release_refuses_to_start(cloud_is, reason):
    CloudRelease.objects.update(**cloud_is)
    with pytest.raises(Conflict, match=reason):
        enter("one")
    assert not Process.objects.exists()


def test_only_neighbouring_releases_run_together():
    CloudRelease.objects.update(expanded=RELEASE + 1)
    enter("next", release=RELEASE + 1)
    enter("far", release=RELEASE + 2)
    with pytest.raises(Conflict, match="far runs release"):
        enter("one")


def test_a_process_that_wakes_after_the_upgrade_was_finalised_is_refused():
    sleeper = enter("one", heartbeat_at=after(-3600))
    CloudRelease.objects.update(expanded=RELEASE + 1, finalized=RELEASE + 1)
    with pytest.raises(Conflict, match="is final"):
        sleeper.beat()


def test_a_process_whose_name_was_taken_finds_out():
    first = enter("one")
    enter("one")
    with pytest.raises(Conflict, match="under its name"):
        first.beat()


def test_a_mixed_fleet_starts_only_work_that_all_of_it_knows(errands):
    older = enter("older", kinds=[])
    with pytest.raises(Conflict, match="Finish the upgrade"):
        actions.start(Errand, "subject", database=CONTROL)
    older.leave()
    members.refresh()
    assert actions.start(Errand, "subject", database=CONTROL).pk
