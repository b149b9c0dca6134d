"""Writers at the same moment, over HTTP, on PostgreSQL. Several are faults that Placement shipped."""

import threading
from collections import Counter
from functools import partial

import pytest

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.policy import SYSTEM
from placement import service as in_process
from placement.actions import providers
from placement.models import Consumer
from placement.store import providers as stored_providers
from placement.store import sql
from tests.kit.waiting import eventually, race
from tests.placement.building import OWNER, assert_books_balance, claim_body, consumer, host, new_uuid, used


@pytest.fixture
def send(admin):
    """Each call has its own client, so threads can share this."""
    yield lambda *request: admin.under("/placement").at("placement 1.39").request(*request)
    assert_books_balance()


def statuses(send, requests):
    return Counter(reply.status_code for reply in race(*(partial(send, *each) for each in requests)))


def new_claim(allocations, **fields):
    return "PUT", f"/allocations/{new_uuid()}", claim_body(allocations, **fields)


def test_every_parallel_claim_that_fits_one_host_succeeds(send):
    uuid = host(VCPU=12)
    assert statuses(send, [new_claim({uuid: {"VCPU": 1}}) for _ in range(12)]) == {204: 12}
    assert used(uuid) == 12


def test_parallel_claims_fill_a_host_exactly_and_the_refused_leave_no_trace(send):
    uuid = host(VCPU=5)
    assert statuses(send, [new_claim({uuid: {"VCPU": 1}}) for _ in range(12)]) == {204: 5, 409: 7}
    assert used(uuid) == Consumer.objects.count() == 5


def test_a_new_projects_first_claims_all_succeed_in_parallel(send):
    claims = [new_claim({host(VCPU=1): {"VCPU": 1}}, project_id="new", consumer_type="NEW") for _ in range(8)]
    assert statuses(send, claims) == {204: 8}


def test_providers_all_join_one_new_aggregate_in_parallel(send):
    body = {"aggregates": [new_uuid()], "resource_provider_generation": 1}
    joins = [("PUT", f"/resource_providers/{host()}/aggregates", body) for _ in range(8)]
    assert statuses(send, joins) == {200: 8}
    listed = send("GET", f"/resource_providers?member_of={body['aggregates'][0]}").json()
    assert len(listed["resource_providers"]) == 8


@pytest.mark.parametrize("state", ["new", "recorded", "without a record"])
def test_one_writer_of_a_consumers_generation_wins(send, state):
    uuid = host(VCPU=99)
    server = new_uuid() if state == "new" else consumer(uuid, VCPU=1)
    if state == "without a record":
        Consumer.objects.all().delete()
    generation = 1 if state == "recorded" else None
    bodies = [claim_body({uuid: {"VCPU": n}}, consumer_generation=generation) for n in range(2, 10)]
    replies = race(*(partial(send, "PUT", f"/allocations/{server}", body) for body in bodies))
    (winner,) = (n for n, reply in enumerate(replies, 2) if reply.status_code == 204)
    codes = [reply.json()["errors"][0]["code"] for reply in replies if reply.status_code == 409]
    assert codes == ["placement.concurrent_update"] * 7
    assert used(uuid) == winner


def test_one_writer_of_a_providers_generation_wins(send):
    path = f"/resource_providers/{host(VCPU=1)}/inventories/VCPU"
    writes = [("PUT", path, {"total": n, "resource_provider_generation": 1}) for n in range(2, 8)]
    assert statuses(send, writes) == {200: 1, 409: 5}


def test_consumers_that_cross_between_hosts_do_not_deadlock(send):
    east, west = host(VCPU=99), host(VCPU=99)
    moves = [
        (
            "PUT",
            f"/allocations/{consumer(old, VCPU=1)}",
            claim_body({new: {"VCPU": 1}}, consumer_generation=1),
        )
        for old, new in [(east, west), (west, east)] * 5
    ]
    assert statuses(send, moves) == {204: 10}


def test_posts_that_name_consumers_in_opposite_orders_do_not_deadlock(send):
    body = claim_body({host(VCPU=99): {"VCPU": 1}})
    consumers = [new_uuid() for _ in range(6)]
    posts = [("POST", "/allocations", dict.fromkeys(consumers[::step], body)) for step in [1, -1] * 3]
    assert statuses(send, posts) == {204: 1, 409: 5}


def test_services_that_amend_one_consumer_at_once_all_keep_their_resources(cloud):
    devices, server = [host(VGPU=1) for _ in range(8)], new_uuid()
    race(*(partial(in_process.amend, server, OWNER, add={device: {"VGPU": 1}}) for device in devices))
    assert in_process.holding(server).allocations == {device: {"VGPU": 1} for device in devices}


def test_two_moves_cannot_close_a_loop_between_them(send):
    for _ in range(5):
        roots = [host(), host()]
        leaves = [host(root) for root in reversed(roots)]
        moves = [
            ("PUT", f"/resource_providers/{root}", {"name": root, "parent_provider_uuid": leaf})
            for root, leaf in zip(roots, leaves, strict=True)
        ]
        assert statuses(send, moves)[200] == 1
        assert len(in_process.cloud().tree_of[roots[0]].members) == 4


def test_a_provider_is_either_deleted_or_claimed(send):
    for _ in range(5):
        uuid = host(VCPU=1)
        outcome = statuses(send, [("DELETE", f"/resource_providers/{uuid}"), new_claim({uuid: {"VCPU": 1}})])
        assert outcome in ({204: 1, 409: 1}, {204: 1, 400: 1})


def test_a_trait_is_either_deleted_or_attached(send):
    for number in range(5):
        trait = f"CUSTOM_{number}"
        send("PUT", f"/traits/{trait}")
        attach = (
            "PUT",
            f"/resource_providers/{host()}/traits",
            {"traits": [trait], "resource_provider_generation": 1},
        )
        assert statuses(send, [("DELETE", f"/traits/{trait}"), attach]) in (
            {200: 1, 409: 1},
            {204: 1, 400: 1},
        )


def test_one_of_many_creates_a_name(send):
    assert statuses(send, [("PUT", "/traits/CUSTOM_GOLD")] * 6) == {201: 1, 204: 5}
    assert statuses(send, [("POST", "/resource_providers", {"name": "one"})] * 6) == {200: 1, 409: 5}


def test_a_move_under_a_parent_that_is_deleted_and_made_again_is_a_conflict(send, monkeypatch):
    child, parent = host(), host()
    move = "PUT", f"/resource_providers/{child}", {"name": child, "parent_provider_uuid": parent}
    lock = stored_providers.lock_providers

    def lock_while_it_is_gone(uuids):
        monkeypatch.setattr(stored_providers, "lock_providers", lock)
        race(lambda: providers.delete_provider(SYSTEM, parent))
        locked = lock(uuids)
        race(lambda: providers.create_provider(SYSTEM, parent, parent))
        return locked

    monkeypatch.setattr(stored_providers, "lock_providers", lock_while_it_is_gone)
    assert send(*move).status_code == 409
    assert send(*move).json()["parent_provider_uuid"] == parent


def test_a_consumer_made_again_while_it_is_being_deleted_repeats_no_generation(send):
    uuid = host(VCPU=8)
    server = consumer(uuid, VCPU=1)
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    released = threading.Event()

    def release():
        with transaction(CONTROL):
            in_process.release(server)
            released.set()
            eventually(lambda: sql.run(waiting), "the claim to wait")

    def claim():
        assert released.wait(60)
        return send("PUT", f"/allocations/{server}", claim_body({uuid: {"VCPU": 2}}))

    assert race(release, claim)[1].status_code == 204
    assert in_process.holding(server).generation > 1
