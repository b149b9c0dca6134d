"""Volumes, snapshots, types and their lists, through the API."""

from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from cloudsite.core.db import CONTROL
from cloudsite.images import service as images
from cloudsite.volumes import seed
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.models import Volume, VolumeType
from cloudsite.volumes.store import edits
from tests.crashes.playing import pass_deadline
from tests.kit.operations import run_operations, unfinished
from tests.kit.volumes import cinder
from tests.volumes.calling import Cinder
from tests.volumes.looking import disks

pytestmark = pytest.mark.usefixtures("storage")


@pytest.fixture
def user(member):
    return Cinder(member)


@pytest.fixture
def operator(admin):
    return Cinder(admin)


def test_clients_find_the_api_by_each_of_its_names_and_paths(member, stranger, user):
    volume = user.create()
    assert user.get(f"/{member.project_id}/volumes/{volume}") == user.show(volume)
    assert "not the token's" in user.get(f"/{stranger.project_id}/volumes", 400)["message"]
    catalog = member.get("/identity/v3/auth/catalog").json()["catalog"]
    urls = {each["type"]: each["endpoints"][0]["url"] for each in catalog}
    assert urls["block-storage"] == urls["volumev3"] == "http://testserver/volume/v3"
    for name in ("volume", "volumev3", "block-storage"):
        assert member.at(f"{name} 3.42").get("/volume/v3/volumes")["OpenStack-API-Version"] == "volume 3.42"


def test_a_volume_grows_reverts_and_goes_with_its_snapshots(member, user, storage):
    volume = user.create()
    first, latest = user.snapshot(volume), user.snapshot(volume)
    user.act(volume, "os-extend", new_size="3")
    assert "not the latest" in user.act(volume, "revert", snapshot_id=first, status=400)["message"]
    Cinder(member, "3.39").act(volume, "revert", snapshot_id=latest, status=404)
    user.act(volume, "revert", snapshot_id=latest)
    assert (user.status(volume), disks(storage)[Volume.objects.get().disk]) == ("available", 3 * GIB)
    assert "snapshots" in user.delete(f"/volumes/{volume}", 400)["message"]
    user.delete(f"/volumes/{volume}?cascade=true")
    assert user.get("/snapshots") == user.get("/volumes") == [] and not disks(storage)


def test_a_volume_in_use_grows_from_3_42_and_is_not_uploaded(member, user, set_policy):
    volume = user.create()
    user.act(volume, "os-attach", host_name="mine", mountpoint="/dev/sdb")
    assert "3.42" in Cinder(member, "3.41").act(volume, "os-extend", new_size=2, status=400)["message"]
    Cinder(member, "3.42").act(volume, "os-extend", new_size=2)
    assert (user.status(volume), user.show(volume)["size"]) == ("in-use", 2)
    user.act(volume, "os-volume_upload_image", image_name="copy", force=True, status=400)
    assert member.get("/image/v2/images?name=copy").json()["images"] == []
    assert "force" in user.snapshot(volume, status=400)
    user.snapshot(volume, force="True")
    set_policy({"volume:extend_attached_volume": "!"})
    user.act(volume, "os-extend", new_size=3, status=403)


def test_a_volume_larger_than_any_image_is_not_uploaded_raw(user):
    user.act(user.create(size=65), "os-volume_upload_image", image_name="copy", status=413)


def test_an_upload_makes_an_image_with_the_volumes_image_metadata(member, user, image):
    volume = user.create(imageRef=image)
    facts = {"hw_disk_bus": "scsi", "min_ram": "64", "instance_uuid": str(uuid4())}
    user.act(volume, "os-set_image_metadata", metadata=facts, status=200)
    user.act(volume, "os-set_image_metadata", metadata={"min_ram": "lots"}, status=400)
    user.act(volume, "os-volume_upload_image", image_name="copy", visibility="public", status=403)
    asked = user.act(
        volume, "os-volume_upload_image", image_name="copy", visibility="community", protected=True
    )
    made = member.get(f"/image/v2/images/{asked['image_id']}").json()
    wanted = {"status": "active", "visibility": "community", "protected": True, "min_ram": 64}
    assert made.items() >= (wanted | {"hw_disk_bus": "scsi"}).items()
    assert not made.keys() & {"image_id", "instance_uuid"} and user.status(volume) == "available"


