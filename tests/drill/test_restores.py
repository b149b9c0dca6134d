"""The runbook's "Backup and restore", on one running cloud. Each drill takes over what the last has left."""

from contextlib import closing

import psycopg2
import pytest

from cloudsite.local.folder import POSTGRES_DATABASE
from tests.drill import verdict
from tests.kit.live import BUSY, LiveCloud
from tests.kit.waiting import eventually

pytestmark = [pytest.mark.live, pytest.mark.long]

SERVERS = "/compute/v2.1/servers"
ALLOCATIONS = "/baremetal/v1/allocations"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its cell3 is there to be lost."""
    folder = tmp_path_factory.mktemp("drill") / "cloud"
    with LiveCloud(folder, "--postgres", "--cells=3", settings=BUSY) as cloud:
        yield cloud


def erase(site, database):
    """Leave an empty database at the same URL."""
    with closing(psycopg2.connect(site.database_url(database), dbname="template1")) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"DROP DATABASE {POSTGRES_DATABASE} WITH (FORCE)")
        connection.cursor().execute(f"CREATE DATABASE {POSTGRES_DATABASE}")


def resize(admin, server):
    action = f"{SERVERS}/{server}/action"
    admin.post(action, json={"resize": {"flavorRef": "3"}}, expect=202)
    admin.wait_for_status(server, "VERIFY_RESIZE")
    admin.post(action, json={"confirmResize": None}, expect=204)
    admin.wait_for_status(server, "ACTIVE")


def address(admin, server):
    ((first,),) = admin.wait_for_status(server, "ACTIVE")["addresses"].values()
    return first["addr"]


def cores_used(admin):
    return admin.get("/compute/v2.1/limits", expect=200).json()["limits"]["absolute"]["totalCoresUsed"]


def allocate(admin):
    nodes = admin.get("/baremetal/v1/nodes/detail?provision_state=available", version="1.60", expect=200)
    request = {"resource_class": nodes.json()["nodes"][0]["resource_class"]}
    uuid = admin.post(ALLOCATIONS, json=request, version="1.60", expect=201).json()["uuid"]

    def settled():
        allocation = admin.get(f"{ALLOCATIONS}/{uuid}", version="1.60", expect=200).json()
        return allocation["state"] != "allocating" and allocation

    return eventually(settled, "the allocation to settle")


def give_verdict(site):
    cells = [name for (name,) in site.sql("control", "SELECT name FROM core_cell")]
    verdict.check(site, site.database_url("control"), map(site.database_url, cells))


def test_one_cell_is_restored_from_an_older_backup_while_the_cloud_serves(site, tmp_path):
    admin = site.admin
    cores = cores_used(admin)
    resized, deleted = (admin.boot(host="cell1-host1") for _ in range(2))
    site.manage("backup", tmp_path / "backup")
    resize(admin, resized)
    admin.delete_server(deleted)
    admin.boot(host="cell1-host2")
    elsewhere = admin.boot(host="cell2-host1")
    kept = address(admin, elsewhere)

    erase(site, "cell1")
    assert "on hold" in site.manage("restore", tmp_path / "backup", "--only", "cell1").stdout
    site.manage("audit", "--repair", "--yes")

    assert (cores_used(admin), address(admin, elsewhere)) == (cores + 3, kept)
    resize(admin, resized)
    admin.delete_server(deleted)
    assert cores_used(admin) == cores + 3  # One has gone, and one has grown by as much.
    give_verdict(site)


def test_the_control_database_is_restored_alone(site, tmp_path):
    admin = site.admin
    deleted = admin.boot()
    site.manage("backup", tmp_path / "backup")
    assert allocate(admin)["state"] == "active"
    admin.delete_server(deleted)
    newer = admin.boot()
    held, cores = address(admin, newer), cores_used(admin)

    with site.outage("stop", "api", "worker1", "worker2"):
        erase(site, "control")
        site.manage("restore", tmp_path / "backup", "--only", "default")
    admin.post(SERVERS, json=admin.server_request(), version="2.74", expect=503)
    site.manage("audit", "--repair", "--yes")

    assert (address(admin, newer), cores_used(admin)) == (held, cores)
    assert address(admin, admin.boot()) != held
    assert "in maintenance" in allocate(admin)["last_error"]
    give_verdict(site)


def test_a_lost_cell_is_given_up_and_boots_backups_and_upgrades_go_on(site, tmp_path):
    admin = site.admin
    cores, lost = cores_used(admin), admin.boot(host="cell3-host1")
    with site.outage("stop", "cell3"):
        assert "lacks cell3" in site.manage("backup", tmp_path / "partial", check=False).stderr
        assert lost in site.manage("cell", "remove", "cell3", "--lost").stdout
        site.manage("cell", "remove", "cell3", "--lost", "--yes")
        assert cores_used(admin) == cores
        site.manage("backup", tmp_path / "whole")
        site.manage("upgrade", "expand")

    admin.get(f"{SERVERS}/{lost}", expect=404)
    assert not admin.wait_for_status(admin.boot(), "ACTIVE")["OS-EXT-SRV-ATTR:host"].startswith("cell3")
    give_verdict(site)
