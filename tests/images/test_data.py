import hashlib
import random
from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest
from django.utils import timezone

from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.images import actions, service
from cloudsite.images.drivers import files as image_files
from cloudsite.images.models import Image
from cloudsite.images.seed import seed
from cloudsite.images.workflows import Sweep
from tests.images.building import create, qcow2, show, upload, uploaded
from tests.kit.operations import reconcile
from tests.kit.waiting import race


@pytest.fixture
def glance(member):
    return member.under("/image/v2")


@pytest.fixture
def files(tmp_path):
    return lambda: [path.read_bytes() for path in (tmp_path / "images").iterdir()]


def test_data_comes_back_as_it_went_with_its_checksums(glance):
    data = random.Random(1).randbytes(2**21 + 5)
    image = uploaded(glance, data)
    assert (image["status"], image["size"], image["virtual_size"]) == ("active", len(data), len(data))
    assert image["os_hash_value"] == hashlib.sha512(data).hexdigest()
    download = glance.get(f"/images/{image['id']}/file", status=200)
    assert download.getvalue() == data
    assert download["Content-MD5"] == image["checksum"] == hashlib.md5(data).hexdigest()
    upload(glance, image, b"other", status=409)


@pytest.mark.parametrize(
    ("declared", "data", "cause"),
    [
        ("raw", qcow2(), "content is qcow2"),
        ("raw", b"KDMV" + bytes(508), "content is vmdk"),
        ("qcow2", bytes(512), "content is raw"),
        ("iso", bytes(512), "content is raw"),
        ("qcow2", qcow2()[:20], "cut short"),
        ("qcow2", qcow2(backing_at=200), "backing file"),
        ("qcow2", qcow2(features=4), "external data file"),
        ("qcow2", qcow2(features=1 << 20), "unknown features"),
        ("qcow2", qcow2(size=2**63), "corrupt"),
        ("qcow2", qcow2(encryption=2), "encrypted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsafe_content_is_refused_with_the_cause(glance, files, declared, data, cause):
    image = create(glance, disk_format=declared)
    assert cause in upload(glance, image, data, status=415).json()["message"]
    assert (show(glance, image)["status"], files()) == ("queued", [])


def test_a_failed_upload_leaves_nothing_and_can_be_sent_again(glance, files, set_option):
    set_option(image_files.MAX_SIZE, 10)
    image = create(glance)
    assert "limit of 10 bytes" in upload(glance, image, bytes(11), status=413).json()["message"]
    upload(glance, image, b"short", status=400, headers={"X-OpenStack-Image-Size": "9"})
    assert files() == []
    upload(glance, image, b"whole")
    assert files() == [b"whole"]


def test_of_concurrent_uploads_one_wins(glance, files):
    image = create(glance)
    contents = [bytes([number]) * 1000 for number in range(5)]
    answers = race(*(partial(upload, glance.under("/image/v2"), image, data, None) for data in contents))
    statuses = [answer.status_code for answer in answers]
    assert sorted(statuses) == [204, 409, 409, 409, 409]
    assert files() == [contents[statuses.index(204)]]


def test_a_silent_upload_is_replaced_and_changes_nothing_when_it_wakes(glance, files):
    image = create(glance)

    def stalling():
        yield b"old"
        upload(glance, image, b"too early", status=409)
        Image.objects.update(updated_at=timezone.now() - timedelta(hours=1))
        upload(glance, image, b"new")
        yield b"old"

    with pytest.raises(Conflict):
        actions.upload(glance.caller, image["id"], stalling())
    assert (show(glance, image)["size"], files()) == (3, [b"new"])


def test_an_image_deleted_during_its_upload_stays_deleted(glance, files):
    image = create(glance)

    def interrupted():
        yield b"first"
        glance.delete(f"/images/{image['id']}", status=204)
        yield b"second"

    with pytest.raises(Conflict):
        actions.upload(glance.caller, image["id"], interrupted())
    glance.get(f"/images/{image['id']}", status=404)
    assert files() == []


def test_only_a_visible_active_image_that_fits_the_flavor_boots(glance, stranger):
    image = uploaded(glance, qcow2(size=2 * 2**30), disk_format="qcow2", min_ram=512)
    found = service.bootable(glance.caller, image["id"])
    assert found.path.read_bytes() == qcow2(size=2 * 2**30)
    found.check_fits(ram_mb=512, disk_gb=2)
    for refused, cause in [
        (partial(found.check_fits, ram_mb=512, disk_gb=1), "disk is too small"),
        (partial(found.check_fits, ram_mb=511, disk_gb=2), "memory is too small"),
        (partial(service.bootable, stranger.caller, image["id"]), "could not be found"),
        (partial(service.bootable, glance.caller, create(glance)["id"]), "not active"),
    ]:
        with pytest.raises(BadRequest, match=cause):
            refused()


def test_a_snapshot_is_filled_or_failed_once_however_often_the_step_runs(glance, files):
    good, bad = (service.create_snapshot(glance.caller, name, {"image_type": "snapshot"}) for name in "ab")
    for data in (b"first", b"again"):
        service.fill_snapshot(good, [data])
        service.fail_snapshot(good)
        service.fail_snapshot(bad)
    assert show(glance, {"id": good})["status"] == "active"
    assert files() == [b"first"]
    glance.get(f"/images/{bad}", status=404)


def test_seeding_twice_gives_two_bootable_disks(member, files):
    seed()
    disks = [service.bootable(member.caller, str(image.id)).path.read_bytes() for image in seed()]
    assert [disk[510:512] for disk in disks] == [b"\x55\xaa"] * len(files()) == [b"\x55\xaa"] * 2


def test_files_that_a_crash_left_are_swept_and_no_others(glance, files, monkeypatch):
    kept, deleted = uploaded(glance, b"kept"), uploaded(glance, b"deleted")
    with monkeypatch.context() as crash:
        crash.setattr(image_files, "remove", lambda *_: None)
        glance.delete(f"/images/{deleted['id']}", status=204)
    image_files.path(kept["id"], uuid4()).write_bytes(b"overtaken")
    image_files.path(uuid4(), uuid4()).write_bytes(b"unknown")
    (image_files.directory() / "notes.txt").write_bytes(b"notes")
    reconcile(Sweep)
    assert sorted(files()) == [b"kept", b"notes", b"unknown"]
