"""Consumer generations, usage and the reshaper. OpenStack's own suite covers the rest of the wire format."""

import pytest

from placement.claims import INCOMPLETE_PROJECT, INCOMPLETE_USER
from placement.models import Consumer
from placement.service import Stock
from tests.kit.compute import act
from tests.placement.building import assert_books_balance, claim_body, consumer, host, new_uuid, used


@pytest.fixture
def api(admin):
    yield admin.under("/placement").at("placement 1.39")
    assert_books_balance()


def old_body(uuid, vcpus, **fields):
    return {"allocations": [{"resource_provider": {"uuid": uuid}, "resources": {"VCPU": vcpus}}], **fields}


def code(reply):
    return reply.json()["errors"][0]["code"]


def test_a_second_service_cannot_overwrite_what_it_has_not_read(api):
    uuid, nic, path = host(VCPU=8), host(SRIOV_NET_VF=8), f"/allocations/{new_uuid()}"
    api.put(path, claim_body({nic: {"SRIOV_NET_VF": 1}}), status=204)
    assert code(api.put(path, claim_body({uuid: {"VCPU": 2}}), status=409)) == "placement.concurrent_update"

    held = api.get(path, status=200).json()
    held["allocations"][uuid] = {"resources": {"VCPU": 2}}
    api.put(path, held, status=204)
    assert api.get(path).json()["allocations"].keys() == {uuid, nic}
    (share,) = api.get(f"/resource_providers/{nic}/allocations").json()["allocations"].values()
    assert share == {"resources": {"SRIOV_NET_VF": 1}, "consumer_generation": 2}


def test_empty_allocations_delete_only_at_the_right_generation(api):
    path = f"/allocations/{consumer(host(VCPU=1), VCPU=1)}"
    api.put(path, claim_body({}, consumer_generation=7), status=409)
    api.put(path, claim_body({}, consumer_generation=1), status=204)
    assert api.get(path).json() == {"allocations": {}}
    assert not Consumer.objects.exists()


def test_a_post_with_one_stale_consumer_writes_none(api):
    uuid = host(VCPU=8)
    body = dict.fromkeys([new_uuid(), consumer(uuid, VCPU=1), new_uuid()], claim_body({uuid: {"VCPU": 2}}))
    assert code(api.post("/allocations", body, status=409)) == "placement.concurrent_update"
    assert used(uuid) == Consumer.objects.count() == 1


def test_an_old_client_always_overwrites_and_still_raises_the_generation(api):
    uuid = host(VCPU=8)
    path = f"/allocations/{consumer(uuid, VCPU=1)}"
    api.at("placement 1.8").put(path, old_body(uuid, 3, project_id="p", user_id="u"), status=204)
    held = api.get(path).json()
    assert (held["consumer_generation"], held["project_id"], held["consumer_type"]) == (2, "p", "INSTANCE")
    assert used(uuid) == 3


def test_a_client_before_owners_gets_the_configured_incomplete_ones(api, set_option):
    set_option(INCOMPLETE_PROJECT, "lost")
    set_option(INCOMPLETE_USER, "found")
    path = f"/allocations/{new_uuid()}"
    api.at("placement 1.7").put(path, old_body(host(VCPU=8), 1), status=204)
    held = api.get(path).json()
    assert (held["project_id"], held["user_id"], held["consumer_generation"]) == ("lost", "found", 1)


def test_allocations_without_a_record_have_a_null_generation(api):
    uuid = host(VCPU=8)
    server, other = consumer(uuid, VCPU=1), consumer(uuid, VCPU=1)
    Consumer.objects.all().delete()
    path = f"/allocations/{server}"
    assert api.get(f"/resource_providers/{uuid}/allocations").json()["allocations"][server] == {
        "resources": {"VCPU": 1},
        "consumer_generation": None,
    }
    api.put(path, claim_body({uuid: {"VCPU": 2}}, consumer_generation=0), status=409)
    api.put(path, claim_body({uuid: {"VCPU": 2}}), status=204)
    api.delete(f"/allocations/{other}", status=204)
    assert used(uuid) == 2


def test_what_is_read_of_a_consumer_without_a_record_can_be_written_back(api):
    path = f"/allocations/{consumer(host(VCPU=8), VCPU=1)}"
    Consumer.objects.all().delete()
    older = api.at("placement 1.37")
    older.put(path, older.get(path, status=200).json(), status=204)


def test_a_refused_first_claim_leaves_nothing_in_the_way_of_a_good_one(api):
    uuid, path = host(VCPU=2), f"/allocations/{new_uuid()}"
    api.put(path, claim_body({uuid: {"VCPU": 3}}), status=409)
    api.put(path, claim_body({uuid: {"VCPU": 2**62}}), status=409)
    api.put(path, claim_body({new_uuid(): {"VCPU": 1}}), status=400)
    api.put(path, claim_body({uuid: {"CUSTOM_UNHEARD_OF": 1}}), status=400)
    api.put(path, claim_body({uuid: {"VCPU": 2}}), status=204)


