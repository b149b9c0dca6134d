"""The order in which an API process starts its tenants' requests, on a clock that the test moves."""

import math
from types import SimpleNamespace

import pytest

from cloudsite.core import buckets
from cloudsite.local.serving import fair_queue
from cloudsite.local.serving.fair_queue import Spent
from cloudsite.local.serving.tenants import Tenants


class Scene:
    def __init__(self):
        self.now = 1000.0
        self.queue = fair_queue.FairQueue(threads=4, processes=1)
        self.started = []

    def send(self, *tenants):
        """Returns the seconds until a paced request is due."""
        for tenant in tenants:
            self.queue.add(tenant, lambda tenant=tenant: self.started.append(tenant))
        return self.queue.start_due()

    def serve(self, tenant, seconds):
        self.send(tenant)
        self.started.remove(tenant)
        self.queue.finish(tenant, Spent(seconds, seconds), tenant)


@pytest.fixture
def scene(monkeypatch):
    scene = Scene()
    for module in (buckets, fair_queue):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: scene.now))
    monkeypatch.setattr(fair_queue, "_used", buckets.Buckets())
    monkeypatch.setattr(fair_queue, "_last_quiet", [0.0, 0.0])
    return scene


def test_a_free_thread_goes_to_the_tenant_with_the_fewest(scene):
    scene.send(*"aaaaa")
    scene.send("b", "c")
    assert scene.started == list("aaab")
    scene.queue.finish("a", Spent(0, 0), "a")
    scene.send()
    assert scene.started == list("aaabc")


def test_a_busy_project_is_paced_only_while_a_quiet_one_is_served(scene):
    for _ in range(10):
        scene.serve("busy", 1.0)
    scene.serve("also busy", 1.0)
    scene.serve("busy", 1.0)
    scene.serve("quiet", 0.01)
    assert scene.send("busy") == 0.25 and not scene.started
    for _ in range(500):
        scene.serve("quiet", 0.02)
    scene.now += scene.send()
    assert scene.send() == math.inf and scene.started == ["busy"]


def test_a_paced_project_gets_its_share_of_the_time(scene):
    scene.serve("busy", 1.0)
    scene.send(*["busy"] * 1000)
    served = 0
    for _ in range(6000):
        scene.now += 0.01
        scene.serve("quiet", 0.005)
        while scene.started:
            scene.queue.finish(scene.started.pop(), Spent(0.05, 0.05), "busy")
            served += 0.05
    assert served / 60 == pytest.approx(fair_queue.TIME_SHARE.value, rel=0.2)


def test_waiting_for_a_hung_cell_makes_no_project_busy(scene):
    scene.send("patient", "patient")
    for _ in range(2):
        scene.queue.finish(scene.started.pop(), Spent(0.005, 10), "patient")
    scene.serve("quiet", 0.01)
    scene.send("patient")
    assert scene.started == ["patient"]


def test_a_request_with_no_token_paces_nobody(scene):
    scene.serve("busy", 1.0)
    scene.send("balancer")
    scene.queue.finish("balancer", Spent(0, 0), None)
    scene.send("busy")
    assert scene.started == ["balancer", "busy"]


def test_a_token_counts_for_its_address_until_it_has_proved_its_project():
    tenants, headers = Tenants(), {"X-AUTH-TOKEN": "t", "X-FORWARDED-FOR": "192.0.2.1"}
    assert tenants.of(headers, "127.0.0.1") == "address 192.0.2.1"
    assert tenants.of(headers, "192.0.2.7") == "address 192.0.2.7"
    tenants.learn(headers, "project p")
    assert tenants.of(headers, "192.0.2.7") == "project p"
    assert tenants.of({"X-AUTH-TOKEN": "u"}, "192.0.2.7") == "address 192.0.2.7"
