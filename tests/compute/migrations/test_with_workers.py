"""Live migrations on real Celery workers, Redis and PostgreSQL."""

import random
import time
from collections import Counter
from functools import partial

import pytest
from redis import Redis

from cloudsite.core.operations import broker
from cloudsite.core.operations.models import Operation
from cloudsite.network.models import PortBinding
from compute.drivers import simulated_faults as faults
from compute.drivers.simulated_faults import Effect
from compute.drivers.simulator import MIGRATION_SECONDS
from compute.migration_queue import MAX_CONCURRENT
from compute.models import SimulatedFault, SimulatedGuest
from compute.workflows.live_migration import POLL, LiveMigrate
from placement import service as placement
from tests.kit.compute import check_books, compute, delete, lift_quota, record
from tests.kit.migrations import abort, migrate, path_of, statuses
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually, race

pytestmark = pytest.mark.live

RACES = 200
RACERS = 8
ENDED = {"completed", "cancelled"}
MOMENTS = {
    "start": {"queued", "preparing", "running", *ENDED},
    "completion": {"running", *ENDED},
}
"""The statuses that a race waits for, before its seeded delay."""


def settle():
    eventually(lambda: not unfinished(), "the work to end")
    check_books()


@pytest.mark.timeout(600)
def test_200_races_of_abort_against_start_completion_and_delete(workers, admin, boot, hosts, set_option):
    set_option(MIGRATION_SECONDS, 0.06)
    set_option(POLL, 0.03)
    lift_quota(admin)
    for name in ("one", "two"):
        workers.start(name)

    def come_to_rest(server):
        return eventually(
            lambda: (found := record(server)).task is None and found, f"{server} to come to rest"
        )

    def play(seed, server):
        chance = random.Random(seed)
        against = ("start", "completion", "delete")[seed % 3]
        migration = migrate(admin, server)
        awaited = MOMENTS.get(against) or chance.choice([{"accepted", *MOMENTS["start"]}, *MOMENTS.values()])
        eventually(lambda: statuses(migration)[0] in awaited, f"the moment of race {seed}")
        time.sleep(chance.uniform(0, 0.12 if against == "completion" else 0.02))
        rivals = [partial(delete, admin, server, run=False)] if against == "delete" else []
        reply, *_ = race(partial(compute(admin).delete, path_of(migration)), *rivals)
        assert reply.status_code in ({202, 404, 409} if rivals else {202, 409}), seed

        found, (status,) = come_to_rest(server), statuses(migration)
        host = {"completed": migration.destination, "cancelled": migration.source}[status]
        assert (found.status, found.host) == ("DELETED" if rivals else "ACTIVE", host), seed
        on = [] if rivals else [host]
        held = placement.holdings_of([server, str(migration.uuid)])
        claims = [(id, provider) for id, each in held.items() for provider in each.allocations]
        bindings = PortBinding.objects.filter(port__device_id=server).values_list("host", "active")
        guests = SimulatedGuest.objects.using(found.cell).filter(uuid=server).values_list("host", flat=True)
        assert claims == [(server, str(hosts[name].uuid)) for name in on], seed
        assert list(bindings) == [(name, True) for name in on], seed
        assert list(guests) == on, seed
        return against, status if migration.started_at else "never started"

    def racer(first):
        endings, server = Counter(), None
        for seed in range(first, RACES, RACERS):
            server = server or str(come_to_rest(boot(admin, run=False)).uuid)
            against, ending = play(seed, server)
            endings[against, ending] += 1
            server = None if against == "delete" else server
        return endings

    endings = sum(race(*(partial(racer, first) for first in range(RACERS))), Counter())
    print(sorted(endings.items()))
    assert endings.total() == RACES
    assert {ending for _, ending in endings} == {"never started", *ENDED}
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
        broker.publish("cell1", operation.pk, operation.task_id)
        eventually(
            lambda: not redis.llen(broker.queue_of("cell1")) and not redis.hlen("unacked"), "its delivery"
        )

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
