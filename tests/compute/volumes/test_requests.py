"""Growing and copying a volume that a server has."""

import pytest

from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.drivers.simulator import Simulator
from cloudsite.volumes.models import SimulatedDisk
from cloudsite.volumes.store import snapshots, volumes
from compute.store import simulated_faults as faults
from tests.compute.actions.looking import guest, host_of, silence
from tests.compute.volumes.looking import ask, attached, told
from tests.crashes.playing import pass_deadline
from tests.kit.compute import act, check_books, delete, detach, record, root_on_volume
from tests.kit.migrations import migrate, stall
from tests.kit.operations import run_operations, run_step, run_until, unfinished
from tests.volumes.looking import status


@pytest.fixture
def server(member, boot):
    return boot(member)


@pytest.fixture
def volume(member, server):
    return attached(member, server)


@pytest.fixture
def take_snapshot(member, volume, monkeypatch):
    """On a back end that copies data, as a directory does. It runs nothing."""
    monkeypatch.setattr(Simulator, "shares_blocks", False)
    return lambda: snapshots.create(volume, member.caller.user_id, force=True)


def test_a_guest_sees_its_volume_grow_once_its_migration_has_ended(admin, server, volume):
    source = host_of(server)
    stall(source)
    migrate(admin, server)
    volumes.extend(volume, 3)
    run_operations(until=lambda: unfinished(kind="compute.grow_volume"))
    run_step(*unfinished(kind="compute.grow_volume"))
    assert (status(volume), unfinished(kind="compute.grow_guest_volume")) == ("extending", [])
    faults.clear(source)
    run_operations()
    assert record(server).host != source.name
    assert [each["size"] for each in guest(server).volumes.values()] == [3 * GIB]
    assert (status(volume), told(volume)) == ("in-use", "")
    check_books()


def test_a_running_guest_copies_its_volume_and_cannot_move_meanwhile(
    admin, member, server, volume, take_snapshot
):
    faults.inject(host_of(server), "copy_volume", faults.Effect.IGNORE, times=2)
    snapshot = take_snapshot()
    run_step(run_until("copy_through_guest", server))
    assert "copying_volume" in migrate(admin, server, status=409).text
    detach(member, server, volume)
    assert status(volume) == "in-use", "The detach waits its turn."
    run_operations()
    snapshot.refresh_from_db()
    assert (snapshot.status, status(volume)) == ("available", "available")
    assert SimulatedDisk.objects.filter(name=snapshot.disk).exists()
    check_books()


@pytest.mark.parametrize(("away", "back"), [("os-stop", "os-start"), ("shelve", "unshelve")])
def test_a_volume_is_copied_at_rest_while_its_server_cannot_start(member, server, take_snapshot, away, back):
    act(member, server, away)
    snapshot = take_snapshot()
    run_until("copy_at_rest", server)
    assert "copying_volume" in act(member, server, back, status=409).text
    snapshot.refresh_from_db()
    assert snapshot.status == "available"
    check_books()


@pytest.mark.parametrize("step", ["make_target", "copy_at_rest"])
def test_a_call_to_a_back_end_takes_no_thread_from_the_servers_host(
    member, server, storage, take_snapshot, step
):
    if step == "copy_at_rest":
        act(member, server, "os-stop")
    snapshot = take_snapshot()
    assert run_until(step, server).lane == storage.lane
    if step == "make_target":
        assert run_until("copy_through_guest", server).lane == record(server).host
    run_operations()
    snapshot.refresh_from_db()
    assert snapshot.status == "available"


def test_a_delete_stops_the_guests_copy_and_the_volume_is_then_copied_at_rest(member, server, take_snapshot):
    faults.inject(host_of(server), "copy_volume", faults.Effect.IGNORE)
    snapshot = take_snapshot()
    run_step(run_until("copy_through_guest", server))
    delete(member, server, run=False)
    run_operations(subject=server)
    run_operations()
    snapshot.refresh_from_db()
    assert snapshot.status == "available"
    check_books()


def test_the_guests_copy_is_stopped_when_its_request_runs_out_of_time(server, volume):
    faults.inject(host_of(server), "copy_volume", faults.Effect.IGNORE)
    request = ask("compute.copy_volume", server, volume, target="copy")
    run_step(run_until("copy_through_guest", server))
    pass_deadline(request)
    run_operations()
    assert record(server).actions.get(name="copy_volume").message == "Error"
    check_books()


def test_a_request_fails_with_its_cause(member, server, volume):
    def errors(of):
        asked = [
            ask("compute.grow_volume", server, of),
            ask("compute.copy_volume", server, of, target="copy"),
        ]
        run_operations()
        for each in asked:
            each.refresh_from_db()
        return {(each.state, each.error) for each in asked}

    detach(member, server, gone := attached(member, server))
    assert errors(gone) == {("failed", "The volume is no longer attached to the server.")}
    silence(host_of(server))
    assert errors(volume) == {("failed", "The server's host does not answer.")}
    assert (record(server).task, record(server).fault) == (None, None)


def test_a_rescued_server_keeps_its_volumes_and_they_are_grown_and_copied(member, boot, image, monkeypatch):
    monkeypatch.setattr(Simulator, "shares_blocks", False)
    server = boot(member, **root_on_volume(image))
    volume = attached(member, server)
    assert "volume-backed" in act(member, server, "rescue", version="2.86", status=400).content.decode()
    act(member, server, "rescue", version="2.87", status=200)
    detach(member, server, volume, status=409)
    volumes.extend(volume, 3)
    run_operations()
    volume.refresh_from_db()
    snapshot = snapshots.create(volume, member.caller.user_id, force=True)
    run_operations()
    assert (status(snapshot), volume.size, record(server).status) == ("available", 3, "RESCUE")
    assert guest(server).rescue_image_id == image
    act(member, server, "unrescue")
    check_books()
