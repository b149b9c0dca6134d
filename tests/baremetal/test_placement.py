"""What only Placement as the back end has. The tests of allocations and batches run with both."""

import uuid

import pytest

from baremetal.models import Node
from baremetal.store import providers, restoring
from baremetal.workflows.upkeep import SyncProviders
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from placement import service
from tests.baremetal.building import allocate, change, make_node, move, show
from tests.kit.operations import reconcile
from tests.kit.waiting import race

GOLD = "CUSTOM_GOLD"


@pytest.fixture
def placement(admin, set_option):
    set_option(providers.BACK_END, "placement")
    return admin.under("/placement").at("placement 1.39")


def offered(placement, query=""):
    found = placement.get(f"/allocation_candidates?resources={GOLD}:1{query}", status=200).json()
    return set(found["provider_summaries"])


def claim(placement, node, consumer=None, status=204):
    consumer = consumer or uuid.uuid4()
    body = {"allocations": {str(node.uuid): {"resources": {GOLD: 1}}}, "consumer_generation": None}
    body |= {"project_id": "other", "user_id": "other", "consumer_type": "INSTANCE"}
    response = placement.put(f"/allocations/{consumer}", body, status=status)
    return consumer if status else response.status_code


def held_by(placement, consumer):
    return placement.get(f"/allocations/{consumer}", status=200).json()


def test_a_node_is_a_provider_and_its_allocation_a_claim(api, placement):
    node, plain = make_node(traits=["CUSTOM_GPU"], owner="ours"), make_node()
    assert offered(placement) == {str(node.uuid), str(plain.uuid)}
    assert offered(placement, "&required=CUSTOM_GPU") == {str(node.uuid)}
    allocation = allocate(api, traits=["CUSTOM_GPU"], owner="ours")["uuid"]
    held = held_by(placement, allocation)
    assert held["allocations"][str(node.uuid)]["resources"] == {GOLD: 1}
    assert (held["consumer_generation"], held["consumer_type"], held["project_id"]) == (
        1,
        "BAREMETAL",
        "ours",
    )
    claim(placement, node, status=409)

    move(api, node, "active", "deleted")
    assert held_by(placement, allocation)["allocations"] == {}
    api.put(f"/nodes/{plain}/maintenance", status=202)
    assert offered(placement) == {str(node.uuid)}
    api.delete(f"/nodes/{node}", status=204)
    placement.get(f"/resource_providers/{node.uuid}", status=404)


def test_a_claim_follows_its_nodes_class(api, placement):
    node, allocation = make_node(), allocate(api)["uuid"]
    change(api, f"/nodes/{node}", resource_class="baremetal.silver-2")
    resources = held_by(placement, allocation)["allocations"][str(node.uuid)]["resources"]
    assert resources == {"CUSTOM_BAREMETAL_SILVER_2": 1}


def test_what_another_service_adds_to_an_allocations_consumer_stays(api, placement):
    node, allocation, other = make_node(), allocate(api)["uuid"], str(uuid.uuid4())
    service.ensure_provider(other, "licences", {"CUSTOM_LICENCE": service.Stock(5)})
    service.amend(allocation, service.Owner("a", "b"), add=(licence := {other: {"CUSTOM_LICENCE": 1}}))
    change(api, f"/nodes/{node}", resource_class="silver")
    assert service.holding(allocation).allocations == {**licence, str(node.uuid): {"CUSTOM_SILVER": 1}}
    service.amend(allocation, service.Owner("a", "b", "INSTANCE"))
    assert providers.out_of_step() == []
    api.delete(f"/allocations/{allocation}", status=204)
    assert service.holding(allocation).allocations == licence


def test_nodes_are_not_counted_as_hosts_and_are_not_offered_after_a_restore(placement):
    make_node()
    assert service.explain(service.Request.of({"VCPU": 1}), without_nodes=True).considered == 0
    assert service.explain(service.Request.of({GOLD: 1})).fitting == 1
    restoring.hold_nodes()
    assert offered(placement) == set()


def test_a_long_transaction_that_enrols_a_node_holds_up_no_other_of_its_class(api, placement):
    node = make_node()
    with transaction(CONTROL):
        make_node()
        race(lambda: api.put(f"/nodes/{node}/maintenance", status=202))
    assert len(offered(placement)) == 1


def test_a_node_that_something_else_has_claimed_is_not_allocated_or_deleted(api, placement):
    consumer = claim(placement, node := make_node())
    assert "1 claimed in Placement by something else" in allocate(api)["last_error"]
    api.delete(f"/nodes/{node}", status=409)
    change(api, f"/nodes/{node}", 409, resource_class="silver")
    assert move(api, node, "active")["provision_state"] == "active"
    api.post("/allocations", {"node": str(node.uuid)}, status=409)
    assert show(api, node)["allocation_uuid"] is None
    assert held_by(placement, consumer)["allocations"]


def test_an_allocation_never_takes_over_another_consumer(api, placement):
    theirs, ours = make_node(), make_node()
    consumer = claim(placement, theirs)
    refused = allocate(api, uuid=str(consumer))
    assert (refused["state"], show(api, ours)["instance_uuid"]) == ("error", None)
    api.delete(f"/allocations/{consumer}", status=204)
    assert list(held_by(placement, consumer)["allocations"]) == [str(theirs.uuid)]


def test_an_allocation_and_a_claim_that_race_for_a_node_have_one_winner(api, placement):
    for _ in range(8):
        node = make_node()
        allocation, status = race(
            lambda: allocate(api), lambda node=node: claim(placement, node, status=None)
        )
        assert (allocation["state"] == "active") != (status == 204)
        assert len(service.consumers_on(str(node.uuid))) == 1


def test_the_back_end_is_switched_both_ways_with_allocations_in_place(api, placement, set_option):
    set_option(providers.BACK_END, "database")
    nodes = [make_node() for _ in range(3)]
    first = allocate(api)["uuid"]
    assert service.consumers() == []

    set_option(providers.BACK_END, "placement")
    second = allocate(api)["uuid"]  # Before any node has been switched.
    reconcile(SyncProviders)
    assert {consumer for consumer, *_ in service.consumers()} == {first, second}
    assert len(offered(placement)) == 1

    set_option(providers.BACK_END, "database")
    api.delete(f"/allocations/{first}", status=204)  # As by a process that has been restarted first.
    assert {consumer for consumer, *_ in service.consumers()} == {second}
    reconcile(SyncProviders)
    assert (service.consumers(), service.existing_providers([str(node.uuid) for node in nodes])) == (
        [],
        set(),
    )
    assert Node.objects.filter(allocation_uuid=second).count() == 1


def test_what_is_changed_by_hand_in_placement_is_put_back(api, placement):
    node, allocation = make_node(), allocate(api)["uuid"]
    placement.delete(f"/allocations/{allocation}", status=204)
    placement.delete(f"/resource_providers/{node.uuid}", status=204)
    assert allocate(api)["state"] == "error"
    reconcile(SyncProviders)
    assert list(held_by(placement, allocation)["allocations"]) == [str(node.uuid)]
    assert providers.out_of_step() == []


def test_it_waits_for_the_upgrade_to_be_finalised(api, placement):
    CloudRelease.objects.update(finalized=2, converted=2)
    members.refresh()
    make_node()
    reconcile(SyncProviders)
    assert (allocate(api)["state"], service.consumers()) == ("active", [])
