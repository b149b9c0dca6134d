"""With cell2's PostgreSQL really stopped, and really frozen."""

from types import SimpleNamespace

import pytest
from django.db import connections

from cloudsite.core.db import CONTROL
from cloudsite.core.db.scatter import SKIP_DOWN_CELLS
from cloudsite.core.http.middleware import INCOMPLETE
from compute.actions import boot as booting
from compute.models import InstanceMapping, Server
from compute.queries import servers as finding
from compute.store import undelivered
from compute.workflows.boot import deliver_now
from compute.workflows.deletion import RECLAIM_INTERVAL
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.operations import run_operations
from tests.kit.waiting import eventually, race

PARTIAL = {"id", "status", "tenant_id", "created", "links"}
each_outage = pytest.mark.parametrize("how", ["stopped", "frozen"])


@pytest.fixture
def servers(fragile_cloud, member, person, boot, set_option):
    """The member's, in cell2 but for `healthy`."""
    healthy = boot(member)
    assert record(healthy).cell == "cell1"
    admin = person("operator", "admin", "demo")  # A hint can name only a server that the member sees.
    first = boot(admin, host="cell2-host1")
    live, unmigrated, deleted, soft = (boot(member, hints={"same_host": first}) for _ in range(4))
    delete(admin, first)
    delete(member, deleted)
    set_option(RECLAIM_INTERVAL, 3600)
    delete(member, soft)
    InstanceMapping.objects.filter(uuid=unmigrated).update(queued_for_delete=None)
    return SimpleNamespace(healthy=healthy, live=live, unmigrated=unmigrated, deleted=deleted, soft=soft)


def listing(person, path, version="2.96"):
    response = compute(person, version).get(path, status=200)
    assert response.headers[INCOMPLETE] == "cell2"
    return {server["id"]: server for server in response.json()["servers"]}


@each_outage
def test_lists_give_partial_rows_unless_narrowed(
    fragile_cloud, how, servers, member, admin, stranger, set_option
):
    down = {servers.live, servers.unmigrated}
    with fragile_cloud.outage("cell2", how):
        for person, query in [
            (member, ""),
            (member, "?deleted=False"),
            (admin, "?all_tenants=1&deleted=false"),
            (admin, f"?all_tenants=1&project_id={member.project_id}"),
        ]:
            rows = listing(person, f"/servers/detail{query}", "2.69")
            assert rows.pop(servers.healthy)["status"] == "ACTIVE"
            assert {id: (set(row), row["status"]) for id, row in rows.items()} == dict.fromkeys(
                down, (PARTIAL, "UNKNOWN")
            )
        assert set(listing(member, "/servers")[servers.live]) == {"id", "status", "links"}

        for query in ("name=web", "status=ACTIVE", "sort_key=uuid", "limit=9"):
            assert list(listing(member, f"/servers/detail?{query}")) == [servers.healthy]
        assert listing(member, f"/servers?marker={servers.healthy}") == {}
        assert list(listing(member, "/servers", "2.68")) == [servers.healthy]
        assert "cell2" in compute(member).get(f"/servers?marker={servers.live}", status=500).text
        assert INCOMPLETE not in compute(stranger).get("/servers", status=200).headers

        set_option(SKIP_DOWN_CELLS, False)
        assert "cell2" in compute(member).get("/servers?limit=9", status=500).text
        assert len(listing(member, "/servers")) == 3
    assert {each["status"] for each in compute(member).get("/servers/detail").json()["servers"]} == {"ACTIVE"}