@pytest.mark.parametrize("ending", ["is finished", "is given up"])
def test_what_a_killed_upload_had_exported_goes_when_it(user, ending):
    image = user.act(user.create(), "os-volume_upload_image", image_name="copy", run=False)["image_id"]
    never_left = images.scratch_folder(image)
    if ending == "is given up":
        pass_deadline(*unfinished(kind="volumes.upload"))
    run_operations()
    assert not Path(never_left.name).exists()


def test_the_metadata_cannot_lie_about_the_read_only_flag(user):
    volume = user.create(metadata={"a": "b"})
    path = f"/volumes/{volume}/metadata"
    assert "os-update_readonly_flag" in user.create(metadata={"readonly": "True"}, status=400)
    user.send("POST", path, {"metadata": {"readonly": "true"}}, status=400)
    user.act(volume, "os-update_readonly_flag", readonly=True)
    assert user.send("PUT", path, {"metadata": {"c": "d"}}, status=200) == {"c": "d", "readonly": "True"}
    user.act(volume, "os-attach", host_name="mine", mountpoint="/a", mode="rw", status=400)
    user.act(volume, "os-attach", host_name="mine", mountpoint="/a")
    assert user.get("/attachments/detail")[0]["attach_mode"] == "ro"
    user.act(volume, "os-update_readonly_flag", readonly=False, status=400)


def test_metadata_is_bounded_and_its_etag_stops_a_stale_write(user):
    path = f"/volumes/{user.create()}/metadata"
    stale = {"If-Match": user.api.get(path)["ETag"]}
    full = {"metadata": dict.fromkeys(map(str, range(edits.MOST_KEYS)), "")}
    user.send("PUT", path, full, status=200, headers=stale)
    user.send("PUT", path, {"metadata": {}}, status=412, headers=stale)
    user.send("POST", path, {"metadata": {"one": "more"}}, status=413)
    assert user.get(path) == full["metadata"]


def test_lists_filter_sort_page_and_count(member, stranger, user, operator):
    user.create(name="web-1", size=3, metadata={"1": "x", "a__b": "it's"})
    user.create(name="WEB-2", metadata={"1": "y"})
    user.create(name="db%")
    Cinder(stranger).create(name="web-3")
    assert user.names("") == user.names("all_tenants=1") == ["db%", "WEB-2", "web-1"]
    assert user.names("name~=web") == ["WEB-2", "web-1"] and user.names("name~=%25") == ["db%"]
    assert user.names("metadata=" + quote(str({"1": "x", "a__b": "it's"}))) == ["web-1"]
    assert user.names("sort=size:asc,name:asc") == ["WEB-2", "db%", "web-1"]
    assert user.names(f"project_id={stranger.project_id}") == operator.names("") == []
    assert operator.names(f"all_tenants=1&project_id={stranger.project_id}") == ["web-3"]
    page = user.api.get("/volumes?limit=1&offset=1&with_count=true").json()
    assert (page["count"], page["volumes"][0]["name"]) == (3, "WEB-2")
    assert user.names(page["volumes_links"][0]["href"].partition("?")[2]) == ["web-1"]
    summary = {"total_count": 3, "total_size": 5, "metadata": {"1": ["x", "y"], "a__b": ["it's"]}}
    assert user.get("/volumes/summary") == summary
    for bad in ("colour=red", "metadata=[1]", "metadata={'a':1}", "metadata={'a':'\\0'}", "sort=disk"):
        user.get(f"/volumes?{bad}", 400)
    Cinder(member, "3.33").get("/volumes?name~=web", 400)
    assert len(Cinder(member, "3.30").names("colour=red")) == 3


def test_a_page_is_one_query_that_walks_an_index(member, admin, storage, cloud):
    shared = {
        "project_id": member.project_id,
        "size": 1,
        "type": VolumeType.objects.get(),
        "backend": storage,
    }
    Volume.objects.bulk_create(Volume(**shared) for _ in range(2000))
    with connections[CONTROL].cursor() as cursor:
        cursor.execute("ANALYZE volumes_volume")
        for person in (member, admin):
            with CaptureQueriesContext(connections[CONTROL]) as asked:
                assert (
                    len(cinder(person).get("/volumes/detail?limit=20&all_tenants=1").json()["volumes"]) == 20
                )
            [query] = [each["sql"] for each in asked if "volumes_" in each["sql"]]
            cursor.execute(f"EXPLAIN {query}")
            plan = "\n".join(line for (line,) in cursor.fetchall())
            assert "volume_page" in plan and "Sort" not in plan, plan


