"""A cell goes down under a real `up --postgres`, and the unmodified CLI carries on."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.kit.waiting import eventually

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def spread(postgres_cloud):
    """A member of a new project, and the id of one of its servers in each cell."""
    member, servers, booted = postgres_cloud.new_project(), {}, []
    while len(servers) < 2:  # The scheduler spreads, so this ends well within the quota.
        booted.append(member.boot(flavor="m1.small"))
        servers[host_of(postgres_cloud, booted[-1]).partition("-")[0]] = booted[-1]
    yield member, servers
    for server in booted:
        member.delete_server(server)


def host_of(cloud, server):
    shown = cloud.admin.get(f"/compute/v2.1/servers/{server}", expect=200).json()["server"]
    return shown["OS-EXT-SRV-ATTR:host"]


def wait_until_whole(cloud):
    def whole():  # Each API process has a breaker of its own.
        answers = (cloud.admin.get("/cloudsite/v1/cells").json()["cells"] for _ in range(10))
        return all(cell["health"] == "up" for cells in answers for cell in cells)

    eventually(whole, "every cell to be back")


@pytest.mark.parametrize("outage", ["stop", "freeze"])
@pytest.mark.long
def test_the_cli_lists_and_shows_through_an_outage(postgres_cloud, spread, outage):
    cloud, (member, servers) = postgres_cloud, spread
    as_member, as_admin = {"client": member}, {"admin": True}
    commands = [
        ("server list", as_member),
        ("server list --all-projects --long", as_admin),
        (f"server show {servers['cell2']}", as_member),
        (f"server show {servers['cell2']}", as_admin),
        ("compute service list", as_admin),
    ]
    with cloud.outage(outage, "cell2"), ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(cloud.openstack_json, *line.split(), **who) for line, who in commands]
        own, everyones, shown, shown_to_admin, services = (run.result() for run in runs)
    wait_until_whole(cloud)

    for listed in (own, everyones):
        status = {row["ID"]: row["Status"] for row in listed}
        assert (status[servers["cell1"]], status[servers["cell2"]]) == ("ACTIVE", "UNKNOWN")
    assert shown["status"] == shown_to_admin["status"] == "UNKNOWN"
    by_host = {row["Host"]: row for row in services}
    assert (by_host["cell1-host1"]["State"], by_host["cell2-host1"]["Status"]) == ("up", "UNKNOWN")
    member.wait_for_status(servers["cell2"], "ACTIVE")


def test_the_api_and_a_worker_start_and_boot_with_one_cell_frozen_and_another_stopped(postgres_cloud):
    cloud, member = postgres_cloud, postgres_cloud.new_project()
    with cloud.outage("stop", "worker1", "worker2", "api", "cell0"), cloud.outage("freeze", "cell2"):
        cloud.local("start", "api")
        with cloud.worker("newcomer"):
            server = member.boot()
            assert host_of(cloud, server).startswith("cell1-")
            member.delete_server(server)
    wait_until_whole(cloud)
