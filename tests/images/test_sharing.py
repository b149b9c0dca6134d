import pytest

from cloudsite.images.models import Member
from cloudsite.images.store import members
from tests.images.building import PATCH, uploaded
from tests.kit.compute import show


@pytest.fixture
def owner(member):
    return member.under("/image/v2")


@pytest.fixture
def guest(stranger):
    return stranger.under("/image/v2")


@pytest.fixture
def shared(owner, stranger):
    """The path of an image that is offered to the stranger."""
    path = f"/images/{uploaded(owner, b'data', name='gift')['id']}"
    assert (
        owner.post(f"{path}/members", {"member": stranger.project_id}, status=200).json()["status"]
        == "pending"
    )
    return path


def is_listed(glance, query=""):
    return "gift" in [each["name"] for each in glance.get(f"/images?{query}", status=200).json()["images"]]


def test_a_member_uses_an_image_at_once_and_lists_it_once_it_has_accepted(
    owner, guest, shared, stranger, boot
):
    own = f"{shared}/members/{stranger.project_id}"
    assert guest.get(f"{shared}/file", status=200).getvalue() == b"data"
    assert show(stranger, boot(stranger, imageRef=shared.rpartition("/")[2]))["status"] == "ACTIVE"
    assert not is_listed(guest) and is_listed(guest, "visibility=shared&member_status=pending")
    owner.put(own, {"status": "accepted"}, status=403)
    guest.put(own, {"status": "accepted"}, status=200)
    assert is_listed(guest) and not is_listed(guest, "member_status=rejected")
    owner.delete(own, status=204)
    guest.get(shared, status=404)
    assert not is_listed(guest, "member_status=all")


def test_a_member_changes_nothing_and_sees_no_other_member(owner, guest, shared, stranger):
    owner.post(f"{shared}/members", {"member": "third"}, status=200)
    assert [each["member_id"] for each in guest.get(f"{shared}/members").json()["members"]] == [
        stranger.project_id
    ]
    guest.get(f"{shared}/members/third", status=404)
    guest.put(f"{shared}/members/third", {"status": "rejected"}, status=404)
    guest.post(f"{shared}/members", {"member": "fourth"}, status=403)
    guest.delete(f"{shared}/members/{stranger.project_id}", status=403)
    guest.delete(shared, status=403)


def test_making_it_private_shuts_its_members_out_until_it_is_shared_again(owner, guest, shared):
    for visibility, status in (("private", 404), ("shared", 200)):
        owner.patch(
            shared, [{"op": "replace", "path": "/visibility", "value": visibility}], headers=PATCH, status=200
        )
        guest.get(shared, status=status)
        assert is_listed(guest, "member_status=all") == (status == 200)
        owner.get(f"{shared}/members", status=403 if status == 404 else 200)


def test_members_are_distinct_and_bounded_and_go_with_their_image(owner, shared, stranger, monkeypatch):
    monkeypatch.setattr(members, "MOST", 1)
    owner.post(f"{shared}/members", {"member": stranger.project_id}, status=409)
    owner.post(f"{shared}/members", {"member": "third"}, status=413)
    owner.delete(shared, status=204)
    assert not Member.objects.exists()


def test_a_policy_file_can_speak_of_members(guest, shared, stranger, set_policy):
    set_policy(
        {
            "get_image": "project_id:%(owner)s or project_id:%(member_id)s",
            "modify_member": "project_id:%(member_id)s",
        }
    )
    guest.put(f"{shared}/members/{stranger.project_id}", {"status": "accepted"}, status=200)
    assert is_listed(guest)


def test_a_member_that_no_path_could_name_is_refused(owner, shared):
    owner.post(f"{shared}/members", {"member": "a/b"}, status=400)
