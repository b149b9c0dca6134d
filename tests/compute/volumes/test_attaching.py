"""Attach and detach: the API, the queue, and guests and hosts that misbehave."""

import sys
from uuid import uuid4

import pytest

from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.volumes.models import Attachment
from cloudsite.volumes.store import backends, volumes
from compute.actions import attaching
from compute.actions.shelving import OFFLOAD_AT_ONCE
from compute.drivers import HostUnreachable
from compute.drivers.simulator import Simulator
from compute.store import simulated_faults as faults
from compute.workflows.attaching import DETACH_SECONDS, Unreserve
from compute.workflows.deletion import RECLAIM_INTERVAL
from tests.compute.actions.looking import bring_back, change_host, heal, host_of, silence
from tests.compute.volumes.looking import attached, left_to_workers, told, volumes_of, writers
from tests.kit.compute import act, attach, check_books, compute, delete, detach, record, root_on_volume, show
from tests.kit.migrations import migrate, statuses
from tests.kit.operations import run_operations, run_until, unfinished
from tests.kit.volumes import make_volume
from tests.kit.waiting import race
from tests.volumes.looking import status

LISTED = "os-extended-volumes:volumes_attached"


def lose_reply(monkeypatch, call):
    """The host does it once, and its answer never comes."""
    plain = getattr(Simulator, call)

    def lost(*arguments):
        monkeypatch.setattr(Simulator, call, plain)
        plain(*arguments)
        raise HostUnreachable

    monkeypatch.setattr(Simulator, call, lost)


def test_an_attachment_looks_as_each_version_says(member, boot):
    server, volume = boot(member), make_volume(member)
    id, path = str(volume.id), f"/servers/{server}/os-volume_attachments"
    first = {"id": id, "volumeId": id, "serverId": server, "device": "/dev/vdb"}
    later = first | {"tag": "data", "delete_on_termination": True}
    made = attach(member, server, volume, tag="data", delete_on_termination=True, device="/dev/sdz")
    assert made.json() == {"volumeAttachment": later}
    assert (status(volume), writers(server, volume)) == ("in-use", [record(server).host])
    assert not unfinished()

    ours = dict.fromkeys(("attachment_id", "bdm_uuid"), str(Attachment.objects.get().id))
    latest = {key: value for key, value in later.items() if key != "id"} | ours
    for version, body in {
        "2.1": first,
        "2.70": first | {"tag": "data"},
        "2.79": later,
        "2.89": latest,
    }.items():
        assert compute(member, version).get(path).json() == {"volumeAttachments": [body]}
        assert compute(member, version).get(f"{path}/{id}").json() == {"volumeAttachment": body}
    assert compute(member).get(f"{path}?offset=1").json() == {"volumeAttachments": []}
    assert show(member, server, "2.1")[LISTED] == [{"id": id}]
    boot(member)
    listed = compute(member).get("/servers/detail").json()["servers"]
    assert [each[LISTED] for each in listed] == [[], [{"id": id, "delete_on_termination": True}]]


def test_only_delete_on_termination_can_be_updated(member, boot):
    server = boot(member)
    going, staying = attached(member, server), attached(member, server, delete_on_termination=True)

    def update(volume, status, version="2.85", **fields):
        body = {"volumeAttachment": {"volumeId": str(volume.id), **fields}}
        path = f"/servers/{server}/os-volume_attachments/{volume.id}"
        return compute(member, version).put(path, body, status=status).text

    assert "swap" in update(going, 400, volumeId=str(staying.id))
    assert "swap" in update(going, 400, version="2.84")
    assert "device" in update(going, 400, device="/dev/vdz")
    update(going, 202, delete_on_termination=True, device="/dev/vdb", serverId=server)
    update(staying, 202, delete_on_termination=False)
    delete(member, server)
    assert [status(going), status(staying)] == [None, "available"]


