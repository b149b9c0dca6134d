"""Urgent work has threads of its own. benchmarks/urgent.py times it."""

import pytest

from cloudsite.core.operations import actions
from compute.store import simulated_faults as faults
from compute.workflows.hosts import CheckHosts
from compute.workflows.security import WatchRules
from tests.kit.compute import act, record
from tests.kit.migrations import abort, advance, migrate, stall
from tests.kit.waiting import eventually

pytestmark = pytest.mark.live


def rounds(reconciler):
    """A number that rises with each round, once the reconciler is at rest."""
    return eventually(
        lambda: actions.unfinished("cell1", kind=reconciler.kind, owner=None, epoch__gt=0).first()
    ).epoch


def test_copies_on_every_bulk_thread_delay_no_host_check_abort_or_rule(on_source, workers, admin, source):
    first, second, *servers = on_source(8)
    stall(source)
    queue = [migrate(admin, first), migrate(admin, second)]
    advance()
    faults.inject(source, "snapshot", faults.Effect.HANG)
    workers.start_stock(worker_bulk_threads=2, host_check_seconds=0.2, security_rules_seconds=3600)
    for server in servers:
        act(admin, server, "createImage", {"name": "copy"}, run=False)

    def copying():
        return [each["name"] for each in workers.inspect("active")].count("compute.snapshot")

    eventually(lambda: copying() == 2)
    checks, comparisons = rounds(CheckHosts), rounds(WatchRules)
    abort(admin, queue[1])
    network = admin.under("/network/v2.0")
    group = network.get("/security-groups", status=200).json()["security_groups"][0]["id"]
    rule = {"security_group_id": group, "direction": "ingress", "protocol": "tcp"}
    network.post("/security-group-rules", {"security_group_rule": rule}, status=201)

    eventually(lambda: record(queue[1].server_id).status == "ACTIVE", "the abort")
    eventually(lambda: rounds(CheckHosts) > checks, "a check of the hosts")
    eventually(lambda: rounds(WatchRules) > comparisons, "a comparison of the rules")
    assert all(record(server).task for server in servers)
    eventually(lambda: workers.inspect("stats")["pool"]["threads"]["cell1"]["bulk"] == {"busy": 2, "max": 2})
