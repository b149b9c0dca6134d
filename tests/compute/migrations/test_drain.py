import re

import pytest
from django.core.management import call_command

from compute.commands import drains as commands
from compute.models import Host, Migration
from compute.store import simulated_faults as faults
from compute.workflows.live_migration import LiveMigrate
from tests.kit.compute import act, check_books, compute, record
from tests.kit.hosts import add_host
from tests.kit.migrations import abort, advance, latest, migrate, stall, statuses
from tests.kit.operations import run_operations

DRAIN = "/cloudsite/v1/hosts/cell1-host1/drain"


def progress(admin):
    return admin.get(DRAIN, status=200).json()["drain"]


def plan(admin):
    return {each["server_id"]: each for each in admin.get(f"{DRAIN}/plan", status=200).json()["plan"]}


def is_disabled():
    return Host.objects.using("cell1").get(name="cell1-host1").disabled


@pytest.fixture
def stalled(admin, on_source, source):
    """The three migrations of a drain that has queued them all, and whose first does not converge."""
    servers = on_source(3)
    stall(source)
    admin.post(DRAIN, status=202)
    run_operations(
        until=lambda: (
            Migration.objects.using("cell1").filter(status="queued").count() == 2
            and Migration.objects.using("cell1").count() == 3
        )
    )
    advance()
    return [latest(server) for server in servers]


def test_a_drain_disables_the_host_and_empties_it_until_it_is_restored(admin, boot, on_source):
    running, paused = on_source(2)
    act(admin, paused, "pause")
    building = boot(admin, host="cell1-host1", run=False)
    first = admin.post(DRAIN, {"drain": {"reason": "Firmware"}}, status=202).json()["drain"]
    assert admin.post(DRAIN, status=202).json()["drain"]["id"] == first["id"]
    run_operations()
    assert [progress(admin)[key] for key in ("status", "moved", "total")] == ["drained", 3, 3]
    assert [record(each).status for each in (running, paused, building)] == ["ACTIVE", "PAUSED", "ACTIVE"]
    assert latest(running).user_id == admin.user_id
    assert record(boot(admin, host="cell1-host1")).status == "ERROR"
    admin.post("/cloudsite/v1/hosts/cell1-host1/restore", status=204)
    assert record(boot(admin, host="cell1-host1")).status == "ACTIVE"
    assert progress(admin)["total"] == 3
    check_books()


def test_stopped_servers_are_moved_cold_and_a_suspended_one_stays(admin, on_source):
    *stopped, suspended = on_source(3)
    for server in stopped:
        act(admin, server, "os-stop")
    act(admin, suspended, "suspend")
    assert "It is SUSPENDED" in plan(admin)[suspended]["reason"]
    admin.post(DRAIN, status=202)
    run_operations()
    assert {(record(each).status, record(each).host) for each in stopped} == {("SHUTOFF", "cell1-host2")}
    assert [progress(admin)[key] for key in ("status", "moved", "total")] == ["incomplete", 2, 3]
    check_books()


def test_a_cancelled_drain_leaves_no_cold_migration_unconfirmed(admin, server):
    act(admin, server, "os-stop")
    admin.post(DRAIN, status=202)
    run_operations(until=record(server).migrations.exists)
    admin.delete(DRAIN, status=202)
    run_operations()
    assert (record(server).status, progress(admin)["status"]) == ("SHUTOFF", "cancelled")


