"""The main job, end to end: the unmodified `openstack` CLI against `manage.py up`."""

import hashlib
import signal

import pytest

from cloudsite.local.up import IMAGE
from tests.kit.live import BUSY, LiveCloud
from tests.kit.waiting import eventually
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


@pytest.mark.long
def test_project_cleanup_leaves_nothing(embedded_cloud):
    client = embedded_cloud.new_project()

    def make(path, **body):
        return client.post(path, json=body).json()[next(iter(body))]["id"]

    def settled(path, kind):
        eventually(lambda: client.get(path).json()[kind]["status"] == "available", path)

    neutron, cinder = "/network/v2.0", "/volume/v3"
    (public,) = client.get(f"{neutron}/networks?name=public").json()["networks"]
    network = make(f"{neutron}/networks", network={})
    subnet = make(
        f"{neutron}/subnets", subnet={"network_id": network, "cidr": "10.9.0.0/24", "ip_version": 4}
    )
    router = make(f"{neutron}/routers", router={"external_gateway_info": {"network_id": public["id"]}})
    client.put(f"{neutron}/routers/{router}/add_router_interface", json={"subnet_id": subnet}, expect=200)
    address = make(f"{neutron}/floatingips", floatingip={"floating_network_id": public["id"]})
    group = make(f"{neutron}/security-groups", security_group={"name": "web"})
    volume = make(f"{cinder}/volumes", volume={"size": 1})
    settled(f"{cinder}/volumes/{volume}", "volume")
    snapshot = make(f"{cinder}/snapshots", snapshot={"volume_id": volume})
    settled(f"{cinder}/snapshots/{snapshot}", "snapshot")
    server = client.boot(networks=[{"uuid": network}])

    # The bare-metal plug-in would have this command ask for the newest version that it knows.
    command = "--os-baremetal-api-version=1.62 project cleanup --auth-project --auto-approve"
    done = embedded_cloud.openstack(*command.split(), client=client)

    assert done.stderr == "Deleting resources\n"
    for path in (
        f"/compute/v2.1/servers/{server}",
        f"{neutron}/networks/{network}",
        f"{neutron}/routers/{router}",
        f"{neutron}/floatingips/{address}",
        f"{neutron}/security-groups/{group}",
        f"{cinder}/volumes/{volume}",
    ):
        eventually(lambda path=path: client.get(path).status_code == 404, f"{path} to go")
