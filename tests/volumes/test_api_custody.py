"""Who has a volume: attachments, transfers and an admin's resets, through the API."""

from functools import partial
from uuid import uuid4

import pytest

from cloudsite.volumes import service
from cloudsite.volumes.models import Attachment, Transfer, Volume
from tests.kit.operations import run_operations
from tests.kit.volumes import cinder
from tests.kit.waiting import race
from tests.volumes.calling import Cinder
from tests.volumes.looking import disks

pytestmark = pytest.mark.usefixtures("storage")

SERVER = str(uuid4())


@pytest.fixture
def user(member):
    return Cinder(member)


@pytest.fixture
def operator(admin):
    return Cinder(admin)


def give_to_guest(volume, **use):
    service.reserve(SERVER, Volume.objects.get(pk=volume), service.Use(**use), ())
    assert service.begin_use(SERVER)
    service.mark_attached(SERVER)


def reset(operator, subject, to, *, status=202, of="volumes", **more):
    return operator.send(
        "POST", f"/{of}/{subject}/action", {"os-reset_status": {"status": to, **more}}, status=status
    )


def offer(user, volume):
    made = user.send("POST", "/os-volume-transfer", {"transfer": {"volume_id": volume}}, status=202)
    return f"/os-volume-transfer/{made['id']}/accept", {"accept": {"auth_key": made["auth_key"]}}


def test_not_even_an_admin_takes_a_volume_from_compute(user, operator):
    """OSSA-2023-003, while the guest has it, and while only a silent host may."""
    give_to_guest(volume := user.create())
    attachment = user.show(volume)["attachments"][0]["attachment_id"]
    for advice in ("Compute API", "forces the host down"):
        before = list(Attachment.objects.values())
        assert advice in operator.delete(f"/attachments/{attachment}", 409)["message"]
        operator.act(attachment, "os-complete", of="attachments", status=409)
        for name in (
            "detach",
            "force_detach",
            "unreserve",
            "begin_detaching",
            "roll_detaching",
            "force_delete",
        ):
            operator.act(volume, f"os-{name}", status=409)
        operator.act(volume, "os-attach", instance_uuid=SERVER, mountpoint="/dev/vdz", status=409)
        operator.delete(f"/volumes/{volume}?force=true", 409)
        reset(operator, volume, "available", attach_status="detached", status=409)
        reset(operator, volume, "error", status=409)
        assert (user.status(volume), list(Attachment.objects.values())) == ("in-use", before)
        service.quarantine(SERVER, "host1")
        service.release(SERVER)


def test_a_clients_note_takes_the_one_attachment_and_gives_nobody_the_disk(user):
    volume = user.create()
    asked = {"volume_uuid": volume, "instance_uuid": SERVER}
    refusal = user.send(
        "POST", "/attachments", {"attachment": asked | {"connector": {"ip": "::1"}}}, status=400
    )
    assert "connectors" in refusal["message"]
    note = user.send("POST", "/attachments", {"attachment": asked}, status=200)["id"]
    assert (user.status(volume), user.show(volume)["attachments"]) == ("reserved", [])
    user.send("POST", "/attachments", {"attachment": asked}, status=400)
    user.act(note, "os-complete", of="attachments", status=204)
    assert (user.status(volume), user.get(f"/attachments/{note}")["connection_info"]) == ("in-use", {})
    assert service.disks_of(SERVER) == []
    with pytest.raises(service.InvalidVolume):
        give_to_guest(volume)
    user.act(volume, "os-detach", attachment_id=str(uuid4()), status=404)
    user.delete(f"/attachments/{note}", 200)
    assert user.status(volume) == "available"