@each_outage
def test_show_is_partial_and_changes_are_refused(fragile_cloud, how, servers, member, stranger, image):
    more = {"user_id", "flavor", "image", "OS-EXT-AZ:availability_zone", "OS-EXT-STS:power_state"}
    path = f"/servers/{servers.live}"
    with fragile_cloud.outage("cell2", how):
        assert set(show(member, servers.live, "2.69")) == PARTIAL | more
        assert set(show(member, servers.unmigrated, "2.71")) == PARTIAL | more | {"server_groups"}
        response = compute(member).get(path, status=200)
        server = response.json()["server"]
        assert (server["status"], server["OS-EXT-STS:power_state"], server["server_groups"]) == (
            "UNKNOWN",
            0,
            [],
        )
        assert (server["flavor"]["original_name"], server["image"]["id"]) == ("m1.tiny", image)
        assert response.headers[INCOMPLETE] == "cell2"
        assert show(member, servers.healthy)["status"] == "ACTIVE"

        for gone in (servers.deleted, servers.soft):
            compute(member).get(f"/servers/{gone}", status=404)
        compute(stranger).get(path, status=404)
        for refusal in (
            compute(member, "2.68").get(path, status=500),
            compute(member).delete(path, status=500),
            compute(member).get(f"{path}/os-instance-actions", status=500),
            act(member, servers.live, "os-stop", status=500, run=False),
            act(member, servers.soft, "restore", status=500, run=False),
        ):
            assert "Cell cell2 is down" in refusal.text
    run_operations()
    assert (record(servers.live).status, record(servers.soft).status) == ("ACTIVE", "SOFT_DELETED")
    check_books()


@each_outage
def test_boots_go_to_healthy_cells_and_quota_stays_exact(
    fragile_cloud, how, servers, member, admin, stranger, boot, order
):
    boot(admin, host="cell2-host1")
    boot(admin, host="cell1-host2")  # So that the emptiest host is in cell2.
    with fragile_cloud.outage("cell2", how):
        assert {record(boot(stranger)).cell for _ in range(2)} == {"cell1"}
        assert "create:cell_down" in compute(member).post("/servers", order(), status=403).text
        assert show(admin, boot(admin, host="cell1-host1"))["status"] == "ACTIVE"
        assert "down" in show(admin, boot(admin, host="cell2-host1"))["fault"]["message"]
        assert compute(member).get("/limits").json()["limits"]["absolute"]["totalInstancesUsed"] == 3
    check_books()


@each_outage
def test_a_boot_caught_by_a_dying_cell_ends_as_one_server(fragile_cloud, how, admin, boot, monkeypatch):
    outage = fragile_cloud.outage("cell2", how)

    def die_first(operation):
        outage.__enter__()
        deliver_now(operation)

    monkeypatch.setattr(booting, "deliver_now", die_first)
    try:
        server = boot(admin, host="cell2-host1", run=False)
        assert listing(admin, "/servers")[server]["status"] == "UNKNOWN"
    finally:
        outage.__exit__(None, None, None)
    assert show(admin, server)["status"] == "BUILD"
    assert [each["status"] for each in compute(admin).get("/servers/detail").json()["servers"]] == ["BUILD"]
    run_operations()
    assert (record(server).status, record(server).actions.count()) == ("ACTIVE", 1)
    check_books()


def test_an_insert_that_commits_after_its_time_out_is_not_made_twice(fragile_cloud, admin, boot, monkeypatch):
    outage = fragile_cloud.outage("cell2", "frozen")
    connection = connections["cell2"]

    def freeze_then_commit(commit=connection._commit):
        outage.__enter__()
        commit()

    try:
        with monkeypatch.context() as patch:
            patch.setattr(connection, "_commit", freeze_then_commit)
            server = boot(admin, host="cell2-host1", run=False)
    finally:
        outage.__exit__(None, None, None)
    eventually(Server.objects.using("cell2").filter(uuid=server).exists, "the late commit")
    assert undelivered.delivery_of(server).database == CONTROL
    assert len(compute(admin).get("/servers").json()["servers"]) == 1
    run_operations()
    assert (record(server).status, record(server).actions.count()) == ("ACTIVE", 1)
    check_books()


def test_deliveries_that_race_make_one_server(member, boot, monkeypatch):
    monkeypatch.setattr(booting, "deliver_now", lambda each: race(*[lambda: deliver_now(each)] * 4))
    server = boot(member)
    assert (record(server).status, record(server).actions.get().events.count()) == ("ACTIVE", 1)
    check_books()


def test_past_the_first_few_a_cell_that_has_just_answered_is_not_pinged(
    cloud, member, boot, hosts, monkeypatch
):
    for _ in hosts:
        boot(member)
    monkeypatch.setattr(finding, "ALWAYS_ASKED", 1)
    for believed_for, pings in ((0, 2), (3600, 1)):
        monkeypatch.setattr(finding, "BELIEVED_FOR", believed_for)
        with cloud.queries() as sent:
            assert finding.down_cells_of(member.project_id) == []
        assert sent.count("SELECT 1") == pings
