"""The broker behind Redis Sentinel. The sweeper is off, so only a message can bring work to the worker."""

import pytest

from tests.kit.servers import WatchedRedis
from tests.kit.waiting import eventually

pytestmark = pytest.mark.live

SEND = """
import uuid
from cloudsite.core.operations import broker
broker.publish("default", None, task_id := uuid.uuid4())
print(task_id)
"""


@pytest.mark.long
def test_messages_reach_a_worker_before_and_after_redis_fails_over(workers, tmp_path):
    with WatchedRedis(tmp_path / "redis") as watched:
        worker = workers.start_stock("--loglevel=INFO", sweep=False, **watched.options)

        def wake():
            sender = workers.launch("sender", ["-c", SEND], **watched.options)
            eventually(lambda: not sender.running)
            assert sender.succeeded, sender.output
            task_id = sender.output.split()[-1]
            eventually(lambda: f"cloudsite.wake[{task_id}]" in worker.output, "the task to arrive")

        wake()
        watched.processes["first"].kill()
        eventually(lambda: "+switch-master" in watched.processes["sentinel"].output, "the fail-over")
        wake()
        assert watched.PASSWORD not in worker.output
