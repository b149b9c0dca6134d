"""Boots on real Celery workers."""

import pytest

from compute.drivers.simulator import Effect
from compute.store import simulated_faults as faults
from tests.kit.compute import check_books, delete, record
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually

pytestmark = pytest.mark.live


def reach(status, *servers):
    eventually(lambda: {record(server).status for server in servers} == {status}, status)


def test_no_server_stays_in_build_when_redis_stops_and_returns(workers, member, boot):
    workers.start("worker")
    before = boot(member, run=False)
    workers.redis.stop()
    during = boot(member, run=False)
    reach("ACTIVE", before, during)
    workers.redis.start()
    reach("ACTIVE", boot(member, run=False))
    check_books()


def test_a_hung_host_delays_no_other_and_a_killed_boot_can_be_deleted(workers, admin, boot, hosts):
    faults.inject(hosts["cell1-host1"], "spawn", Effect.HANG)
    worker = workers.start("worker", worker_threads=3)
    stuck = [boot(admin, host="cell1-host1", run=False) for _ in range(3)]
    reach("ACTIVE", boot(admin, host="cell1-host2", run=False))
    assert {record(server).status for server in stuck} == {"BUILD"}

    worker.kill()
    for server in stuck:
        delete(admin, server, run=False)
    workers.start("worker")
    reach("DELETED", *stuck)
    eventually(lambda: not unfinished())
    check_books()