def test_what_cannot_be_attached_or_detached_is_refused(member, stranger, boot, image):
    server, on_volume = boot(member), boot(member, **root_on_volume(image))
    theirs, free, (root,) = make_volume(stranger), make_volume(member), volumes_of(on_volume)
    assert "could not be found" in attach(member, server, theirs, status=404).text
    assert "in-use" in attach(member, server, root, status=400).text
    assert "root device" in detach(member, on_volume, root, status=400).text
    detach(member, server, root, status=404)
    compute(member).get(f"/servers/{server}/os-volume_attachments/{uuid4()}", status=404)
    act(member, server, "suspend")
    assert "vm_state suspended" in attach(member, server, free, status=409).text
    silence(host_of(on_volume))
    assert "is down" in attach(member, on_volume, free, status=409).text
    assert (status(free), unfinished()) == ("available", [])


@pytest.mark.parametrize(
    ("away", "offloads", "back"),
    [
        ("pause", True, "unpause"),
        ("os-stop", True, "os-start"),
        ("shelve", True, "unshelve"),
        ("shelve", False, "unshelve"),
    ],
)
def test_a_server_that_is_not_running_wakes_with_its_new_volumes(
    member, boot, set_option, away, offloads, back
):
    set_option(OFFLOAD_AT_ONCE, offloads)
    server, new = boot(member), make_volume(member)
    old = attached(member, server)
    act(member, server, away)
    if away == "shelve":
        assert "2.20" in attach(member, server, new, version="2.19", status=409).text
    attach(member, server, new), detach(member, server, old)
    assert [status(old), status(new)] == ["available", "in-use"]
    act(member, server, back)
    assert [writers(server, old), writers(server, new)] == [[], [record(server).host]]
    check_books()


def test_ten_attaches_of_one_volume_across_cells_give_one_attachment(admin, boot):
    servers = [boot(admin, host=host) for host in ("cell1-host1", "cell2-host1")]
    volume = make_volume(admin)
    answers = race(*[lambda s=server: attach(admin, s, volume, status=None) for server in servers * 5])
    assert sorted(each.status_code for each in answers) == [200] + [400] * 9
    run_operations()
    assert sum(len(writers(server, volume)) for server in servers) == Attachment.objects.count() == 1
    check_books()


def test_several_volumes_are_attached_at_once_and_detached_at_once(member, boot):
    server, wanted = boot(member), [make_volume(member) for _ in range(5)]
    answers = race(*[lambda v=volume: attach(member, server, v) for volume in wanted])
    assert len({each.json()["volumeAttachment"]["device"] for each in answers}) == 5
    run_operations()
    assert {status(volume) for volume in wanted} == {"in-use"}
    check_books()
    race(*[lambda v=volume: detach(member, server, v) for volume in wanted])
    run_operations()
    assert {status(volume) for volume in wanted} == {"available"}
    check_books()


def test_an_action_queues_behind_an_attach_and_a_soft_delete_stays_soft(member, boot, set_option):
    set_option(RECLAIM_INTERVAL, 3600)
    server, volume = boot(member), make_volume(member)
    with left_to_workers():
        attach(member, server, volume)
    run_until("finish", server)
    assert "attaching_volume" in compute(member).post(f"/servers/{server}/os-interface", {}, status=409).text
    delete(member, server)
    assert (record(server).status, status(volume)) == ("SOFT_DELETED", "in-use")
    act(member, server, "restore")
    assert writers(server, volume) == [record(server).host]
    check_books()


def test_a_migration_that_is_aborted_in_the_queue_does_not_free_the_server(admin, member, boot):
    server, volume = boot(member), make_volume(member)
    with left_to_workers():
        attach(member, server, volume)
    migration = migrate(admin, server)
    compute(admin).delete(f"/servers/{server}/migrations/{migration.pk}", status=202)
    _, waiting = unfinished(subject=server)
    operations.run_now(waiting)
    assert waiting.undoing and record(server).task
    run_operations()
    assert (statuses(migration), status(volume)) == (["cancelled"], "in-use")
    check_books()