def test_a_type_chooses_a_back_end_and_a_message_says_when_none_matches(user, operator):
    seed.seed("fast")
    fast = operator.create_type("fast", extra_specs={"volume_backend_name": "fast"})
    operator.create_type("gone", extra_specs={"volume_backend_name": "gone"})
    volume, failed = user.create(volume_type="fast"), user.create(volume_type="gone")
    assert operator.show(volume)["os-vol-host-attr:host"] == "fast@fast#fast"
    assert (
        "os-vol-host-attr:host" not in user.show(volume) and user.get(f"/types/{fast}")["extra_specs"] == {}
    )
    assert operator.names("volume_type=fast", of="scheduler-stats/get_pools") == ["fast@fast#fast"]
    [message] = user.get(f"/messages?resource_uuid={failed}")
    assert user.status(failed) == "error" and "volume_backend_name" in message["user_message"]
    operator.act(failed, "os-reset_status", status=400, attach_status="detached")

    assert "between back ends" in user.act(volume, "os-retype", new_type="gone", status=400)["message"]
    assert "in use" in operator.delete(f"/types/{fast}/extra_specs/volume_backend_name", 400)["message"]
    assert "in use" in operator.delete(f"/types/{fast}", 400)["message"]
    user.act(volume, "os-retype", new_type="__DEFAULT__")
    operator.delete(f"/types/{fast}")
    assert "default" in operator.delete("/types/default", 400)["message"]


def test_a_private_type_is_seen_only_by_projects_that_were_given_it(member, user, operator):
    private = operator.create_type("gold", is_public=False)
    assert "gold" not in user.names("is_public=None", of="types") + operator.names("", of="types")
    user.create(volume_type="gold", status=404)
    operator.act(private, "addProjectAccess", of="types", project=member.project_id)
    assert (
        "gold" in user.names("", of="types") and user.status(user.create(volume_type="gold")) == "available"
    )


def test_a_quota_refuses_with_413(member, user, operator):
    path = f"/os-quota-sets/{member.project_id}"
    user.snapshot(volume := user.create(size=2))
    operator.send("PUT", f"{path}?skip_validation=false", {"quota_set": {"gigabytes": 3}}, status=400)
    operator.send("PUT", path, {"quota_set": {"gigabytes": 4}}, status=200)
    assert "gigabytes" in user.create(status=413)
    user.act(volume, "os-extend", new_size=3, status=413)
    assert user.get(f"{path}?usage=true")["gigabytes"] == {"limit": 4, "in_use": 4, "reserved": 0}
    assert operator.get(f"/limits?project_id={member.project_id}")["absolute"]["totalSnapshotsUsed"] == 1


def test_what_is_not_offered_is_refused_by_name(user, operator):
    for field, name in {"backup_id": "backups", "group_id": "groups", "multiattach": "multi-attach"}.items():
        assert name in user.create(status=400, **{field: "true"})
    for spec in ("multiattach", "replication_enabled", "encryption"):
        assert spec.partition("_")[0] in operator.create_type(
            "t", extra_specs={spec: "<is> True"}, status=400
        )
    paths = {"backups/a/restore": "backups", "qos-specs": "QoS", "types/a/encryption/provider": "encryption"}
    for path, name in (
        paths | {"volumes?group_id=a": "groups", "os-services/failover": "replication"}
    ).items():
        assert name in operator.get(f"/{path}", 400)["message"]


def test_a_cinder_policy_file_applies_and_reaches_no_other_project(member, stranger, user, set_policy):
    theirs = Cinder(stranger).create()
    set_policy(
        {
            "volume:get": "",
            "volume:delete": "",
            "volume_extension:quotas:show": "",
            "volume:create": "rule:xena_system_admin_or_project_member",
            "volume_extension:types_manage": "role:member",
        }
    )
    user.get(f"/volumes/{theirs}", 404)
    user.delete(f"/volumes/{theirs}", 404)
    user.get(f"/os-quota-sets/{stranger.project_id}", 403)
    user.create(source_volid=theirs, status=404)
    user.create(volume_type=user.create_type("mine"))
