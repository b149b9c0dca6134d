"""A control database that is restored from a backup gives no volume a second writer, and loses none."""

import pytest

from cloudsite.audit.queries.report import audit
from cloudsite.core.errors import Unavailable
from cloudsite.core.policy import SYSTEM
from cloudsite.volumes import service
from cloudsite.volumes.models import Attachment, SimulatedDisk, Volume
from cloudsite.volumes.store import volumes
from compute.models import Host
from compute.store.cells import give_up
from tests.audit.test_restraint import manage as run_audit
from tests.compute.actions.looking import guests, heal, host_of
from tests.compute.volumes.looking import attached, writers
from tests.crashes.playing import pass_deadline
from tests.kit.compute import act, attach, compute, delete, detach, record
from tests.kit.operations import run_operations, unfinished
from tests.kit.volumes import make_volume
from tests.production.test_restoring import HOME, manage, restore_cell, restore_control
from tests.volumes.looking import disks, status, sweep, take_snapshot


def restore_all_but_the_disks(cloud, folder, **how):
    """Simulated disks are rows of the control database, and a real back end's would not go back in time."""
    kept = list(SimulatedDisk.objects.all())
    restore_control(cloud, folder, **how)
    SimulatedDisk.objects.all().delete()
    SimulatedDisk.objects.bulk_create(kept)


def test_attachments_follow_the_guests_and_a_newer_volume_is_recovered(cloud, backup, member, boot, storage):
    first, second = boot(member), boot(member)
    moved, taken = make_volume(member), make_volume(member)
    attach(member, first, moved)
    manage("backup", backup)
    detach(member, first, moved)
    run_operations()
    newer = make_volume(member, 2)
    attach(member, second, moved), attach(member, first, taken), attach(member, first, newer)
    columns = ("pk", "volume_id", "server_id", "device", "status")
    before = set(Attachment.objects.values_list(*columns))

    restore_all_but_the_disks(cloud, backup)
    with pytest.raises(Unavailable):
        service.reserve(second, taken, service.Use(), ())
    run_audit("--repair", "--yes")
    assert audit(SYSTEM).findings == []
    assert set(Attachment.objects.values_list(*columns)) == before
    assert set(Volume.objects.values_list("status", "project_id")) == {("in-use", member.project_id)}
    detach(member, first, newer)
    run_operations()
    volumes.delete(newer)


def test_volumes_stay_on_hold_while_a_silent_host_may_have_one(cloud, backup, member, boot, storage):
    server, volume = boot(member), make_volume(member)
    manage("backup", backup)
    attach(member, server, volume)
    host = Host.objects.using(record(server).cell).filter(name=record(server).host)
    host.update(unreachable_since=volume.created_at)

    restore_all_but_the_disks(cloud, backup)
    run_audit("--repair", "--yes")
    assert [each.kind for each in audit(SYSTEM).findings] == ["volumes_on_hold"]
    with pytest.raises(Unavailable):
        volumes.delete(volume)
    host.update(unreachable_since=None)
    run_audit("--repair", "--yes")
    assert (audit(SYSTEM).findings, status(volume)) == ([], "in-use")


@pytest.mark.parametrize("is_noticed", [True, False])
def test_a_revert_that_was_under_way_at_the_backup_is_not_undone(cloud, backup, member, storage, is_noticed):
    volume = make_volume(member)
    volumes.revert(volume, take_snapshot(volume).id)
    manage("backup", backup)
    run_operations()
    reverted = Volume.objects.get().disk

    restore_all_but_the_disks(cloud, backup, by_hand=not is_noticed)
    for work in unfinished(kind=volumes.REPLACE):
        pass_deadline(work)
    sweep(), sweep()
    assert reverted in disks(storage)
    run_audit("--repair", "--yes")
    assert Volume.objects.values_list("status", "disk").get() == ("available", reverted)


def test_a_cell_on_hold_frees_no_volume_and_runs_no_second_guest(cloud, backup, admin, boot, storage, image):
    moved, woken = (boot(admin, host=HOME) for _ in range(2))
    of_moved, of_woken = attached(admin, moved), attached(admin, woken)
    act(admin, woken, "shelve")
    manage("backup", backup)
    act(admin, woken, "unshelve")
    act(admin, moved, "resize", {"flavorRef": "2"})
    elsewhere = record(moved).host

    restore_cell(cloud, backup)
    compute(admin).delete(f"/servers/{woken}/os-volume_attachments/{of_woken.id}", status=409)
    for name, arguments in (("reboot", {"type": "HARD"}), ("rebuild", {"imageRef": image}), ("shelve", None)):
        assert "restored from a backup" in act(admin, moved, name, arguments, status=409).text
    act(admin, moved, "migrate")
    assert writers(moved, of_moved) == [elsewhere]
    delete(admin, woken)
    assert status(of_woken) == "in-use"
    run_audit("--repair", "--yes")
    heal(host_of(moved))
    assert (status(of_woken), guests(woken)) == ("available", {})
    act(admin, moved, "reboot", {"type": "HARD"})
    assert writers(moved, of_moved) == [elsewhere]


def test_a_cell_that_is_given_up_frees_its_volumes_and_deletes_none(fragile_cloud, member, boot, storage):
    server, volume = boot(member), make_volume(member)
    attach(member, server, volume)
    service.set_delete_on_termination(server, str(volume.id), True)
    service.quarantine(server, record(server).host)
    give_up(record(server).cell)
    run_operations()
    assert status(volume) == "available"