def test_an_allocation_can_shrink_after_the_ratio_is_lowered_below_its_use(api):
    uuid = host(VCPU=Stock(4, allocation_ratio=4))
    path = f"/allocations/{consumer(uuid, VCPU=12)}"
    lowered = {"total": 4, "allocation_ratio": 1, "resource_provider_generation": 2}
    api.put(f"/resource_providers/{uuid}/inventories/VCPU", lowered, status=200)
    api.put(path, claim_body({uuid: {"VCPU": 13}}, consumer_generation=1), status=409)
    api.put(path, claim_body({uuid: {"VCPU": 8}}, consumer_generation=1), status=204)


def test_two_spellings_of_one_uuid_are_one_consumer(api):
    uuid, server = host(VCPU=8), new_uuid()
    body = claim_body({uuid.upper(): {"VCPU": 1}})
    api.post("/allocations", {server: body, server.upper(): body}, status=400)
    api.put(f"/allocations/{server.replace('-', '')}", body, status=204)
    assert api.get(f"/allocations/{server}").json()["allocations"].keys() == {uuid}


def test_usage_is_grouped_by_consumer_type_on_postgresql(api):
    uuid = host(VCPU=99)
    consumer(uuid, VCPU=1)
    consumer(uuid, VCPU=2)
    untyped = old_body(uuid, 4, project_id="project", user_id="other")
    api.at("placement 1.8").put(f"/allocations/{new_uuid()}", untyped, status=204)

    def usages(query="", version="1.38"):
        return (
            api.at(f"placement {version}")
            .get(f"/usages?project_id=project{query}", status=200)
            .json()["usages"]
        )

    instances, unknown = {"VCPU": 3, "consumer_count": 2}, {"VCPU": 4, "consumer_count": 1}
    assert usages() == {"INSTANCE": instances, "unknown": unknown}
    assert usages("&consumer_type=all") == {"all": {"VCPU": 7, "consumer_count": 3}}
    assert usages("&consumer_type=unknown") == usages("&user_id=other") == {"unknown": unknown}
    assert usages(version="1.37") == {"VCPU": 7}


def test_a_reshape_moves_inventory_and_allocations_together_or_not_at_all(api):
    root = host(VCPU=8, VGPU=2)
    child, server = host(root), consumer(root, VCPU=1, VGPU=1)
    shapes = {
        root: {"resource_provider_generation": 2, "inventories": {"VCPU": {"total": 8}}},
        child: {"resource_provider_generation": 1, "inventories": {"VGPU": {"total": 2}}},
    }
    refusal = api.post("/reshaper", {"inventories": shapes, "allocations": {}}, status=409)
    assert code(refusal) == "placement.inventory.inuse"
    assert api.get(f"/resource_providers/{child}/inventories").json()["inventories"] == {}

    moved = claim_body({root: {"VCPU": 1}, child: {"VGPU": 1}}, consumer_generation=1)
    api.post("/reshaper", {"inventories": shapes, "allocations": {server: moved}}, status=204)
    assert api.get(f"/resource_providers/{root}/usages").json()["usages"] == {"VCPU": 1}
    assert used(child, "VGPU") == 1


def test_a_claim_takes_a_fixed_few_statements(api, cloud):
    body = claim_body({host(VCPU=8, MEMORY_MB=8): {"VCPU": 1, "MEMORY_MB": 1}, host(VGPU=1): {"VGPU": 1}})
    with cloud.queries() as sent:
        api.put(f"/allocations/{new_uuid()}", body, status=204)
    assert len([statement for statement in sent if "placement_" in statement]) == 3


@pytest.mark.parametrize("emptied_by", ["DELETE", "PUT"])
def test_a_consumer_that_is_made_again_never_repeats_a_generation(api, emptied_by):
    path, seen = f"/allocations/{new_uuid()}", []
    for uuid in (host(VCPU=1), host(VCPU=1), host(VCPU=1)):
        api.put(path, claim_body({uuid: {"VCPU": 1}}), status=204)
        for earlier in seen:
            assert code(api.put(path, earlier, status=409)) == "placement.concurrent_update"
        seen.append(api.get(path).json())
        if emptied_by == "PUT":
            api.put(path, seen[-1] | {"allocations": {}}, status=204)
        else:
            api.delete(path, status=204)


def test_a_claim_read_before_a_shelve_is_refused_after_the_unshelve(api, admin, boot):
    server = boot(admin)
    earlier = api.get(f"/allocations/{server}").json()
    act(admin, server, "shelve")
    act(admin, server, "unshelve")
    api.put(f"/allocations/{server}", earlier, status=409)


def test_an_errors_detail_is_one_line_since_the_cli_shows_only_the_last(admin):
    (error,) = admin.post("/placement/resource_providers", {"name": 5}, status=400).json()["errors"]
    assert "5 is not of type 'string'" in error["detail"] and "\n" not in error["detail"]
