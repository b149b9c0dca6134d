"""Celery's revoke asks an operation to cancel."""

import json

import pytest

from cloudsite.core.operations.models import Operation
from cloudsite.core.policy import SYSTEM
from compute.actions import drains
from compute.models import Drain, Migration
from compute.store import simulated_faults as faults
from tests.kit.compute import check_books, record
from tests.kit.migrations import abort, migrate, stall, statuses
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually

pytestmark = pytest.mark.live


def task_ids(admin):
    (queue,) = admin.get("/cloudsite/v1/migration-queues", status=200).json()["queues"]
    return [entry["task_id"] for entry in queue["migrations"]]


def traces(migration):
    """All that an abort leaves to be seen."""
    eventually(lambda: not unfinished(subject=str(migration.server_id)), "its work to end")
    migration.refresh_from_db()
    server = record(migration.server_id)
    operation = Operation.objects.using(server.cell).filter(subject=str(server.uuid)).latest("pk")
    actions = list(server.actions.order_by("pk").values_list("name", "message"))
    return migration.status, migration.error, server.status, server.host, actions, operation.state


def test_a_queued_migration_is_a_waiting_task_and_revoking_it_is_an_abort(workers, admin, source, on_source):
    servers = on_source(3)
    stall(source)
    workers.start_stock(sweep=False)
    running, revoked, aborted = migrations = [migrate(admin, server) for server in servers]
    eventually(lambda: statuses(*migrations) == ["running", "queued", "queued"])
    _, task, other = task_ids(admin)
    found = admin.get(f"/cloudsite/v1/operations?about={revoked.server_id}", status=200).json()["operations"]
    assert found[0]["task_id"] == task

    def waiting():
        return {id: place for id, (place, _) in workers.inspect("query_task", task, other).items()}

    eventually(lambda: waiting() == {task: "scheduled", other: "scheduled"})
    (answer,) = json.loads(workers.celery("inspect", "query_task", task, "--json", "-t", "3").stdout).values()
    assert answer[task][1]["name"] == "compute.live_migrate"

    workers.celery("control", "revoke", task, "-t", "3")
    abort(admin, aborted)
    assert traces(revoked) == traces(aborted)
    assert traces(revoked)[:3] == ("cancelled", "It was aborted.", "ACTIVE")
    eventually(lambda: waiting() == {})
    assert not {task, other} & {each["request"]["id"] for each in workers.inspect("scheduled")}

    faults.clear(source)
    assert traces(running)[0] == "completed"
    check_books()


def test_a_revoke_outlives_every_worker(queue, workers, admin, source):
    faults.inject(source, "poll_migration", faults.Effect.HANG)
    task = task_ids(admin)[1]
    killed = [workers.start(name) for name in ("one", "two")]
    workers.revoke(task, answers=2)
    eventually(lambda: statuses(queue[1]) == ["cancelled"])
    for worker in killed:
        worker.kill()

    faults.clear(source)
    workers.start("one")
    workers.start("two")
    eventually(lambda: not unfinished())
    assert statuses(*queue) == ["completed", "cancelled", "completed"]
    assert record(queue[1].server_id).actions.filter(name="live_migration_cancel").count() == 1
    check_books()


def test_a_revoke_waits_for_a_cell_that_is_down(fragile_cloud, workers, admin, boot, hosts):
    servers = [boot(admin, host="cell2-host1") for _ in range(2)]
    stall(hosts["cell2-host1"])
    workers.start("one")
    migrations = [migrate(admin, server) for server in servers]
    eventually(lambda: statuses(*migrations) == ["running", "queued"])
    task = task_ids(admin)[1]
    with fragile_cloud.outage("cell2", "stopped"):
        workers.revoke(task)
    eventually(lambda: statuses(*migrations) == ["running", "cancelled"])


def test_work_past_its_point_of_no_return_goes_on_and_the_log_says_why(workers, admin, source, server):
    stall(source)
    worker = workers.start_stock(sweep=False)
    migration = migrate(admin, server)
    eventually(lambda: statuses(migration) == ["running"])
    (task,) = task_ids(admin)
    (answer,) = workers.revoke(task, terminate=True)
    assert "never killed" in str(answer)
    eventually(lambda: "It is past the point of no return." in worker.output)
    assert f"goes on, as task {task_ids(admin)[0]}" in worker.output

    faults.clear(source)
    assert traces(migration)[:3] == ("completed", "", "ACTIVE")


def test_revoking_a_drain_cancels_it_with_its_migrations(workers, source, on_source):
    on_source(2)
    stall(source)
    workers.start_stock(sweep=False)
    drains.drain(SYSTEM, source.name)
    migrations = Migration.objects.using("cell1").order_by("pk").values_list("status", flat=True)
    eventually(lambda: list(migrations.all()) == ["running", "queued"])
    (drain,) = unfinished(kind="compute.drain")
    assert {each.parent_id for each in unfinished(kind="compute.live_migrate")} == {drain.pk}

    workers.revoke(drain.task_id)
    eventually(lambda: not unfinished())
    assert (Drain.objects.using("cell1").get().status, set(migrations.all())) == ("cancelled", {"cancelled"})
    check_books()