def test_the_dry_run_changes_nothing_and_foretells_the_drain(admin, on_source, hosts):
    Host.objects.using("cell1").filter(name="cell1-host2").update(disabled=True)
    for name in ("one", "two"):
        add_host(name, disk_gb=2)
    body = {"server_group": {"name": "pair", "policy": "affinity"}}
    group = compute(admin).post("/os-server-groups", body).json()["server_group"]["id"]
    pair, free = on_source(2, hints={"group": group}), on_source(5)

    planned = plan(admin)
    assert not is_disabled()
    assert not Migration.objects.using("cell1").exists()
    assert [planned[server]["destination"] for server in free] == ["one", "two", "one", "two", None]
    assert "take the room" in planned[free[-1]]["reason"]
    assert all("policy affinity" in planned[server]["reason"] for server in pair)

    admin.post(DRAIN, status=202)
    run_operations()
    assert {id: record(id).host for id in planned} == {
        id: each["destination"] or "cell1-host1" for id, each in planned.items()
    }
    assert (progress(admin)["status"], progress(admin)["moved"]) == ("incomplete", 4)
    check_books()


def test_the_dry_run_keeps_a_group_apart(admin, on_source):
    body = {"server_group": {"name": "web", "policy": "anti-affinity", "rules": {"max_server_per_host": 2}}}
    group = {"group": compute(admin).post("/os-server-groups", body).json()["server_group"]["id"]}
    migrate(admin, on_source(1, hints=group)[0])
    run_operations()
    on_source(2, hints=group)
    assert [each["destination"] for each in plan(admin).values()] == ["cell1-host2", None]


def test_a_server_whose_migration_fails_stays_and_the_drain_says_why(admin, on_source, source):
    on_source(2)
    faults.inject(source, "migration", times=1)
    admin.post(DRAIN, status=202)
    run_operations()
    assert progress(admin)["status"] == "incomplete"
    assert [(each["outcome"], each["detail"]) for each in progress(admin)["servers"]] == [
        ("stays", "The simulated migration failed."),
        ("moved", ""),
    ]


def test_cancelling_aborts_the_drains_migrations_and_leaves_the_host_disabled(admin, stalled):
    assert [each["detail"] for each in progress(admin)["servers"]] == ["running", "queued", "queued"]
    admin.delete(DRAIN, status=202)
    admin.post(DRAIN, status=409)
    run_operations()
    assert statuses(*stalled) == ["cancelled"] * 3
    assert (progress(admin)["status"], is_disabled()) == ("cancelled", True)
    admin.delete(DRAIN, status=409)
    check_books()


def test_a_drain_does_not_ask_again_for_what_an_operator_aborted(admin, stalled, source):
    abort(admin, stalled[1])
    faults.clear(source)
    run_operations()
    assert [each["outcome"] for each in progress(admin)["servers"]] == ["moved", "stays", "moved"]


def test_a_drain_asks_again_for_what_a_shutdown_cancelled(admin, stalled, source):
    LiveMigrate.left_unserved("cell1")
    faults.clear(source)
    run_operations()
    assert statuses(*stalled) == ["completed", "cancelled", "cancelled"]
    assert progress(admin)["status"] == "drained"
    check_books()


def test_a_host_that_is_down_or_unknown_is_not_drained(admin, source):
    Host.objects.using("cell1").filter(pk=source.pk).update(forced_down=True)
    admin.post(DRAIN, status=409)
    admin.get(DRAIN, status=404)
    admin.post("/cloudsite/v1/hosts/nowhere/drain", status=404)
    assert not is_disabled()


def test_the_commands_preview_begin_show_and_restore(server):
    assert "1 of 1 servers can move" in call_command("host", "drain", "cell1-host1", "--dry-run")
    call_command("host", "drain", "cell1-host1", "--no-wait")
    run_operations()
    assert "moved to cell1-host2" in call_command("host", "drain", "cell1-host1", "--status")
    call_command("host", "restore", "cell1-host1")
    assert not is_disabled()


def test_a_terminal_gets_a_bar_for_each_server_with_its_name_as_text(admin, on_source, capsys):
    on_source(1, name="[/bold]web")
    admin.post(DRAIN, status=202)
    run_operations()
    commands._draw_bars(commands._follow("cell1-host1"))
    assert re.search(r"\[/bold\]web .* 100% moved to cell1-host2", capsys.readouterr().out)
