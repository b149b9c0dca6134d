"""The real `openstack` CLI and `manage.py`, against a whole cloud."""

import pytest

from tests.kit.waiting import eventually

pytestmark = pytest.mark.live

HOST = "OS-EXT-SRV-ATTR:host"
STALL = (
    "INSERT INTO compute_simulatedfault (host, call, effect) VALUES ('cell2-host1', 'migration', 'ignore')"
)
CLEAR = "DELETE FROM compute_simulatedfault WHERE call = 'migration'"


@pytest.fixture
def pair(postgres_cloud):
    admin = postgres_cloud.admin
    servers = [admin.boot(host="cell2-host1") for _ in range(2)]
    yield servers
    postgres_cloud.sql("cell2", CLEAR)
    postgres_cloud.manage("host", "restore", "cell2-host1")
    for server in servers:
        admin.delete_server(server)


@pytest.mark.timeout(600)
@pytest.mark.long
def test_the_cli_migrates_lists_aborts_and_forces_and_a_drain_empties_the_host(postgres_cloud, pair):
    cloud, admin, (first, second) = postgres_cloud, postgres_cloud.admin, pair

    def openstack(*arguments):
        cloud.openstack("server", *arguments, admin=True)

    def status_of(server):
        listed = admin.get(f"/compute/v2.1/servers/{server}/migrations", version="2.80").json()["migrations"]
        return [each["status"] for each in listed]

    cloud.sql("cell2", STALL)
    for server in pair:
        body = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
        admin.post(f"/compute/v2.1/servers/{server}/action", json=body, version="2.80")
    eventually(lambda: [*status_of(first), *status_of(second)] == ["running", "queued"])
    rows = cloud.openstack_json("server", "migration", "list", "--host=cell2-host1", admin=True)
    listed = {row["Server UUID"]: row for row in rows}

    openstack("migration", "abort", second, listed[second]["UUID"])
    assert admin.wait_for_status(second, "ACTIVE")[HOST] == "cell2-host1"
    openstack("migration", "force", "complete", first, str(listed[first]["Id"]))
    assert admin.wait_for_status(first, "ACTIVE")[HOST] != "cell2-host1"

    openstack("migrate", "--live-migration", "--host=cell2-host1", "--wait", first)
    moved = admin.get(f"/compute/v2.1/servers/{first}").json()["server"]
    assert (moved["status"], moved[HOST]) == ("ACTIVE", "cell2-host1")

    cloud.sql("cell2", CLEAR)
    output = cloud.manage("host", "drain", "cell2-host1", check=False).stdout
    for server in pair:
        assert f"({server}) moved to {admin.wait_for_status(server, 'ACTIVE')[HOST]}" in output
