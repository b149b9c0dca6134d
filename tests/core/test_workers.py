"""Real Celery workers on a real Redis, killed and frozen."""

import os
import signal

import psutil
import pytest
from celery.app.control import Inspect

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease, Operation
from cloudsite.core.operations import actions, broker
from tests.core.samples import PROGRAM, Errand, notes
from tests.kit.waiting import eventually

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("errands")]


def start(database=CONTROL, lane="", **data):
    return actions.start(Errand, "subject", database=database, data=data, lane=lane)


def done(operation):
    return Operation.objects.using(operation.database).filter(pk=operation.pk, state="done").exists()


def tasks_received(name):
    stats = Inspect(app=broker.app, destination=[f"cloudsite@{name}"], timeout=0.5).stats() or {}
    return sum(sum(each["total"].values()) for each in stats.values())


def is_announced(database, name, received_before=0):
    """Start one more errand. A message is dropped when Redis is slow, so one alone proves nothing."""
    operation = start(database)
    eventually(lambda: done(operation))
    return tasks_received(name) > received_before


def test_a_worker_hears_of_work_through_celery_and_outlives_redis(workers, cloud, settings):
    worker = workers.start("one", program=PROGRAM)
    eventually(lambda: is_announced("cell1", "one"))
    eventually(lambda: (ticks := settings.STATE_DIR / "ticks").exists() and len(ticks.read_text()) > 2)

    for outage in (workers.redis.freeze, workers.redis.stop):
        outage()
        operation = start()
        eventually(lambda operation=operation: done(operation))
    workers.redis.start()

    cloud.cluster.create_database("late")
    cells.register("late", cloud.cluster.url("late"))
    before = eventually(lambda: tasks_received("one"))
    eventually(lambda: is_announced("late", "one", before))

    workers.redis.freeze()
    another_thread = next(each.id for each in psutil.Process(worker.pid).threads() if each.id != worker.pid)
    os.kill(another_thread, signal.SIGTERM)  # The kernel may pick any of them.
    eventually(lambda: worker.succeeded, "the worker to stop")
    assert members.refresh().processes == ()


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
