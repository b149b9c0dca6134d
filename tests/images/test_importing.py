"""Staging and importing, and downloading a part."""

import pytest

from cloudsite.images import service
from tests.images.building import BYTES, PATCH, create, qcow2, show, uploaded

DIRECT = {"method": {"name": "glance-direct"}}


@pytest.fixture
def glance(member):
    return member.under("/image/v2")


def staged(glance, data, **fields):
    image = create(glance, **fields)
    glance.put(f"/images/{image['id']}/stage", data=data, headers=BYTES, status=204)
    return image, f"/images/{image['id']}"


def test_staged_data_is_of_no_use_until_it_has_been_checked_and_imported(glance):
    image, path = staged(glance, qcow2(), disk_format=None)
    assert show(glance, image)["status"] == "uploading"
    glance.get(f"{path}/file", status=204)
    glance.put(f"{path}/file", data=b"other", headers=BYTES, status=409)
    glance.post(f"{path}/import", DIRECT, status=409)
    for disk_format, status in (("raw", 415), ("qcow2", 202)):
        glance.patch(
            path, [{"op": "replace", "path": "/disk_format", "value": disk_format}], headers=PATCH, status=200
        )
        glance.post(f"{path}/import", DIRECT | {"all_stores": True}, status=status)
    assert (show(glance, image)["status"], show(glance, image)["virtual_size"]) == ("active", 2**30)
    assert glance.get(f"{path}/file", status=200).getvalue() == qcow2()
    glance.post(f"{path}/import", DIRECT, status=409)


def test_an_import_makes_the_checks_of_an_upload_and_refuses_other_methods(glance):
    image, path = staged(glance, qcow2(backing_at=100), disk_format="qcow2")
    assert "backing file" in glance.post(f"{path}/import", DIRECT, status=415).text
    assert (
        "only by glance-direct"
        in glance.post(f"{path}/import", {"method": {"name": "web-download", "uri": "x"}}, status=400).text
    )
    glance.post(f"{path}/import", DIRECT | {"stores": ["fast"]}, status=400)
    glance.post(f"{path}/actions/reactivate", status=403)
    assert show(glance, image)["status"] == "uploading"


@pytest.mark.parametrize(
    ("wanted", "data", "covers"),
    [
        ("2-4", b"234", "2-4"),
        ("7-", b"789", "7-9"),
        ("-2", b"89", "8-9"),
        ("8-99", b"89", "8-9"),
        ("-99", b"0123456789", "0-9"),
    ],
)
def test_a_range_of_an_image_is_downloaded(glance, wanted, data, covers):
    part = glance.get(
        f"/images/{uploaded(glance, b'0123456789')['id']}/file",
        headers={"Range": f"bytes={wanted}"},
        status=206,
    )
    assert (part.getvalue(), part["Content-Range"]) == (
        data,
        f"bytes {covers}/10",
    ) and "Content-MD5" not in part


@pytest.mark.parametrize(
    ("wanted", "status"), [("10-", 416), ("5-2", 416), ("-0", 416), ("0-1,3-4", 400), ("-", 400)]
)
def test_a_range_that_cannot_be_served_is_refused(glance, wanted, status):
    glance.get(
        f"/images/{uploaded(glance, b'0123456789')['id']}/file",
        headers={"Range": f"bytes={wanted}"},
        status=status,
    )


@pytest.mark.live
def test_the_cli_imports_and_shares_and_the_server_sends_just_a_range(embedded_cloud, tmp_path):
    cloud, data = embedded_cloud, bytes(range(256)) * 8192
    (tmp_path / "disk").write_bytes(data)
    image = cloud.openstack_json("image", "create", "--import", "--file", str(tmp_path / "disk"), "imported")[
        "id"
    ]
    cloud.openstack("image", "add", "project", image, cloud.admin.project_id)
    assert cloud.admin.project_id in cloud.openstack("image", "member", "list", image).stdout
    part = cloud.member.get(
        f"/image/v2/images/{image}/file", headers={"Range": "bytes=1000-1099"}, expect=206
    )
    assert part.content == data[1000:1100]
    cloud.member.delete(f"/image/v2/images/{image}", expect=204)


def test_staged_data_does_not_pass_for_the_copy_that_an_image_awaits(glance):
    image, _ = staged(glance, b"data")
    with pytest.raises(service.HoldsOtherData):
        service.awaits_data(image["id"])