def test_a_reservation_whose_request_died_is_given_back_and_no_guest_gets_it(member, boot, monkeypatch):
    server, volume = boot(member), make_volume(member)
    monkeypatch.setattr(attaching, "changing", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        attach(member, server, volume)
    act(member, server, "reboot", {"type": "HARD"})
    assert (status(volume), writers(server, volume)) == ("reserved", [])
    operations.wake(CONTROL, kind=Unreserve.kind)
    run_operations()
    assert status(volume) == "available"
    check_books()


def test_a_volume_is_deleted_the_instant_that_it_is_available(member, boot):
    server = boot(member)
    volume = attached(member, server)
    with left_to_workers():
        detach(member, server, volume)
    run_operations(until=lambda: status(volume) == "available")
    assert show(member, server)[LISTED] == writers(server, volume) == []
    volumes.delete(volume)
    act(member, server, "reboot", {"type": "HARD"})
    assert (status(volume), record(server).status) == (None, "ACTIVE")
    check_books()


def test_a_guest_that_ignores_a_detach_keeps_the_volume_until_it_is_asked_again(member, boot, set_option):
    server = boot(member)
    volume = attached(member, server)
    faults.inject(host_of(server), "detach_volume", faults.Effect.IGNORE)
    detach(member, server, volume)
    assert status(volume) == "detaching"
    set_option(DETACH_SECONDS, 0)
    run_operations()
    assert (status(volume), record(server).status) == ("in-use", "ACTIVE")
    assert "did not let go" in told(volume)
    check_books()
    faults.clear(host_of(server))
    detach(member, server, volume)
    assert status(volume) == "available"


def test_a_delete_that_cuts_detaches_short_does_not_delete_their_volumes(member, boot):
    server = boot(member)
    asked, queued, kept = (attached(member, server, delete_on_termination=True) for _ in range(3))
    faults.inject(host_of(server), "detach_volume", faults.Effect.IGNORE)
    detach(member, server, asked), detach(member, server, queued)
    delete(member, server)
    assert [status(asked), status(queued), status(kept)] == ["available", "available", None]
    check_books()


def test_a_paused_guest_that_cannot_let_go_is_not_waited_for(member, boot):
    volume = attached(member, server := boot(member))
    act(member, server, "pause")
    faults.inject(host_of(server), "detach_volume", faults.Effect.IGNORE)
    detach(member, server, volume)
    assert (status(volume), unfinished()) == ("in-use", []) and "Unpause it first" in told(volume)


def test_a_detach_whose_reply_is_lost_finds_the_volume_already_gone(member, boot, monkeypatch, set_option):
    server = boot(member)
    by_itself, repeated = attached(member, server), attached(member, server)
    lose_reply(monkeypatch, "detach_volume")
    detach(member, server, by_itself)
    run_operations()
    assert (status(by_itself), told(by_itself)) == ("available", "")

    set_option(DETACH_SECONDS, 0)
    lose_reply(monkeypatch, "detach_volume")
    detach(member, server, repeated)
    assert (status(repeated), writers(server, repeated)) == ("in-use", [])
    detach(member, server, repeated)
    assert status(repeated) == "available"
    check_books()


def test_an_attach_that_the_host_refuses_frees_the_volume_and_says_why(member, boot):
    server, volume = boot(member), make_volume(member)
    faults.inject(host_of(server), "attach_volume")
    assert "failed to attach volume" in attach(member, server, volume, status=409).text
    assert (status(volume), record(server).status) == ("available", "ACTIVE")
    assert "failed to attach volume" in told(volume)
    check_books()


def test_an_attach_whose_host_falls_silent_keeps_the_volume_from_others(admin, member, boot, monkeypatch):
    server, other, volume = boot(member), boot(member), make_volume(member)
    host = host_of(server)
    lose_reply(monkeypatch, "attach_volume")
    faults.inject(host, "detach_volume", faults.Effect.UNREACHABLE)
    attach(member, server, volume, status=409)
    assert (status(volume), writers(server, volume), show(member, server)[LISTED]) == (
        "in-use",
        [host.name],
        [],
    )
    attach(member, other, volume, status=400)

    # The guest would take the disk along, or have it again when its host is switched on.
    migration = migrate(admin, server)
    run_operations()
    assert statuses(migration) == ["error"] and "has yet to let go" in migration.error
    change_host(admin, host, forced_down=True)
    assert status(volume) == "in-use"
    bring_back(admin, host)
    assert status(volume) == "in-use"
    heal(host)
    assert (status(volume), writers(server, volume)) == ("available", [])
    check_books()


def test_no_guest_is_given_a_volume_whose_back_end_is_down(member, boot, storage):
    server, volume = boot(member), make_volume(member)
    backends.record_check(storage, "It did not answer in time.")
    assert "does not answer" in attach(member, server, volume, status=409).text
    assert status(volume) == "available"
