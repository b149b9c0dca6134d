"""Task events, which a worker sends for as long as Flower or another monitor asks for them."""

import base64
import json
from types import SimpleNamespace

import pytest
from redis import Redis

from cloudsite.core.operations import broker, outbox
from cloudsite.core.operations.worker import bootsteps
from tests.kit.compute import record
from tests.kit.waiting import eventually

pytestmark = pytest.mark.live


def test_only_the_newest_events_outlast_an_outage_and_they_keep_their_order(workers, monkeypatch):
    monkeypatch.setattr(bootsteps, "MOST_UNSENT_EVENTS", 5)
    monkeypatch.setattr(bootsteps, "EVENTS_RETRY", 0)
    with broker.app.connection_for_write() as connection:
        events = broker.app.events.Dispatcher(connection, buffer_group=["task"])
        consumer = SimpleNamespace(event_dispatcher=events)
        bootsteps.PromptEvents(consumer).start(consumer)

        def send(number):
            events.send("task-started", uuid=number)
            outbox._sender.flush()

        send(0)
        workers.redis.stop()
        for number in range(1, 20):
            send(number)
        workers.redis.start()
        with Redis.from_url(workers.redis.url()) as redis, redis.pubsub() as monitor:
            monitor.psubscribe("*celeryev*")
            eventually(monitor.get_message, "the subscription")
            send(20)
            message = json.loads(eventually(monitor.get_message, "the events")["data"])
    assert [event["uuid"] for event in json.loads(base64.b64decode(message["body"]))] == [16, 17, 18, 19, 20]


@pytest.mark.parametrize("outage", ["stop", "freeze"])
def test_a_worker_that_sends_events_reports_an_outage_once_and_still_stops(workers, admin, boot, outage):
    worker = workers.start_stock("--task-events", host_check_seconds=0.2)
    getattr(workers.redis, outage)()
    for _ in range(3):
        server = boot(admin, run=False)
        eventually(lambda server=server: record(server).status == "ACTIVE")
    eventually(lambda: "The broker cannot be reached" in worker.output)
    assert worker.output.count("The broker cannot be reached") == 1
    worker.stop(grace=30)
    assert worker.succeeded