def test_the_older_actions_walk_a_volume_through_its_statuses(user):
    volume = user.create()
    attach = {"instance_uuid": SERVER, "mountpoint": "/dev/vdb"}
    for name, arguments, answer, status in (
        ("begin_detaching", {}, 400, "available"),
        ("reserve", {}, 202, "attaching"),
        ("attach", attach, 202, "in-use"),
        ("attach", attach, 400, "in-use"),
        ("unreserve", {}, 400, "in-use"),
        ("begin_detaching", {}, 202, "detaching"),
        ("roll_detaching", {}, 202, "in-use"),
        ("detach", {}, 202, "available"),
    ):
        user.act(volume, f"os-{name}", status=answer, **arguments)
        assert user.status(volume) == status, name


def test_one_of_several_notes_gets_a_volume(member, user):
    body = {"attachment": {"volume_uuid": user.create()}}
    answers = race(*(partial(cinder(member).post, "/attachments", body) for _ in range(6)))
    assert sorted(each.status_code for each in answers) == [200] + [400] * 5


def test_a_reset_waits_for_work_and_keeps_status_and_attachment_in_step(user, operator):
    volume = user.create(run=False)
    assert "busy" in reset(operator, volume, "available", status=409)["message"]
    operator.act(volume, "os-force_delete", status=409)
    run_operations()
    reset(operator, volume, "in-use", status=400)
    user.act(volume, "os-reserve")
    reset(operator, volume, "available", status=400)
    reset(operator, volume, "available", attach_status="detached")
    assert (user.status(volume), user.get("/attachments")) == ("available", [])


def test_a_guests_volume_that_the_audit_put_in_error_is_reset_only_to_in_use(user, operator):
    give_to_guest(volume := user.create())
    Volume.objects.update(status="error")
    reset(operator, volume, "available", status=409)
    reset(operator, volume, "in-use")
    assert user.status(volume) == "in-use"


def test_a_volume_does_not_wait_for_a_snapshot_that_was_only_reset_to_deleting(user, operator, storage):
    volume = user.create()
    reset(operator, user.snapshot(volume), "deleting", of="snapshots")
    user.delete(f"/volumes/{volume}?cascade=true", 400)
    give_to_guest(volume, delete_on_termination=True)
    service.release(SERVER)
    assert user.status(volume) == "available"
    operator.delete(f"/volumes/{volume}?cascade=true&force=true")
    assert user.get("/volumes") == [] and not disks(storage)


def test_a_transfer_moves_a_volume_with_its_snapshots_and_quota(stranger, user, operator):
    heir, volume = Cinder(stranger), user.create(size=2)
    snapshot = user.snapshot(volume)
    path, key = offer(user, volume)
    assert key["accept"]["auth_key"] not in str(list(Transfer.objects.values()))
    user.act(volume, "os-reserve", status=400)
    heir.send("POST", path, {"accept": {"auth_key": "0" * 32}}, status=400)
    for limit, status in ((3, 413), (4, 202)):
        assert user.status(volume) == "awaiting-transfer"
        operator.send(
            "PUT", f"/os-quota-sets/{stranger.project_id}", {"quota_set": {"gigabytes": limit}}, status=200
        )
        heir.send("POST", path, key, status=status)
    assert heir.status(volume) == heir.get(f"/snapshots/{snapshot}")["status"] == "available"
    assert [each.get("/limits")["absolute"]["totalGigabytesUsed"] for each in (user, heir)] == [0, 4]
    user.send("POST", path, key, status=404)


def test_an_offer_is_taken_once_and_a_reset_withdraws_it(admin, member, stranger, user, operator):
    volume = user.create()
    path, key = offer(user, volume)
    reset(operator, volume, "available")
    Cinder(stranger).send("POST", path, key, status=404)
    path, key = offer(user, volume)
    answers = race(*(partial(cinder(each).post, path, key) for each in (admin, member, stranger)))
    assert sorted(each.status_code for each in answers) == [202, 404, 404]


def test_a_transfer_gives_nobody_a_private_type(member, stranger, user, operator):
    private = operator.create_type("gold", is_public=False)
    operator.act(private, "addProjectAccess", of="types", project=member.project_id)
    path, key = offer(user, user.create(volume_type="gold"))
    assert "private type" in Cinder(stranger).send("POST", path, key, status=400)["message"]
