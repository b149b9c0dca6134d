"""The main job, end to end: the unmodified `openstack` CLI against `manage.py up`."""

import hashlib
import signal

import pytest

from cloudsite.local.up import IMAGE
from tests.kit.live import BUSY, LiveCloud
from tests.local.family import all_gone, family

pytestmark = pytest.mark.live

CREATE = ("server", "create", "--flavor=m1.tiny", f"--image={IMAGE}", "--network=private", "--wait")


@pytest.mark.parametrize(
    ("options", "interrupt"),
    [((), signal.SIGINT), pytest.param(("--postgres",), signal.SIGTERM, marks=pytest.mark.long)],
    ids=["embedded", "postgres"],
)
def test_servers_boot_in_both_cells_and_survive_a_restart(tmp_path, options, interrupt):
    with LiveCloud(tmp_path / "cloud", *options, settings=BUSY) as cloud:
        first = cloud.openstack_json(*CREATE, "first")
        assert first["status"] == "ACTIVE"
        others = [cloud.member.boot(name) for name in ("second", "third", "fourth")]
        listed = cloud.openstack_json("server", "list", "--all-projects", "--long", admin=True)
        assert {row["ID"] for row in listed} == {first["id"], *others}
        assert {row["Host"].partition("-")[0] for row in listed} == {"cell1", "cell2"}

        cloud.local("freeze", "cell2")
        processes = family(cloud.process.pid)
        cloud.process.stop(interrupt, grace=60)
        assert cloud.process.succeeded
        assert all_gone(processes)

        cloud.start()
        shown = cloud.openstack_json("server", "show", "first")
        assert (shown["id"], shown["status"]) == (first["id"], "ACTIVE")
        assert shown["addresses"] == first["addresses"] != {}
        cloud.openstack("server", "delete", "--wait", "first")
        assert {row["ID"] for row in cloud.openstack_json("server", "list")} == set(others)
    for log in cloud.folder.logs.iterdir():
        assert "Traceback" not in log.read_text(), log


@pytest.mark.parametrize("outage", ["stop", "freeze"])
def test_a_boot_accepted_while_redis_is_down_reaches_active(postgres_cloud, outage):
    client = postgres_cloud.new_project()
    with postgres_cloud.outage(outage, "redis"):
        server_id = client.boot(wait=False)
        assert client.wait_for_status(server_id, "ACTIVE")["addresses"]
    client.delete_server(server_id)


def test_a_chunked_upload_arrives_whole(live_cloud):
    client = live_cloud.member
    chunks = [bytes([number]) * 100_000 for number in range(40)]
    body = {"name": "chunked", "disk_format": "raw", "container_format": "bare"}
    image = client.post("/image/v2/images", json=body, expect=201).json()
    path = f"/image/v2/images/{image['id']}"
    headers = {"Content-Type": "application/octet-stream"}
    client.put(f"{path}/file", data=iter(chunks), headers=headers, expect=204)
    assert client.get(path).json()["os_hash_value"] == hashlib.sha512(b"".join(chunks)).hexdigest()
    assert client.get(f"{path}/file").content == b"".join(chunks)
    client.delete(path, expect=204)
