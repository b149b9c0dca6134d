from functools import partial

import pytest
from django.core.management import call_command

from compute.store import simulated_faults as faults
from compute.store.migration_queue import MAX_CONCURRENT
from tests.kit.compute import check_books, compute
from tests.kit.hosts import enter_worker
from tests.kit.migrations import advance, migrate, stall, statuses
from tests.kit.operations import run_operations, run_step, unfinished
from tests.kit.waiting import race

QUEUES = "/cloudsite/v1/migration-queues"


@pytest.mark.parametrize(("limit", "admitted"), [(1, 1), (2, 2), (0, 4)])
def test_workers_that_race_admit_only_the_first_in_line(admin, on_source, set_option, limit, admitted):
    set_option(MAX_CONCURRENT, limit)
    migrations = [migrate(admin, server) for server in on_source(4)]
    for operation in reversed(unfinished()):
        run_step(operation)
    race(*(partial(run_step, operation, f"worker-{operation.pk}") for operation in unfinished()))
    assert statuses(*migrations) == ["preparing"] * admitted + ["queued"] * (4 - admitted)


def test_a_queue_runs_in_order_and_holds_no_worker_meanwhile(queue, source):
    assert [operation.owner for operation in unfinished(step="wait")] == [None, None]
    faults.clear(source)
    run_operations()
    assert statuses(*queue) == ["completed"] * 3
    assert queue[0].updated_at < queue[1].started_at < queue[1].updated_at < queue[2].started_at


def test_each_source_has_its_own_queue(admin, boot, hosts):
    stall(hosts["cell1-host1"])
    servers = [boot(admin, host=host) for host in ("cell1-host1", "cell1-host2")]
    migrations = [migrate(admin, server) for server in servers]
    advance()
    assert statuses(*migrations) == ["running", "completed"]


def test_the_queue_shows_positions_what_each_waits_for_and_progress(admin, queue):
    def entries():
        (shown,) = admin.get(QUEUES, status=200).json()["queues"]
        assert admin.get(f"{QUEUES}/cell1-host1").json() == {"queue": shown}
        return [
            (each["id"], each["position"], each["waits_for"], each["percent"]) for each in shown["migrations"]
        ]

    assert {waits_for for _, _, waits_for, _ in entries()} == {"a worker for cell cell1"}
    enter_worker()
    assert entries() == [
        (queue[0].pk, None, None, pytest.approx(99, abs=1)),
        (queue[1].pk, 1, "1 migration to end", 0),
        (queue[2].pk, 2, "2 migrations to end", 0),
    ]
    task = admin.get(QUEUES).json()["queues"][0]["migrations"][2]["task_id"]
    assert call_command("host", "queue").endswith(f"2 migrations to end  {task}")


@pytest.mark.parametrize("path", [QUEUES, f"{QUEUES}/cell1-host1"])
def test_one_call_aborts_all_that_are_queued(admin, queue, source, path):
    assert admin.delete(f"{QUEUES}/cell1-host2", status=202).json() == {"aborted": []}
    aborted = admin.delete(path, status=202).json()["aborted"]
    assert [each["id"] for each in aborted] == [each.pk for each in queue[1:]]
    assert statuses(*queue) == ["running", "cancelled", "cancelled"]
    faults.clear(source)
    run_operations()
    check_books()


def test_the_history_pages_across_cells_and_filters(admin, boot):
    servers = [boot(admin, host=f"cell{cell}-host1") for cell in (1, 2, 1)]
    uuids = [str(migrate(admin, server).uuid) for server in servers]
    run_operations(subject=servers[0])

    def listed(query, version="2.96"):
        body = compute(admin, version).get(f"/os-migrations?{query}", status=200).json()
        return [each["uuid"] for each in body["migrations"]]

    assert listed("") == uuids[::-1]
    assert listed(f"limit=1&marker={uuids[2]}") == [uuids[1]]
    assert (
        listed("status=completed")
        == listed("host=cell1-host2")
        == listed(f"instance_uuid={servers[0]}")
        == uuids[:1]
    )
    assert listed(f"source_compute=cell2-host1&user_id={admin.user_id}") == [uuids[1]]
    assert listed("migration_type=resize") == listed("changes-before=2020-01-01") == []
    for refused in (f"marker={servers[0]}", "marker=x", "changes-since=x", "colour=red"):
        compute(admin).get(f"/os-migrations?{refused}", status=400)


def test_the_history_gains_fields_with_the_version(admin, server):
    migrate(admin, server)

    def fields(version):
        return set(compute(admin, version).get("/os-migrations").json()["migrations"][0])

    assert fields("2.23") - fields("2.22") == {"migration_type", "links"}
    assert fields("2.59") - fields("2.58") == {"uuid"}
    assert fields("2.80") - fields("2.79") == {"user_id", "project_id"}


def test_a_down_cell_hides_only_its_own_migrations(fragile_cloud, admin, boot):
    servers = [boot(admin, host=f"cell{cell}-host1") for cell in (1, 2)]
    healthy, hidden = (migrate(admin, server) for server in servers)
    with fragile_cloud.outage("cell2", "stopped"):
        assert [each["uuid"] for each in compute(admin).get("/os-migrations").json()["migrations"]] == [
            str(healthy.uuid)
        ]
        compute(admin).get(f"/os-migrations?marker={hidden.uuid}", status=500)
        assert [each["host"] for each in admin.delete(QUEUES, status=202).json()["aborted"]] == [
            "cell1-host1"
        ]
    assert statuses(hidden) == ["accepted"]
