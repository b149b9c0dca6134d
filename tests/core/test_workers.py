"""Real Celery workers on a real Redis, killed and frozen."""

import json
import os
import signal
from types import SimpleNamespace

import psutil
import pytest
from redis import Redis

from cloudsite.core.db import CONTROL, new_cells
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease, Operation
from cloudsite.core.operations import actions, broker, outbox, sweeper
from cloudsite.core.operations.runner import Runner
from cloudsite.core.operations.worker.bootsteps import PromptEvents
from tests.core.samples import PROGRAM, Errand, notes
from tests.kit.waiting import eventually

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("errands")]


def start(database=CONTROL, lane="", **data):
    return actions.start(Errand, "subject", database=database, data=data, lane=lane)


def done(operation):
    return Operation.objects.using(operation.database).filter(pk=operation.pk, state="done").exists()


def test_messages_alone_bring_work_also_after_redis_restarts_and_in_a_new_cell(workers, cloud):
    workers.start("one", program=PROGRAM, sweep=False)
    first = start("cell1")
    eventually(lambda: done(first))

    workers.redis.stop()
    workers.redis.start()
    cloud.cluster.create_database("late")
    new_cells.register("late", cloud.cluster.url("late"))
    later = [start(), start("late")]
    eventually(lambda: all(map(done, later)))
    assert workers.tasks_run()[Errand.kind] == 3


@pytest.mark.long
def test_a_worker_outlives_redis_and_stops_while_it_is_frozen(workers, settings):
    worker = workers.start("one", program=PROGRAM)
    eventually(lambda: (ticks := settings.STATE_DIR / "ticks").exists() and len(ticks.read_text()) > 2)
    for outage in (workers.redis.freeze, workers.redis.stop):
        outage()
        operation = start()
        eventually(lambda operation=operation: done(operation))
    workers.redis.start()
    assert workers.tasks_run()[Errand.kind] >= 2

    for _ in range(100):  # Celery tries to give each waiting task back to the broker as it stops.
        start(first="nap")
    eventually(lambda: len(workers.inspect("scheduled")) >= 100)
    workers.redis.freeze()
    another_thread = next(each.id for each in psutil.Process(worker.pid).threads() if each.id != worker.pid)
    os.kill(another_thread, signal.SIGTERM)  # The kernel may pick any of them.
    eventually(lambda: worker.succeeded, "the worker to stop")
    assert members.refresh().processes == ()


def test_a_heartbeat_gives_up_on_a_frozen_redis(workers, monkeypatch):
    """While it tries, no other message leaves and the worker cannot stop."""
    monkeypatch.setattr(outbox._sender, "failing", False)
    with broker.app.connection_for_write() as connection:
        events = broker.app.events.Dispatcher(connection, buffer_group=["task"])
        PromptEvents(None).start(SimpleNamespace(event_dispatcher=events))
        events.send("worker-online", retry=True)
        workers.redis.freeze()
        events.send("worker-heartbeat", retry=True)
        try:
            eventually(lambda: outbox._sender.failing, "the heartbeat to fail", seconds=20)
        finally:
            workers.redis.thaw()


def test_a_late_or_repeated_message_changes_nothing(workers, settings):
    workers.start("one", program=PROGRAM, sweep=False)
    ended, resting, running = start(), start(first="nap"), start(first="hold")
    eventually(lambda: done(ended) and len(notes()) == 5 and workers.inspect("scheduled"))
    rows = list(
        Operation.objects.using(CONTROL).filter(pk__in=[ended.pk, resting.pk]).order_by("pk").values()
    )

    for operation in (ended, resting, running) * 3:
        outbox.announce(operation)
    eventually(lambda: workers.tasks_run()[Errand.kind] == 9 and len(workers.inspect("reserved")) == 3)
    (settings.STATE_DIR / "release-one").touch()
    eventually(lambda: workers.tasks_run()[Errand.kind] == 12 and not workers.inspect("active"))

    assert done(running)
    assert len(notes()) == 7
    assert (
        list(Operation.objects.using(CONTROL).filter(pk__in=[ended.pk, resting.pk]).order_by("pk").values())
        == rows
    )
    assert workers.inspect("query_task", str(resting.task_id))[str(resting.task_id)][0] == "scheduled"


def test_a_runner_outside_celery_leaves_no_messages_for_its_own_work(workers):
    """As in `serve --run-operations` with a broker set, where nothing would ever read them."""
    runner = Runner("embedded", [CONTROL])
    runner.start()
    try:
        own, others = start(), start("cell1")
        eventually(lambda: done(own))
    finally:
        runner.stop()
    outbox._sender.flush()
    with Redis.from_url(workers.redis.url()) as redis:
        assert [redis.llen(broker.queue_of(each.database)) for each in (own, others)] == [0, 1]


