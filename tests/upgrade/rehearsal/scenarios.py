"""Upgrades of a cloud that goes on serving."""

import contextlib

from tests.kit.live import LiveCloud
from tests.kit.waiting import eventually
from tests.upgrade.rehearsal import backlog
from tests.upgrade.rehearsal.load import SERVERS, Load
from tests.upgrade.rehearsal.relics import KEEP_SOFT_DELETED, Relics
from tests.upgrade.rehearsal.site import NODES, WORKERS, Site

ORDER = ("api1", "one", "api2", "two")


@contextlib.contextmanager
def under_load(cloud, old):
    site = Site(cloud, old)
    try:
        load = Load(cloud)
        load.stage(f"release {old.number} alone")
        yield site, load
        load.stop()
        load.report()
        load.check_every_write()
        assert [site.balancer.figures(node)["wretr"] for node in NODES] == ["0", "0"], "haproxy retried"
        site.check_every_task_was_known()
    finally:
        site.stop()


def rolling(folder, old, new):
    """With work queued: expand, replace each process, take two back and forward, and migrate the data."""
    options = ("--postgres", *backlog.OPTIONS)
    with LiveCloud(folder, *options, settings=KEEP_SOFT_DELETED, program=old.manage) as cloud:
        work = backlog.Backlog(cloud)
        relics = Relics(cloud)
        relics.plant()
        with under_load(cloud, old) as (site, load):
            assert "upgrade expand" in site.manage(new, "worker", "--name=early", status=1)
            load.stage(f"queue work on release {old.number}")
            work.queue()
            load.stage("expand")
            site.manage(new, "upgrade", "expand")
            load.stage("no worker, then a new one alone")
            _queue_with_no_worker(site, work, old, new)
            for name in ("api1", "two", "api2"):
                load.stage(f"replace {name}")
                site.replace(name, new)
            for name in (NODES[0], WORKERS[0]):
                load.stage(f"roll {name} back")
                site.replace(name, old)
            assert f"still runs release {old.number}" in site.manage(new, "upgrade", "finalize", status=1)
            for name in (NODES[0], WORKERS[0]):
                load.stage(f"roll {name} forward")
                site.replace(name, new)

            load.stage("finish the queued work")
            work.finish()
            load.stage("convert on access")
            relics.show_converted(relics.read_each)
            load.stage("convert by Celery")
            relics.plant()
            relics.show_converted(lambda: site.manage(new, "upgrade", "backfill", "start"))
            eventually(lambda: not any(each["running"] for each in site.status(new)["data_migrations"]))
            load.stage("convert by the command")
            relics.plant()
            relics.show_converted(lambda: _migrate_in_two_runs(site, new))

            load.stage("finalize")
            _finalize(site, old, new)


def cell_down(folder, old, new):
    """The same with cell2's database stopped through the expand and the restarts."""
    with LiveCloud(folder, "--postgres", program=old.manage) as cloud:
        stranded = cloud.admin.boot("stranded", host="cell2-host1")
        cloud.manage("cell", "disable", "cell2")  # The load's own servers must not be in it.

        def status():
            return cloud.admin.get(f"{SERVERS}/{stranded}", version="2.69", expect=200).json()["server"][
                "status"
            ]

        with under_load(cloud, old) as (site, load):
            load.stage("stop cell2")
            cloud.manage("local", "stop", "cell2")
            load.stage("expand without cell2")
            assert "cell2: not expanded" in site.manage(new, "upgrade", "expand", status=1)
            for name in ORDER:
                load.stage(f"replace {name}")
                site.replace(name, new)
            assert "cell2 is down" in site.manage(new, "upgrade", "check", status=2)
            assert "cell2 is down" in site.manage(new, "upgrade", "contract", status=1)

            load.stage("start cell2, still unexpanded")
            cloud.manage("local", "start", "cell2")
            assert "cell2 is not expanded" in site.manage(new, "upgrade", "finalize", status=1)
            assert status() == "UNKNOWN"
            load.stage("expand cell2")
            site.manage(new, "upgrade", "expand")
            eventually(lambda: status() == "ACTIVE", "cell2 to be in service")
            load.stage("finalize")
            _finalize(site, old, new)


def _queue_with_no_worker(site, work, old, new):
    """Leave the old release's messages in Redis for a new worker. An old one rejoins once they are done."""
    first, last = WORKERS
    site.processes[first].stop(grace=60)
    site.processes[last].kill()  # A cell's last worker cancels the queued migrations if it can.
    earlier = len(site.messages())
    work.ask_with_no_worker()
    eventually(lambda: site.messages().count("cloudsite.wake") >= earlier + 2, "the messages to reach Redis")
    print(f"    {len(site.messages())} messages of release {old.number} wait in Redis")
    site.start(first, new)
    work.wait_for_what_was_asked()
    site.start(last, old)


def _migrate_in_two_runs(site, new):
    site.manage(new, "online_data_migrations", "--max-count=5", status=1)
    site.manage(new, "migrate-data")


def _finalize(site, old, new):
    site.manage(new, "upgrade", "finalize")
    assert "is final" in site.manage(old, "worker", "--name=late", status=1)
    site.manage(new, "online_data_migrations")
    site.manage(new, "upgrade", "contract")
    site.manage(new, "upgrade", "check")
