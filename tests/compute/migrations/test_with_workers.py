"""Live migrations on real Celery workers, Redis and PostgreSQL."""

from collections import Counter
from functools import partial

import pytest
from redis import Redis

from cloudsite.core.operations import outbox
from cloudsite.core.operations.models import Operation
from compute.drivers.simulator import Effect
from compute.models import SimulatedFault
from compute.store import simulated_faults as faults
from compute.store.migration_queue import MAX_CONCURRENT
from compute.workflows.live_migration import POLL, LiveMigrate
from placement import service as placement
from tests.compute.migrations.races import Track
from tests.kit.compute import check_books, lift_quota, record
from tests.kit.migrations import abort, migrate, statuses
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually, race

pytestmark = pytest.mark.live


def settle():
    eventually(lambda: not unfinished(), "the work to end")
    check_books()


@pytest.mark.long
@pytest.mark.timeout(600)
def test_200_races_of_abort_against_start_completion_and_delete(workers, admin, boot_anywhere, set_option):
    set_option(POLL, 0.05)
    lift_quota(admin)
    tracks = [Track(admin, boot_anywhere, number) for number in range(4)]
    for name in ("one", "two"):
        workers.start(name)

    played = race(*(partial(track.play, range(track.number, 200, len(tracks))) for track in tracks))

    endings = sum(played, Counter())
    print(sorted(endings.items()))
    assert endings.total() == 200
    for against, either_side in (
        ("start", {"never ran", "cancelled"}),
        ("completion", {"cancelled", "completed"}),
    ):
        assert {ending for rival, ending in endings if rival == against} == either_side
    settle()


def test_a_worker_killed_in_each_step_is_taken_over(workers, admin, boot, hosts, set_option):
    set_option(MAX_CONCURRENT, 0)
    faults.inject(hosts["cell2-host1"], "migration")
    steps, failing = [*LiveMigrate.steps, "undo"], {"stay", "undo"}
    servers = [
        boot(admin, name=step, host="cell2-host1" if step in failing else "cell1-host1") for step in steps
    ]
    migrations = [migrate(admin, server) for server in servers]

    program = ("-m", "tests.compute.migrations.doomed_worker")
    doomed = workers.start("doomed", program=program, lease_seconds=2, worker_lane_width=8, worker_threads=16)
    eventually(lambda: all(f"Hanging in {step}." in doomed.log.read_text() for step in steps), "every step")
    doomed.kill()
    workers.start("successor")

    settle()
    assert statuses(*migrations) == ["error" if step in failing else "completed" for step in steps]
    assert {record(server).status for server in servers} == {"ACTIVE"}


def test_a_revoked_task_that_is_delivered_anyway_does_nothing(workers, admin, server, source):
    faults.inject(source, "start_migration", Effect.FAIL, times=1)  # A call would use it up.
    migration = migrate(admin, server)
    (operation,) = unfinished()
    with Redis.from_url(workers.redis.url()) as redis, redis.pubsub() as commands:
        commands.psubscribe("*celery.pidbox*")
        commands.get_message(timeout=10)
        abort(admin, migration)
        eventually(lambda: commands.get_message(ignore_subscribe_messages=True), "the revoke")

        workers.start("worker")  # It never heard of the revoke, and finds the task waiting.
        settle()
        ended = Operation.objects.using("cell1").values().get(pk=operation.pk)
        before = workers.tasks_run()[LiveMigrate.kind]
        outbox.announce(operation)
        eventually(lambda: workers.tasks_run()[LiveMigrate.kind] > before, "its delivery")
        eventually(lambda: not workers.inspect("query_task", str(operation.task_id)), "its end")

    assert ended["task_id"] != operation.task_id
    assert Operation.objects.using("cell1").values().get(pk=operation.pk) == ended
    assert SimulatedFault.objects.using("cell1").get().times == 1
    assert (statuses(migration), record(server).host) == (["cancelled"], source.name)


def test_the_queue_outlives_redis_and_every_shutdown_but_the_last(queue, workers, admin, source):
    first, last = workers.start("first"), workers.start("last")
    workers.redis.stop()
    first.stop()
    assert statuses(*queue) == ["running", "queued", "queued"]
    abort(admin, queue[0])
    eventually(lambda: statuses(*queue) == ["cancelled", "running", "queued"], "the queue to go on")

    last.stop()
    assert statuses(*queue) == ["cancelled", "running", "cancelled"]
    assert record(queue[2].server_id).status == "ACTIVE"
    assert list(placement.holding(str(queue[2].server_id)).allocations) == [str(source.uuid)]