def test_a_message_of_a_class_that_only_a_later_release_knows_is_run(workers, settings):
    workers.start("one", program=PROGRAM, sweep=False)
    settings.BROKER_URL = ""
    operation = start()
    with broker.app.connection_for_write() as connection:
        task = outbox.task_for(operation) | {"headers": {"work_class": "idle"}}
        broker.app.send_task(connection=connection, **task)
    eventually(lambda: done(operation))


def test_only_wake_is_sent_while_release_2_may_come_back(workers):
    CloudRelease.objects.update(finalized=2, converted=2)
    members.refresh()
    operation = start("cell1")
    with Redis.from_url(workers.redis.url()) as redis:
        (message,) = eventually(lambda: redis.lrange(broker.queue_of("cell1"), 0, -1))
    assert json.loads(message)["headers"]["task"] == "cloudsite.wake"

    workers.start("one", program=PROGRAM)
    eventually(lambda: done(operation))
    eventually(lambda: {"cloudsite.wake", Errand.kind} <= workers.tasks_run().keys())


@pytest.mark.parametrize("broker_url", [{}, {"broker_url": ""}], ids=["by message", "by the sweeper"])
def test_a_class_whose_threads_are_all_busy_delays_no_other(workers, broker_url):
    for _ in range(2 * sweeper.PAGE):
        start(first="hold")
    workers.start("one", program=PROGRAM, worker_threads=2, sweep=bool(broker_url), **broker_url)
    eventually(lambda: notes() == ["first by one"] * 2)
    cancelled = start()
    actions.request_cancel(CONTROL, pk=cancelled.pk)
    eventually(lambda: Operation.objects.using(CONTROL).get(pk=cancelled.pk).state == "cancelled")
    assert notes()[2:] == ["undo from first"]


@pytest.mark.parametrize("broker_url", [{}, {"broker_url": ""}], ids=["by message", "by the sweeper"])
def test_hung_hosts_never_hold_the_last_urgent_thread(workers, broker_url):
    for host in ("host1", "host2", "host3"):
        hung = actions.start(Errand, "parcel", database=CONTROL, data={"last": "hold"}, lane=host, delay=60)
        actions.unfinished(CONTROL, pk=hung.pk).update(step="last")
        actions.request_cancel(CONTROL, pk=hung.pk)
    workers.start("one", program=PROGRAM, worker_urgent_threads=3, sweep=bool(broker_url), **broker_url)
    eventually(lambda: len(notes()) >= 2)
    queued = start(first="nap")
    actions.request_cancel(CONTROL, pk=queued.pk)
    eventually(lambda: Operation.objects.using(CONTROL).get(pk=queued.pk).state == "cancelled")


def test_a_frozen_worker_is_taken_over_and_changes_nothing_when_it_wakes(workers, settings):
    frozen = workers.start("one", program=PROGRAM, lease_seconds=1)
    operation = start(second="hold", write=True)
    eventually(lambda: "second by one" in notes())
    frozen.freeze()
    (settings.STATE_DIR / "release-two").touch()
    workers.start("two", program=PROGRAM)
    eventually(lambda: done(operation))

    (settings.STATE_DIR / "release-one").touch()
    frozen.thaw()
    frozen.stop()
    assert frozen.succeeded
    assert CloudRelease.objects.filter(pk__gt=1).count() == 1
    assert "last by one" not in notes()


def test_a_restarted_worker_resumes_its_own_work_without_waiting_for_the_lease(workers, settings):
    killed = workers.start("one", program=PROGRAM, lease_seconds=3600)
    operation = start(second="hold")
    eventually(lambda: "second by one" in notes())
    killed.kill()
    (settings.STATE_DIR / "release-one").touch()
    workers.start("one", program=PROGRAM)
    eventually(lambda: done(operation))
    assert notes() == ["first by one", "second by one", "second by one", "last by one"]


def test_a_hung_cell_or_lane_delays_no_other_work(fragile_cloud, workers):
    waiting = start("cell2")
    for _ in range(40):
        start("cell1", lane="hung host", first="hold")
    with fragile_cloud.outage("cell2", "frozen"):
        workers.start("one", program=PROGRAM)
        elsewhere = [start("cell1", lane="another host"), start()]
        eventually(lambda: all(map(done, elsewhere)))
    eventually(lambda: done(waiting))
