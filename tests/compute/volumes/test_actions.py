"""Every action keeps a server's volumes, and none gives one a second writer."""

import pytest

from cloudsite.audit import diagnosis
from cloudsite.audit.store.server_records import scan
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.store import rows, simulator, volumes
from compute.commands import hosts as host_commands
from compute.drivers import MigrationProgress, Phase
from compute.drivers.simulator import Simulator
from compute.models import Flavor
from compute.states import Power
from compute.store import simulated_faults as faults
from compute.store.drivers import driver_for
from compute.workflows.server import guest_of
from tests.compute.actions.looking import (
    bring_back,
    change_host,
    guests,
    heal,
    host_of,
    images_of,
    neighbour_of,
    silence,
)
from tests.compute.volumes.looking import attached, claimed_disk, told, volumes_of, writers
from tests.crashes.playing import pass_deadline
from tests.kit.compute import act, check_books, delete, detach, record, root_on_volume, show
from tests.kit.migrations import abort, advance, migrate, stall, statuses
from tests.kit.operations import run_operations, run_until
from tests.volumes.looking import status

HARD = {"type": "HARD"}


@pytest.fixture
def server(member, boot, image):
    return boot(member, flavorRef="2", **root_on_volume(image, delete_on_termination=True))


@pytest.fixture
def root(server):
    return volumes_of(server)[0]


def test_every_action_keeps_the_volumes_and_claims_no_root_disk(admin, member, server, root, image):
    data = attached(member, server)
    Flavor.objects.create(flavorid="diskless", name="diskless", vcpus=1, memory_mb=512, root_gb=0)
    for person, name, arguments in (
        (member, "reboot", {"type": "SOFT"}),
        (member, "reboot", HARD),
        (member, "resize", {"flavorRef": "3"}),
        (member, "revertResize", None),
        (member, "resize", {"flavorRef": "diskless"}),
        (member, "confirmResize", None),
        (admin, "migrate", None),
        (admin, "confirmResize", None),
        (admin, "os-migrateLive", {"host": None, "block_migration": "auto"}),
    ):
        act(person, server, name, arguments, status=204 if name == "confirmResize" else 202)
        assert record(server).fault is None, name
        assert writers(server, root) == writers(server, data) == [record(server).host], name
        assert claimed_disk(server) == 0, name
        check_books()
    act(member, server, "rebuild", {"imageRef": image}, version="2.92")
    act(member, server, "shelve")
    assert (record(server).status, images_of(server), status(root)) == ("SHELVED_OFFLOADED", [], "in-use")
    act(member, server, "unshelve")
    assert writers(server, root) == writers(server, data) == [record(server).host]
    assert (volumes_of(server)[0].disk, claimed_disk(server), record(server).image_id) == (root.disk, 0, "")
    seen = scan()
    assert diagnosis.diagnose(seen.of(server), seen) == []
    delete(member, server)
    assert [status(root), status(data)] == [None, "available"]
    check_books()


def test_a_drain_moves_a_stopped_server_with_its_volume(admin, member, server, root):
    source, destination = host_of(server), neighbour_of(server)
    act(member, server, "os-stop")
    admin.post(f"/cloudsite/v1/hosts/{source.name}/drain", status=202)
    run_operations()
    act(member, server, "os-start")
    assert (writers(server, root), claimed_disk(server)) == ([destination.name], 0)
    check_books()


def test_a_rebuild_with_a_new_image_replaces_the_root_volumes_data(member, server, root, images):
    assert "2.93" in act(member, server, "rebuild", {"imageRef": images[1]}, version="2.92", status=400).text
    act(member, server, "rebuild", {"imageRef": images[1]}, run=False)
    run_until("await_volume", server)
    assert (status(root), guests(server)) == ("downloading", {})
    run_operations()
    (after,) = volumes_of(server)
    assert (after, after.status, after.image_metadata["image_id"]) == (root, "in-use", images[1])
    assert after.disk != root.disk and show(member, server)["image"] == ""
    assert writers(server, root) == [record(server).host]
    check_books()


def test_from_2_93_a_rebuild_with_the_same_image_replaces_the_data_too(member, server, root, image):
    act(member, server, "rebuild", {"imageRef": image}, version="2.93")
    assert volumes_of(server)[0].disk != root.disk


def test_a_rebuild_spares_the_guest_of_a_root_volume_that_it_cannot_replace(member, server, root, image):
    act(member, server, "rebuild", {"imageRef": image}, run=False)
    volumes.extend(root, 2)
    run_operations(subject=server), run_operations()
    assert (writers(server, root), volumes_of(server)[0].disk) == ([record(server).host], root.disk)
    rows.update(root, read_only=True)
    assert "read-only" in act(member, server, "rebuild", {"imageRef": image}, status=409).text


