from functools import partial
from itertools import repeat

import pytest

from cloudsite.core.errors import TooLarge
from cloudsite.images import actions
from cloudsite.images.drivers import files as image_files
from cloudsite.images.models import Image
from tests.images.building import PATCH, create, show, upload, uploaded
from tests.kit.compute import act, check_books, record
from tests.kit.operations import run_operations
from tests.kit.waiting import race

MIB = b"\0" * 2**20


@pytest.fixture
def glance(member):
    return member.under("/image/v2")


def usage(glance):
    return {
        name: (each["usage"], each["limit"])
        for name, each in glance.get("/info/usage").json()["usage"].items()
    }


def test_limits_come_from_options_and_projects_and_are_shown_with_their_use(
    glance, admin, member, stranger, limit, monkeypatch
):
    monkeypatch.setenv("CLOUDSITE_QUOTA_IMAGE_COUNT_TOTAL", "1")
    uploaded(glance, MIB + b"x")
    assert "image_count_total" in glance.post("/images", {}, status=413).text
    for other in (None, stranger.project_id):
        glance.post("/images", {"owner": other}, status=403)
    create(stranger.under("/image/v2"))
    for refused in ({"image_size_total": 1}, {"image_stage_total": 1}, {"instances": 1}):
        limit("image", 400, force=False, **refused)
    limit("image", image_count_total=2, image_size_total=-1)
    create(glance)
    assert usage(glance) == {
        "image_count_total": (2, 2),
        "image_size_total": (2, -1),
        "image_count_uploading": (0, 100),
        "image_stage_total": (0, 0),
    }
    admin.delete(f"/cloudsite/v1/quotas/image/{member.project_id}", status=204)
    assert usage(glance)["image_count_total"] == (2, 1)
    admin.put("/cloudsite/v1/quotas/image/mistyped", {"limits": {}}, status=404)


def test_racing_creates_never_pass_the_count(member, monkeypatch):
    monkeypatch.setenv("CLOUDSITE_QUOTA_IMAGE_COUNT_TOTAL", "3")
    answers = race(*(partial(member.under("/image/v2").post, "/images", {}) for _ in range(8)))
    assert sorted(answer.status_code for answer in answers) == [201] * 3 + [413] * 5


def test_an_endless_upload_is_cut_off_at_the_quota_and_leaves_nothing(glance, member, monkeypatch):
    monkeypatch.setenv("CLOUDSITE_QUOTA_IMAGE_SIZE_TOTAL", "3")
    image, endless = create(glance), repeat(MIB, 50)
    with pytest.raises(TooLarge, match="image_size_total"):
        actions.upload(member.caller, image["id"], endless)
    assert len(list(endless)) == 46
    assert (show(glance, image)["status"], list(image_files.stored())) == ("queued", [])
    upload(glance, image, MIB * 3 + b"x", status=413)
    upload(glance, image, MIB * 3)


def test_racing_uploads_never_pass_the_size(glance, member, limit):
    limit("image", image_size_total=5)
    images = [create(glance) for _ in range(5)]
    answers = race(*(partial(upload, member.under("/image/v2"), each, MIB * 2, None) for each in images))
    assert sorted(answer.status_code for answer in answers) == [204] * 2 + [413] * 3


def test_an_upload_counts_while_it_runs(glance, member, limit):
    first, second = create(glance), create(glance)

    def chunks():
        yield MIB
        limit("image", image_size_total=2)
        assert "image_size_total" in upload(glance, second, MIB + b"x", status=413).text
        limit("image", image_count_uploading=1)
        assert "image_count_uploading" in upload(glance, second, b"x", status=413).text

    actions.upload(member.caller, first["id"], chunks())
    upload(glance, second, MIB)


def test_a_project_over_its_quota_keeps_uses_and_deletes_its_images(glance, limit):
    image = uploaded(glance, b"data")
    limit("image", image_count_total=0, image_size_total=0)
    glance.put(f"/images/{image['id']}/tags/kept", status=204)
    assert show(glance, image)["status"] == "active"
    glance.delete(f"/images/{image['id']}", status=204)
    assert usage(glance)["image_size_total"] == (0, 0)


def test_an_image_is_not_given_to_a_project_that_has_no_room(admin, member, limit):
    image = uploaded(admin.under("/image/v2"), b"data")
    limit("image", image_size_total=0)
    gift = [{"op": "replace", "path": "/owner", "value": member.project_id}]
    admin.patch(f"/image/v2/images/{image['id']}", gift, headers=PATCH, status=413)


def test_properties_are_bounded_in_size(glance):
    glance.post("/images", {f"p{number}": "x" * 65535 for number in range(5)}, status=413)


def test_snapshots_backups_and_shelving_need_quota(member, boot, monkeypatch):
    server, other = boot(member), boot(member)
    backup = {"name": "b", "backup_type": "daily", "rotation": 1}
    for resource in ("image_count_total", "image_size_total"):
        with monkeypatch.context() as patch:
            patch.setenv(f"CLOUDSITE_QUOTA_{resource.upper()}", "0")
            for action, body in (("createImage", {"name": "s"}), ("createBackup", backup), ("shelve", None)):
                assert resource in act(member, server, action, body, status=403).text

    act(member, server, "shelve", run=False)
    act(member, other, "createImage", {"name": "s"}, run=False)
    monkeypatch.setenv("CLOUDSITE_QUOTA_IMAGE_SIZE_TOTAL", "0")
    run_operations()
    assert (record(server).status, "image_size_total" in record(server).fault["message"]) == ("ACTIVE", True)
    assert not Image.objects.filter(owner=member.project_id).exclude(status="deleted", properties={}).exists()
    check_books()


def test_snapshots_of_snapshots_do_not_gather_properties_without_end(member, boot, image):
    Image.objects.filter(pk=image).update(properties={f"p{number}": "" for number in range(300)})
    server = boot(member)
    act(member, server, "createImage", {"name": "more", "metadata": {"new": "1"}}, status=403)
    act(member, server, "createImage", {"name": "same"})
