from functools import partial

import jsonschema
import pytest

from tests.images.building import PATCH, create, show, upload, uploaded
from tests.kit.waiting import race


@pytest.fixture
def glance(member):
    return member.under("/image/v2")


def names(glance, query):
    return [image["name"] for image in glance.get(f"/images?{query}", status=200).json()["images"]]


def patch(glance, image, *operations, status=200):
    body = [dict(zip(("op", "path", "value"), each, strict=False)) for each in operations]
    return glance.patch(f"/images/{image['id']}", body, headers=PATCH, status=status).json()


def test_an_image_keeps_free_properties_and_fits_the_served_schema(glance):
    image = uploaded(glance, b"data", os_distro="debian", tags=["a", "a"])
    assert (image["os_distro"], image["tags"], image["owner"]) == ("debian", ["a"], glance.project_id)
    jsonschema.validate(image, glance.get("/schemas/image").json())


def test_bad_fields_are_refused_by_name_and_nothing_is_made(glance):
    for field, value, status in [
        ("min_ram", 2**40, 400),
        ("disk_format", "vmdk", 400),
        ("id", "x", 400),
        ("free", 1, 400),
        ("status", "active", 403),
        ("locations", [], 403),
    ]:
        assert field in glance.post("/images", {field: value}, status=status).json()["message"]
    assert names(glance, "") == []


def test_lists_filter(glance):
    a = uploaded(glance, b"12345", name="a", tags=["x", "y"], os="linux")
    b = create(glance, name="b, c", tags=["x"], protected=True)
    create(glance, name="hidden", os_hidden=True)
    for query, expected in {
        "": ["b, c", "a"],
        "name=a": ["a"],
        'name=in:"b, c",z': ["b, c"],
        f"id=in:{a['id']},{b['id']},junk": ["b, c", "a"],
        "tag=x&tag=y": ["a"],
        "os=linux": ["a"],
        "status=queued": ["b, c"],
        "size_min=5&size_max=5": ["a"],
        "protected=true": ["b, c"],
        "os_hidden=true": ["hidden"],
        f"created_at=lte:{b['created_at']}&sort=name:asc": ["a", "b, c"],
        f"created_at=gt:{b['created_at']}": [],
    }.items():
        assert names(glance, query) == expected, query
    for query in ("sort_key=x", "sort=name:up", "marker=x", "size_min=x", "created_at=soon", "visibility=x"):
        glance.get(f"/images?{query}", status=400)


def test_pages_cover_a_filtered_list_once_each(glance, monkeypatch):
    monkeypatch.setattr("cloudsite.core.db.pages._SCAN", 3)
    for number in range(10):
        create(glance, name=str(number), kind="odd" if number % 2 else "even")
    seen, path = [], "/v2/images?limit=2&kind=odd&sort_key=name&sort_dir=asc"
    while path:
        page = glance.get(path.removeprefix("/v2"), status=200).json()
        seen += [image["name"] for image in page["images"]]
        path = page.get("next")
    assert seen == list("13579")


def test_a_list_is_one_query(cloud, glance):
    for _ in range(3):
        create(glance, tags=["x"], os="linux")
    with cloud.queries() as sent:
        assert len(names(glance, "tag=x")) == 3
    assert sum("images_" in sql for sql in sent) == 1


def test_a_community_image_is_open_to_all_but_listed_only_on_request(glance, stranger):
    other = stranger.under("/image/v2")
    create(glance, name="mine")
    image = create(glance, name="ours", visibility="community")
    assert names(other, "") == []
    assert names(other, "visibility=community") == names(other, "visibility=all") == ["ours"]
    assert show(other, image)["name"] == "ours"


def test_a_patch_applies_whole_or_not_at_all(glance):
    image = uploaded(glance, b"data", old="1")
    image = patch(glance, image, ("add", "/a~1b", "2"), ("remove", "/old"), ("replace", "/tags", ["t"]))
    assert (image["a/b"], image["tags"], "old" in image) == ("2", ["t"], False)
    for operation, status in [
        (("replace", "/absent", "x"), 409),
        (("remove", "/name"), 403),
        (("replace", "/checksum", "x"), 403),
        (("replace", "/disk_format", "qcow2"), 403),
        (("replace", "/visibility", "public"), 403),
        (("replace", "/owner", "someone"), 403),
        (("replace", "/min_ram", "many"), 400),
        (("add", "/locations/-", {}), 400),
        (("add", "/valueless"), 400),
    ]:
        patch(glance, image, ("replace", "/name", "changed"), operation, status=status)
    assert show(glance, image) == image


def test_a_patch_follows_its_own_steps_whatever_a_property_is_called(glance):
    image = create(glance)
    for name in ("-", "0", "a~b", "properties"):
        path = f"/{name}"
        assert patch(glance, image, ("add", path, "1"), ("replace", path, "2"))[name] == "2"
        patch(glance, image, ("remove", path), ("replace", path, "3"), status=409)
        assert name not in patch(glance, image, ("remove", path))


def test_concurrent_patches_all_count(glance):
    image = create(glance)
    race(*(partial(patch, glance.under("/image/v2"), image, ("add", f"/p{n}", "x")) for n in range(6)))
    assert {f"p{n}" for n in range(6)} <= show(glance, image).keys()


def test_delete_respects_protection_removes_the_data_and_retires_the_id(glance, tmp_path):
    image = uploaded(glance, b"data", protected=True)
    path = f"/images/{image['id']}"
    glance.delete(path, status=403)
    patch(glance, image, ("replace", "/protected", False))
    glance.delete(path, status=204)
    glance.get(path, status=404)
    assert list((tmp_path / "images").iterdir()) == []
    glance.post("/images", {"id": image["id"]}, status=409)


def test_only_an_admin_downloads_a_deactivated_image(glance, admin):
    image = create(glance)
    path = f"/images/{image['id']}"
    glance.post(f"{path}/actions/deactivate", status=403)
    upload(glance, image, b"data")
    glance.post(f"{path}/actions/deactivate", status=204)
    glance.get(f"{path}/file", status=403)
    assert admin.get(f"/image/v2{path}/file", status=200).getvalue() == b"data"
    glance.post(f"{path}/actions/reactivate", status=204)
    assert glance.get(f"{path}/file", status=200).getvalue() == b"data"


def test_an_empty_id_names_no_image(glance):
    glance.get("/images/", status=404)
    glance.delete("/images/", status=404)
    glance.post("/images/", {"name": "made"}, status=201)
    assert names(glance, "name=made") == ["made"]
