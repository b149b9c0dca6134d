import pytest

from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import Process
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.operations.execution import Execution
from compute.drivers.simulator import Effect, Simulator
from compute.store import simulated_faults as faults
from compute.workflows import destinations
from compute.workflows.deletion import Delete
from compute.workflows.live_migration import LiveMigrate
from placement import service as placement
from tests.kit.compute import act, check_books, compute, delete, record
from tests.kit.hosts import enter_worker
from tests.kit.migrations import abort, advance, migrate, stall, statuses
from tests.kit.operations import run_operations, run_step, unfinished


def run_to(step):
    run_operations(until=lambda: unfinished(step=step))
    return unfinished(step=step)[0]


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("step", ["schedule", "wait", "prepare"])
def test_an_abort_before_the_start_puts_everything_back_and_calls_no_hypervisor(
    admin, server, monkeypatch, step, paused
):
    if paused:
        act(admin, server, "pause")
    before = placement.holding(server).allocations
    migration = migrate(admin, server)
    run_to(step)
    calls = []
    monkeypatch.setattr(Simulator, "_call", lambda _, call: calls.append(call))

    abort(admin, migration, version="2.65")
    assert statuses(migration) == ["cancelled"]
    run_operations()

    assert calls == []
    assert (record(server).status, record(server).fault) == ("PAUSED" if paused else "ACTIVE", None)
    assert placement.holding(server).allocations == before
    logged = compute(admin).get(f"/servers/{server}/os-instance-actions").json()["instanceActions"][0]
    assert (logged["action"], logged["user_id"]) == ("live_migration_cancel", admin.user_id)
    check_books()


def test_the_answers_follow_the_version_and_the_status(admin, queue):
    running, queued, _ = queue
    abort(admin, running, version="2.23", status=404)
    abort(admin, queued, version="2.64", status=400)
    for unknown in (running.pk, 999, 10**30, "x"):
        compute(admin).delete(f"/servers/{queued.server_id}/migrations/{unknown}", status=404)
    abort(admin, queued, version="2.65")
    abort(admin, queued, status=409)
    abort(admin, running, version="2.24")
    advance()
    abort(admin, running, status=409)
    assert statuses(*queue) == ["cancelled", "cancelled", "running"]
    assert record(running.server_id).host == "cell1-host1"


def test_a_queued_one_cannot_be_aborted_while_its_only_worker_is_too_old(admin, queue):
    enter_worker("old")
    Process.objects.update(release=RELEASE - 1, kinds=["compute.spawn"])
    members.refresh()
    assert "too old" in abort(admin, queue[1], status=400).json()["badRequest"]["message"]
    enter_worker("new")
    abort(admin, queue[1])


def test_an_abort_wins_against_a_worker_that_is_preparing_at_that_moment(admin, server, monkeypatch):
    migration = migrate(admin, server)
    operation = run_to("prepare")
    monkeypatch.setattr(Simulator, "ping", lambda _: abort(admin, migration))
    run_step(operation)
    run_operations()
    assert (statuses(migration), migration.started_at) == (["cancelled"], None)
    check_books()


def test_an_abort_as_the_worker_starts_it_goes_on_as_for_a_running_one(admin, server, monkeypatch):
    migration, start = migrate(admin, server), Simulator.start_migration

    def abort_then_start(*arguments, **options):
        abort(admin, migration)
        start(*arguments, **options)

    monkeypatch.setattr(Simulator, "start_migration", abort_then_start)
    run_operations()
    assert (statuses(migration), record(server).host) == (["cancelled"], "cell1-host1")
    check_books()


def test_an_abort_that_comes_too_late_lets_the_migration_complete(admin, server):
    migration = migrate(admin, server)
    run_to("switch")
    abort(admin, migration)
    run_operations()
    assert (statuses(migration), migration.error, record(server).host) == (["completed"], "", "cell1-host2")
    check_books()


def test_a_host_that_refuses_to_abort_is_asked_again(admin, queue, source):
    faults.inject(source, "abort_migration", Effect.FAIL, times=2)
    abort(admin, queue[0])
    run_operations(until=lambda: statuses(queue[0]) != ["running"])
    assert statuses(queue[0]) == ["cancelled"]


def test_a_worker_that_wakes_after_a_take_over_and_an_abort_leaves_no_migration_running(
    admin, server, source, monkeypatch
):
    stall(source)
    migration, start = migrate(admin, server), Simulator.start_migration
    frozen = Execution(run_to("start"), "test-worker")

    def start_after_a_long_sleep(*arguments, **options):
        abort(admin, migration)
        run_operations()
        start(*arguments, **options)

    monkeypatch.setattr(Simulator, "start_migration", start_after_a_long_sleep)
    assert frozen.take()
    frozen.advance()
    assert statuses(migration) == ["cancelled"]
    check_books()


def test_deleting_servers_in_the_queue_cleans_up_and_lets_it_go_on(admin, queue):
    for migration in (queue[1], queue[0]):
        delete(admin, migration.server_id, run=False)
    run_operations(until=lambda: statuses(queue[2]) == ["running"])
    delete(admin, queue[2].server_id)
    assert statuses(*queue) == ["cancelled"] * 3
    check_books()


def test_a_server_deleted_while_it_is_being_scheduled_gets_no_claim_back(admin, server, monkeypatch):
    migration, choose = migrate(admin, server), destinations.choose

    def choose_then_delete(*arguments, **options):
        decision = choose(*arguments, **options)
        delete(admin, server, run=False)
        return decision

    monkeypatch.setattr(destinations, "choose", choose_then_delete)
    run_operations()
    assert placement.holdings_of([server, str(migration.uuid)]) == {}
    check_books()


def test_a_delete_follows_a_guest_that_arrives_just_as_the_delete_begins(admin, server, monkeypatch):
    migrate(admin, server)
    arrival, perform = run_to("switch"), Delete.perform
    delete(admin, server, run=False)

    def let_the_migration_end_first(*arguments, **options):
        run_step(arrival)
        return perform(*arguments, **options)

    monkeypatch.setattr(Delete, "perform", let_the_migration_end_first)
    run_operations(kind=Delete.kind)
    assert record(server).host == "cell1-host2"
    check_books()


def test_a_shutdown_rolls_the_queue_back_with_no_worker_and_leaves_the_running_one(queue, source):
    LiveMigrate.left_unserved("cell1")
    assert statuses(*queue) == ["running", "cancelled", "cancelled"]
    assert [record(each.server_id).status for each in queue] == ["MIGRATING", "ACTIVE", "ACTIVE"]
    faults.clear(source)
    run_operations()
    assert statuses(queue[0]) == ["completed"]
    check_books()
