"""`celery -A cloudsite worker` runs the product's own work, by the broker or by the sweeper."""

from types import SimpleNamespace

import pytest

from baremetal.models import Allocation
from cloudsite.core.fleet import members
from cloudsite.core.operations.worker import bootsteps
from cloudsite.core.operations.workflow import kinds
from cloudsite.core.policy import SYSTEM
from cloudsite.local.services import WORKER_READY
from compute.drivers.simulator import MIGRATION_SECONDS
from migrations_plan.actions import backfills
from migrations_plan.store.backfills import CHUNK
from placement.models import Consumer
from tests.baremetal.building import ask, ironic, make_node
from tests.kit.compute import check_books, record
from tests.kit.migrations import migrate, statuses
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually
from tests.upgrade.old_rows import recordless_consumers

pytestmark = pytest.mark.live

EVERYDAY = {"compute.spawn", "compute.live_migrate", "baremetal.allocate", "upgrade.backfill"}


@pytest.fixture
def do_everyday_work(admin, boot, server, set_option):
    """The backfill and the migration each rest several times, and must be brought back."""
    set_option(CHUNK, 2)
    set_option(MIGRATION_SECONDS, 1)

    def do():
        node, consumers = make_node(), recordless_consumers(5)
        allocation = ask(ironic(admin))
        backfills.start(SYSTEM, "create_incomplete_consumers")
        migration, booted = migrate(admin, server), boot(admin, run=False)
        eventually(lambda: not unfinished(), "the work to end")
        assert Allocation.objects.get(uuid=allocation["uuid"]).node == node
        assert Consumer.objects.filter(pk__in=consumers).count() == 5
        assert (statuses(migration), record(booted).status) == (["completed"], "ACTIVE")
        check_books()

    return do


def test_with_the_sweeper_off_work_finishes_through_the_broker_alone(do_everyday_work, workers):
    workers.start_stock(sweep=False)
    do_everyday_work()
    ran = workers.tasks_run()
    assert ran.keys() >= EVERYDAY
    assert "cloudsite.wake" not in ran
    ours = {kind for kind, workflow in kinds.items() if not workflow.__module__.startswith("tests.")}
    assert set(workers.inspect("registered")) == {*ours, "cloudsite.wake"}


def test_with_the_sweeper_off_work_whose_message_is_lost_waits(workers, admin, boot, settings):
    """This is what makes the test above one of the broker."""
    workers.start_stock(sweep=False)
    settings.BROKER_URL = ""
    lost = boot(admin, run=False)
    settings.BROKER_URL = workers.redis.url()
    for _ in range(2):
        before = members.refresh().processes[0].heartbeat_at
        eventually(lambda before=before: members.refresh().processes[0].heartbeat_at > before)
    announced = boot(admin, run=False)
    eventually(lambda: record(announced).status == "ACTIVE")
    assert record(lost).status == "BUILD"


@pytest.mark.parametrize("outage", ["stop", "freeze"])
@pytest.mark.long
def test_with_the_broker_down_from_the_start_the_sweeper_runs_the_same_tasks(
    do_everyday_work, workers, outage, settings
):
    settings.BROKER_URL = ""  # So that no message arrives afterwards, to be counted.
    getattr(workers.redis, outage)()
    workers.start_stock()
    do_everyday_work()
    workers.redis.thaw()
    workers.redis.start()
    assert workers.tasks_run().keys() >= EVERYDAY


def test_with_no_broker_at_all_work_finishes_through_the_sweeper_alone(do_everyday_work, workers):
    worker = workers.start_stock(broker_url="")
    do_everyday_work()
    worker.stop()
    assert (worker.succeeded, members.refresh().processes) == (True, ())


def test_queues_narrow_the_messages_and_the_sweeper_alike(workers, admin, boot):
    elsewhere, here = (boot(admin, host=f"{cell}-host1", run=False) for cell in ("cell1", "cell2"))
    log = workers.redis.directory / "narrow.log"
    arguments = ["-n", "narrow@here", "-Q", "cloudsite.cell2,control", "-P", "threads", "-c", "3"]
    workers.start_stock(*arguments, "-l", "INFO", "--logfile", log)
    eventually(lambda: record(here).status == "ACTIVE")

    assert record(elsewhere).status == "BUILD"
    assert [(p.name, p.databases) for p in members.refresh().processes] == [
        ("narrow@here", ["cell2", "default"])
    ]
    assert {each["name"] for each in workers.inspect("active_queues")} == {
        "cloudsite.cell2",
        "cloudsite.default",
    }
    threads = workers.inspect("stats")["pool"]["threads"]
    assert {database: each["normal"]["max"] for database, each in threads.items()} == {
        "cell2": 3,
        "default": 3,
    }
    eventually(lambda: "Task compute.spawn[" in log.read_text())


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--pool=prefork", "The prefork pool cannot run"),
        ("--pool=solo", "The solo pool cannot run"),
        ("--time-limit=5", "--time-limit cannot be used"),
        ("--prefetch-multiplier=1", "--prefetch-multiplier cannot be used"),
        ("--disable-prefetch", "--disable-prefetch cannot be used"),
        ("--queues=cell9", "There is no cell named cell9. The queues are cloudsite.default, cloudsite.cell0"),
    ],
)
def test_a_worker_that_could_not_work_is_refused_with_the_reason(workers, arguments, reason):
    ended = workers.celery("worker", arguments, check=False)
    assert (ended.returncode, reason in ended.stderr, "Traceback" in ended.stderr) == (1, True, False)
    assert members.refresh().processes == ()


def test_no_log_line_can_split_the_line_that_says_a_worker_is_ready(monkeypatch):
    step, writes = object.__new__(bootsteps.Sweeper), []
    step._connected, step.runner = SimpleNamespace(wait=bool), SimpleNamespace(name="one")
    monkeypatch.setattr("sys.stdout", SimpleNamespace(write=writes.append, flush=bool))
    step._say_ready()
    assert writes == [f"Worker one{WORKER_READY}"]
