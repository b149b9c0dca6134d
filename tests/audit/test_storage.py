"""The audit compares volumes and snapshots with their back ends and their guests."""

from uuid import uuid4

import pytest

from cloudsite.audit.actions.repairs import repair
from cloudsite.audit.queries.report import audit
from cloudsite.core.policy import SYSTEM
from cloudsite.volumes import service
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.models import Attachment, Volume
from cloudsite.volumes.store import backends, rows, simulator, volumes
from compute.models import SimulatedGuest
from tests.compute.volumes.looking import writers
from tests.kit.compute import attach, detach, record
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume
from tests.volumes.looking import causes, disks, status, take_snapshot


@pytest.fixture
def volume(member, storage):
    return make_volume(member, 2)


@pytest.fixture
def driver(storage):
    return backends.driver_for(storage)


def mend(*kinds):
    found = audit(SYSTEM).findings
    assert [each.kind for each in found] == list(kinds)
    assert {each.result for each in repair(SYSTEM, [each.id for each in found])} == {"repaired"}
    run_operations()
    assert audit(SYSTEM).findings == []


def test_a_volume_or_snapshot_without_its_disk_goes_to_error_with_the_cause(volume, driver):
    snapshot = take_snapshot(volume)
    driver.delete(volume.disk), driver.delete(snapshot.disk)
    mend("disk_missing", "disk_missing")
    for row in (volume, snapshot):
        assert (status(row), causes(row)) == ("error", ["The data is missing from its back end."])


def test_a_disk_that_no_row_names_is_recorded_and_never_deleted(volume, storage):
    Volume.objects.all().delete()
    mend("disk_unknown")
    found = Volume.objects.get()
    assert (found.id, found.size, found.status, found.project_id) == (
        volume.id,
        2,
        "maintenance",
        "cloudsite",
    )
    assert disks(storage) == {volume.disk: 2 * GIB}


def test_a_revert_and_an_extend_that_the_rows_have_lost_are_recorded(volume, driver, member):
    other = make_volume(member)
    driver.rename(volume.disk, later := f"{volume.disk}-0123abcd")
    driver.grow(other.disk, 5 * GIB)
    assert {each.kind for each in audit(SYSTEM).findings} == {"disk_replaced", "disk_size_wrong"}
    mend(*(each.kind for each in audit(SYSTEM).findings))
    assert set(Volume.objects.values_list("disk", "size")) == {(later, 2), (other.disk, 5)}


def test_a_disk_that_is_too_small_is_grown(volume, storage):
    rows.update(volume, size=4)
    mend("disk_size_wrong")
    assert disks(storage) == {volume.disk: 4 * GIB}


@pytest.mark.parametrize(
    ("stuck", "ending"), [("creating", "error"), ("extending", "available"), ("deleting", None)]
)
def test_a_passing_status_with_no_work_is_ended(volume, stuck, ending):
    rows.update(volume, status=stuck)
    mend("volume_stuck")
    assert status(volume) == ending


def test_work_in_flight_and_other_peoples_disks_are_no_faults(volume, driver):
    driver.create("backups", GIB), driver.create("volume-of-another-tool", GIB)
    take_snapshot(volume, run=False)
    assert audit(SYSTEM).findings == []
    run_operations()
    volumes.delete(volume, cascade=True)
    driver.delete(volume.disk)
    assert audit(SYSTEM).findings == []


def test_a_back_end_that_is_down_is_not_checked(volume, storage):
    simulator.set_fault(storage, Fault.DOWN)
    report = audit(SYSTEM)
    assert (report.findings, [(gap.kind, gap.name) for gap in report.unchecked]) == (
        [],
        [("back end", "simulator")],
    )


@pytest.fixture
def server(member, boot, volume):
    attach(member, server := boot(member), volume, delete_on_termination=True)
    return server


def test_a_guests_volume_whose_attachment_was_lost_is_attached_again(member, server, volume):
    Attachment.objects.all().delete()
    volumes.settle(volume)
    mend("volumes_missing")
    assert status(volume) == "in-use"
    detach(member, server, volume)
    run_operations()
    assert (status(volume), writers(server, volume)) == ("available", [])


def test_a_volume_that_two_guests_have_is_left_to_a_person(member, boot, server, volume):
    Attachment.objects.all().delete()
    volumes.settle(volume)
    attach(member, other := boot(member), volume)
    (outcome,) = repair(SYSTEM, [each.id for each in audit(SYSTEM).findings])
    assert (outcome.result, other in outcome.reason) == ("failed", True)


def test_a_volume_that_its_guest_lacks_is_detached(server, volume):
    SimulatedGuest.objects.using(record(server).cell).update(volumes=None)
    mend("volumes_unused")
    assert status(volume) == "available"


def test_the_volume_of_an_unknown_server_is_freed_and_not_deleted(volume):
    service.reserve(unknown := str(uuid4()), volume, service.Use(delete_on_termination=True), ())
    service.begin_use(unknown), service.mark_attached(unknown)
    mend("volumes_leaked")
    assert status(volume) == "available"


def test_a_hold_on_volumes_ends_when_every_guest_has_been_seen(server):
    service.hold_volumes(True)
    mend("volumes_on_hold")