def test_no_guest_starts_while_a_rebuild_that_was_given_up_still_writes(
    member, server, root, storage, images
):
    act(member, server, "rebuild", {"imageRef": images[1]}, run=False)
    pass_deadline(run_until("await_volume", server))
    run_operations(subject=server)
    for name, arguments in (("reboot", HARD), ("rebuild", {"imageRef": images[0]})):
        assert "still being rebuilt" in act(member, server, name, arguments, status=409, run=False).text
    run_operations()

    simulator.set_fault(storage, Fault.FULL)
    act(member, server, "rebuild", {"imageRef": images[0]})
    assert "back end is full" in show(member, server)["fault"]["message"]
    act(member, server, "rebuild", {"imageRef": images[1]}, version="2.92")
    assert writers(server, root) == [record(server).host]


def test_evacuation_needs_the_host_forced_down_and_its_stale_guest_goes(admin, server, root):
    old, new = host_of(server), neighbour_of(server)
    silence(old)
    assert "force that down" in act(admin, server, "evacuate", {}, status=409).text
    change_host(admin, old, forced_down=True)
    act(admin, server, "evacuate", {}, status=200, run=False)
    change_host(admin, old, forced_down=False)
    run_operations()
    assert writers(server, root) == [old.name], "The operator took it back in time."

    change_host(admin, old, forced_down=True)
    act(admin, server, "evacuate", {}, status=200, version="2.94")
    assert (record(server).host, volumes_of(server)[0].disk, claimed_disk(server)) == (new.name, root.disk, 0)
    # It was not off after all, and comes back while nobody can tell that the new guest is whole.
    faults.clear(old), faults.inject(new, "observe", faults.Effect.UNREACHABLE)
    change_host(admin, old, forced_down=False), heal(old)
    assert guests(server) == {old.name: Power.SHUTDOWN, new.name: Power.RUNNING}
    heal(new)
    check_books()


@pytest.mark.parametrize("ending", ["it answers", "it is forced down"])
def test_a_delete_on_a_silent_host_keeps_the_volumes_until(admin, member, server, root, ending):
    data, host = attached(member, server), host_of(server)
    silence(host)
    delete(member, server)
    assert [status(root), status(data)] == ["in-use", "in-use"] and "does not answer" in told(data)
    assert str(data.id) in host_commands.quarantined(None)
    heal(host) if ending == "it answers" else change_host(admin, host, forced_down=True)
    run_operations()
    assert [status(root), status(data)] == [None, "available"]


def test_a_resize_that_is_reverted_from_a_silent_host_leaves_the_original_stopped(
    admin, member, server, root
):
    data, old, new = attached(member, server), host_of(server), neighbour_of(server)
    act(member, server, "resize", {"flavorRef": "3"})
    assert "vm_state resized" in detach(member, server, data, status=409).text
    silence(new)
    act(member, server, "revertResize")
    assert (record(server).host, writers(server, root)) == (old.name, [new.name])
    assert "may still be writing" in act(member, server, "os-start", status=409).text
    detach(member, server, data)
    assert status(data) == "in-use"

    # Nor is there a way round by telling Compute that it is running.
    act(admin, server, "os-resetState", {"state": "active"})
    act(member, server, "reboot", {"type": "SOFT"}, status=409)
    act(member, server, "shelve")
    act(member, server, "unshelve", status=409)
    assert writers(server, root) == [new.name]
    heal(new)
    act(member, server, "unshelve")
    assert (len(writers(server, root)), status(data)) == (1, "available")
    check_books()


def test_a_live_migration_that_fails_or_is_aborted_leaves_the_volume_on_the_source(admin, server, root):
    source, destination = host_of(server), neighbour_of(server)
    faults.inject(destination, "receive", times=1)
    failed = migrate(admin, server)
    run_operations()
    stall(source)
    aborted = migrate(admin, server)
    advance()
    abort(admin, aborted)
    run_operations()
    assert statuses(failed, aborted) == ["error", "cancelled"]
    assert (status(root), writers(server, root)) == ("in-use", [source.name])
    check_books()


def test_a_live_migration_that_loses_its_destination_quarantines_the_volumes_there(
    admin, member, server, root, monkeypatch
):
    source, destination = host_of(server), neighbour_of(server)

    def lose_touch_at_the_end(driver, guest, _):
        driver.abort_migration(guest)
        driver_for(destination).spawn(guest_of(record(server)), paused=True)
        silence(destination)
        return MigrationProgress(Phase.FAILED, error="The connection was lost.")

    monkeypatch.setattr(Simulator, "poll_migration", lose_touch_at_the_end)
    migrate(admin, server)
    run_operations()
    assert writers(server, root) == [source.name]
    change_host(admin, source, forced_down=True)
    assert "may still be writing" in act(admin, server, "evacuate", {}, status=409).text
    bring_back(admin, source)
    delete(member, server)
    assert status(root) == "in-use"
    heal(destination)
    assert (status(root), guests(server)) == (None, {})
