"""The real Flower, watching a stock worker."""

from contextlib import suppress

import pytest
import requests

from cloudsite.core.operations.models import Operation
from cloudsite.local.ports import LOOPBACK, free_port
from compute.store import simulated_faults as faults
from tests.kit.migrations import migrate, stall, statuses
from tests.kit.waiting import eventually
from tests.kit.workers import CELERY

pytestmark = pytest.mark.live


def test_flower_shows_how_each_task_stands_and_its_revoke_cancels(
    on_source, workers, admin, boot, source, hosts, monkeypatch
):
    servers = on_source(2)
    stall(source)
    faults.inject(hosts["cell2-host1"], "spawn")
    monkeypatch.setenv("FLOWER_UNAUTHENTICATED_API", "true")
    port, session = free_port(), requests.Session()
    session.trust_env = False
    workers.launch("flower", [*CELERY, "flower", f"--address={LOOPBACK}", f"--port={port}"])
    workers.start_stock("--task-events", host_check_seconds=0.5)
    api = f"http://{LOOPBACK}:{port}/api"

    def shown():
        with suppress(requests.ConnectionError):
            return session.get(f"{api}/tasks", timeout=30).json()

    def task_of(server):
        found = (Operation.objects.using(cell).filter(subject=server) for cell in ("cell1", "cell2"))
        return str(next(filter(None, found)).latest("pk").task_id)

    def reaches(task, *states):
        return eventually(lambda: (each := shown().get(task, {})).get("state") in states and each, states)

    eventually(shown, "Flower to hear of a task")
    status = f"{api}/workers?status=1"
    eventually(lambda: any(session.get(status, timeout=30).json().values()), "Flower to hear a heartbeat")
    booted = reaches(task_of(boot(admin, host="cell1-host2", run=False)), "SUCCESS")
    assert (booted["name"], booted["result"]) == ("compute.spawn", "'done'")
    failed = reaches(task_of(boot(admin, host="cell2-host1", run=False)), "FAILURE")
    assert "The host failed to spawn" in failed["exception"]

    migrations = [migrate(admin, server) for server in servers]
    eventually(lambda: statuses(*migrations) == ["running", "queued"])
    running, queued = map(task_of, servers)
    assert reaches(queued, "RETRY", "RECEIVED")["name"] == "compute.live_migrate"
    eventually(lambda: workers.inspect("query_task", queued).get(queued, [""])[0] == "scheduled")
    session.post(f"{api}/task/revoke/{queued}", timeout=30).raise_for_status()
    reaches(queued, "REVOKED")
    eventually(lambda: statuses(*migrations) == ["running", "cancelled"])
    faults.clear(source)
    assert reaches(running, "SUCCESS")["result"] == "'done'"
