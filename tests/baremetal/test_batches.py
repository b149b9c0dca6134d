from collections import Counter

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from baremetal.models import Allocation, Batch, Node
from baremetal.store.matching import Offer, choose
from baremetal.workflows.allocate import AllocateBatch
from tests.baremetal.building import BATCHES, allocate, make_node, move
from tests.kit.operations import run_step, unfinished

pytestmark = pytest.mark.usefixtures("either_back_end")


def request(admin, name, count, **more):
    admin.post(BATCHES, {"name": name, "resource_class": "gold", "count": count, **more}, status=201)
    return look(admin, name)


def look(admin, name):
    """The batch, after every batch has had one more turn, the latest first."""
    for operation in reversed(unfinished(kind=AllocateBatch.kind)):
        run_step(operation)
    return admin.get(f"{BATCHES}/{name}", status=200).json()


def test_a_batch_gets_all_its_nodes_as_ordinary_allocations_or_none(admin, api):
    for _ in range(3):
        make_node()
    refused = request(admin, "many", 4)
    assert (refused["state"], refused["last_error"]) == ("error", "The batch needs 4. Of 3 nodes: 3 left.")
    assert not Allocation.objects.exists()

    granted = request(admin, "few", 2, extra={"job": 7})["allocations"]
    assert len(granted) == 2
    for each in granted:
        allocation = api.get(f"/nodes/{each['node_uuid']}/allocation", status=200).json()
        assert (allocation["uuid"], allocation["extra"]) == (each["uuid"], {"job": 7})
    api.delete(f"/allocations/{granted[0]['uuid']}", status=204)
    assert look(admin, "few")["allocations"] == granted[1:]
    assert [each["name"] for each in admin.get(f"{BATCHES}?state=error").json()["batches"]] == ["many"]


def test_a_batch_is_spread_over_a_property(admin):
    for rack in "aaaabbc":
        make_node(properties={"rack": rack})
    make_node()
    strict = request(admin, "strict", 4, spread_by="rack", max_per_group=1)
    assert strict["last_error"].endswith("A spread by rack can use 3.")
    request(admin, "even", 5, spread_by="rack")
    racks = Counter(node.properties["rack"] for node in Node.objects.exclude(instance_uuid=None))
    assert racks == {"a": 2, "b": 2, "c": 1}


def test_waiting_batches_are_served_first_come_first_served(admin, api):
    make_node()
    assert request(admin, "first", 2, wait_seconds=600)["state"] == "allocating"
    assert request(admin, "second", 1, wait_seconds=600)["state"] == "allocating"
    assert "1 kept for batches that came first" in allocate(api)["last_error"]

    make_node()
    assert [look(admin, name)["state"] for name in ("first", "second")] == ["active", "allocating"]
    admin.delete(f"{BATCHES}/first", status=204)
    assert allocate(api)["state"] == look(admin, "second")["state"] == "active"


def test_a_waiting_batch_holds_up_only_what_competes_with_it(admin, api):
    make_node()
    request(admin, "gpus", 2, traits=["CUSTOM_GPU"], wait_seconds=600)
    assert allocate(api)["state"] == "active"


def test_a_batch_stops_waiting_at_its_deadline_or_when_deleted(admin, api):
    make_node()
    request(admin, "late", 2, wait_seconds=600)
    request(admin, "withdrawn", 2, wait_seconds=600)
    Batch.objects.filter(name="late").update(wait_until=timezone.now())
    admin.delete(f"{BATCHES}/withdrawn", status=204)
    assert look(admin, "late")["state"] == "error"
    assert allocate(api)["state"] == "active"
    assert not unfinished()


def test_deleting_a_batch_frees_all_of_its_nodes_or_none(admin, api):
    nodes = [make_node(), make_node()]
    request(admin, "pair", 2)
    move(api, nodes[1], "active")
    admin.delete(f"{BATCHES}/pair", status=409)
    assert Allocation.objects.count() == 2
    move(api, nodes[1], "deleted")
    admin.delete(f"{BATCHES}/pair", status=204)
    assert not Node.objects.exclude(instance_uuid=None).exists()


@given(st.lists(st.sampled_from("abcd"), max_size=20), st.integers(1, 12), st.none() | st.integers(1, 3))
def test_no_group_is_used_twice_more_than_one_that_has_a_node_to_spare(groups, count, cap):
    chosen = choose([Offer(number, group) for number, group in enumerate(groups)], count, cap)
    used, usable = Counter(groups[number] for number in chosen), Counter(groups)
    usable = {group: min(size, cap or size) for group, size in usable.items()}
    assert len(set(chosen)) == min(count, sum(usable.values()))
    for group, size in usable.items():
        assert used[group] == size or max(used.values()) - 1 <= used[group] < size
