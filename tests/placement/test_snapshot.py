"""The cached picture of the providers is always the one that the database holds."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connections

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import CloudError
from cloudsite.core.policy import SYSTEM
from placement import service
from placement.actions import inventories, labels, names, providers
from placement.models import DeletedProvider
from placement.service import Order, Request
from placement.solver.cloud import SHARES_VIA_AGGREGATE
from placement.solver.search import search
from placement.store import snapshot
from tests.kit.waiting import race
from tests.placement.building import OWNER, assert_books_balance, consumer, host, used
from tests.placement.random_clouds import AGGREGATES, CLASSES, TRAITS, random_request, random_stock, some

PROVIDERS = [f"bbbbbbbb-0000-4000-8000-00000000000{i}" for i in range(7)]
CONSUMERS = [f"cccccccc-0000-4000-8000-00000000000{i}" for i in range(4)]


class RollBack(Exception):
    pass


def random_write(rng):
    """Any one of the ways to change a provider. Many are refused, which must change nothing."""
    uuid, other, holder = rng.choice(PROVIDERS), rng.choice(PROVIDERS), rng.choice(CONSUMERS)
    parent = rng.choice([None, other])
    stock = {name: random_stock(rng) for name in CLASSES if rng.random() < 0.8}
    asked = {each: {rng.choice(CLASSES): rng.randint(1, 2)} for each in (uuid, parent) if each}
    writes = [
        lambda: providers.create_provider(SYSTEM, uuid, uuid, parent),
        lambda: providers.create_provider(SYSTEM, uuid, uuid),
        lambda: providers.update_provider(SYSTEM, uuid, f"{uuid}-{rng.random()}", parent),
        lambda: providers.delete_provider(SYSTEM, uuid),
        lambda: inventories.set_inventories(SYSTEM, uuid, stock),
        lambda: inventories.merge_inventories(SYSTEM, uuid, stock),
        lambda: inventories.delete_inventory(SYSTEM, uuid, rng.choice(CLASSES)),
        lambda: labels.set_traits(SYSTEM, uuid, some(rng, [*TRAITS, SHARES_VIA_AGGREGATE], 0.5)),
        lambda: labels.set_aggregates(SYSTEM, uuid, some(rng, AGGREGATES, 0.5)),
        lambda: service.amend(holder, OWNER, add=asked),
        lambda: service.amend(holder, OWNER, add=asked, remove=service.holding(holder).allocations),
        lambda: service.release(holder),
    ]
    with suppress(CloudError), transaction(CONTROL, savepoint=True):
        rng.choice(writes)()


def picture(cloud):
    return (
        [list(tree.members.values()) for tree in cloud.oldest_first],
        [tree.id for tree in cloud.emptiest_first],
        {uuid: tree.id for uuid, tree in cloud.tree_of.items()},
        cloud.sharing,
    )


def assert_agrees(rng):
    cached, uncached = snapshot.current(), snapshot.uncached()
    assert picture(cached) == picture(uncached)
    request, order = random_request(rng, PROVIDERS), rng.choice(list(Order))
    ours, theirs = (search(cloud, request, order=order).candidates for cloud in (cached, uncached))
    assert [each.allocations for each in ours] == [each.allocations for each in theirs]


@pytest.mark.parametrize("landmark_is_deleted", [False, True])
def test_cached_and_uncached_answers_agree_after_any_writes(either_database, landmark_is_deleted):
    rng = random.Random(landmark_is_deleted)
    if not landmark_is_deleted:
        host()
    for _ in range(120):
        with suppress(RollBack), transaction(CONTROL):
            for _ in range(rng.randint(1, 3)):
                random_write(rng)
                if rng.random() < 0.3:
                    assert_agrees(rng)
            if rng.random() < 0.2:
                raise RollBack
        if rng.random() < 0.7:
            assert_agrees(rng)
    assert_books_balance()


def test_racing_writers_neither_deadlock_nor_leave_the_cache_behind(cloud):
    host()

    def work(seed):
        rng = random.Random(seed)
        for _ in range(80):
            random_write(rng)
            snapshot.current()

    race(*(lambda seed=seed: work(seed) for seed in range(5)))
    assert_agrees(random.Random(0))
    assert_books_balance()


def test_a_write_that_commits_after_a_later_one_is_not_missed(cloud):
    slow, quick = host(VCPU=4), host(VCPU=4)
    written, may_commit = threading.Event(), threading.Event()

    def claim_slowly():
        with transaction(CONTROL):
            consumer(slow, VCPU=1)
            written.set()
            may_commit.wait(10)
        connections.close_all()

    with ThreadPoolExecutor() as threads:
        finished = threads.submit(claim_slowly)
        assert written.wait(10)
        consumer(quick, VCPU=2)
        assert (used(slow), used(quick)) == (0, 2)
        may_commit.set()
        finished.result()
    assert (used(slow), used(quick)) == (1, 2)


def test_a_snapshot_that_slept_through_a_deletion_is_read_afresh(cloud, monkeypatch):
    kept, gone = host(), host()
    assert service.cloud().provider(gone)
    service.delete_provider(gone)
    DeletedProvider.objects.all().delete()
    monkeypatch.setattr(snapshot, "MAX_IDLE_SECONDS", 0)
    assert list(service.cloud().tree_of) == [kept]


def test_renaming_a_resource_class_reaches_the_cache(either_database):
    uuid = host(CUSTOM_OLD=3)
    consumer(uuid, CUSTOM_OLD=1)
    assert used(uuid, "CUSTOM_OLD") == 1
    names.rename_resource_class(SYSTEM, "CUSTOM_OLD", "CUSTOM_NEW")
    assert used(uuid, "CUSTOM_NEW") == 1


def test_a_search_after_a_claim_reads_only_the_claimed_host(cloud):
    busy, idle = host(VCPU=4), host(VCPU=4)
    before = service.cloud()
    consumer(busy, VCPU=1)
    with cloud.queries() as sent:
        (candidate,) = service.find_hosts(Request.of({"VCPU": 4}), limit=9)
    assert len(sent) == 1
    assert candidate.tree is before.tree_of[idle]
