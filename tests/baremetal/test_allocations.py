import uuid

import pytest

from baremetal.models import Allocation, Node
from baremetal.store import drivers
from baremetal.workflows.allocate import LOCK_PATIENCE, TAKE_OVER, Allocate
from tests.baremetal.building import allocate, ask, begin, change, fault, ironic, make_node, move, show
from tests.kit.operations import run_operations, run_step, unfinished

pytestmark = pytest.mark.usefixtures("either_back_end")


def test_an_allocation_reserves_a_node_with_the_class_and_every_trait(api, monkeypatch):
    make_node(traits=["CUSTOM_A"])
    make_node(traits=["CUSTOM_A", "CUSTOM_BB"])
    make_node(traits=["CUSTOM_A", "CUSTOM_B"], resource_class="silver")
    wanted = make_node(traits=["CUSTOM_A", "CUSTOM_B", "CUSTOM_C"], instance_info={"password": "kept"})
    asked = ask(api, traits=["CUSTOM_A", "CUSTOM_B"], name="db", candidate_nodes=None, extra={"a": 1})
    assert (asked["state"], asked["node_uuid"]) == ("allocating", None)

    with monkeypatch.context() as patch:
        patch.setattr(drivers, "DRIVERS", {})
        run_operations()

    allocation = api.get("/allocations/db", status=200).json()
    assert (allocation["state"], allocation["node_uuid"]) == ("active", str(wanted.uuid))
    node = show(api, wanted)
    assert node["instance_uuid"] == node["allocation_uuid"] == allocation["uuid"]
    assert node["instance_info"] == {"traits": ["CUSTOM_A", "CUSTOM_B"], "password": "******"}
    assert api.get(f"/nodes/{wanted}/allocation").json() == allocation

    api.delete(f"/nodes/{wanted}/allocation", status=204)
    node = show(api, wanted)
    assert (node["instance_uuid"], node["allocation_uuid"]) == (None, None)
    assert node["instance_info"] == {"password": "******"}
    api.get("/allocations/db", status=404)


def test_the_error_counts_the_nodes_that_each_condition_removed(api):
    able = {"traits": ["CUSTOM_A"]}
    make_node("uninvited", **able)
    names = [
        make_node("a", resource_class="silver").name,
        make_node("b").name,
        make_node("c").name,
        make_node("d", instance_uuid=uuid.uuid4(), **able).name,
        make_node("e", state="manageable", **able).name,
        make_node("f", maintenance=True, **able).name,
        make_node("g", power_state=None, **able).name,
    ]
    assert allocate(api, candidate_nodes=names, **able)["last_error"] == (
        "No node qualifies. Of 8 nodes: 1 not among the candidates, 1 not of resource class gold, "
        "2 without trait CUSTOM_A, 1 already taken, 1 not in the available state, 1 in maintenance, "
        "1 with an unknown power state, 0 left."
    )


def test_nodes_are_chosen_at_random(api):
    for _ in range(4):
        make_node()
    chosen = set()
    for _ in range(20):
        allocation = allocate(api)
        chosen.add(allocation["node_uuid"])
        api.delete(f"/allocations/{allocation['uuid']}", status=204)
        if len(chosen) > 1:
            break
    assert len(chosen) > 1


def test_bad_requests_name_their_field_and_write_nothing(api):
    for field, value in [
        ("resource_class", None),
        ("resource_class", "x" * 81),
        ("traits", ["gpu"]),
        ("traits", "CUSTOM_A"),
        ("name", "two words"),
        ("name", str(uuid.uuid4())),
        ("uuid", "1"),
        ("candidate_nodes", ["nobody"]),
        ("candidate_nodes", [str(uuid.uuid4())]),
        ("state", "active"),
    ]:
        assert field in fault(api.post("/allocations", {"resource_class": "gold", field: value}, status=400))
    for query in ("state=asleep", "resource_class=", "node=nobody", "fields=colour", "colour=red"):
        assert query.partition("=")[0] in fault(api.get(f"/allocations?{query}", status=400))
    assert not Allocation.objects.exists() and not unfinished()


def test_a_used_name_or_uuid_is_a_conflict(api):
    instance = make_node(instance_uuid=uuid.uuid4()).instance_uuid
    first = ask(api, name="db")
    for field, value in (("name", "db"), ("uuid", first["uuid"]), ("uuid", str(instance))):
        assert field in fault(api.post("/allocations", {"resource_class": "gold", field: value}, status=409))
    change(api, f"/nodes/{make_node()}", 409, instance_uuid=first["uuid"])


def test_lists_are_filtered_and_every_read_takes_fields(api):
    node = make_node("only")
    active, failed = allocate(api)["uuid"], allocate(api, resource_class="silver")["uuid"]
    for query, expected in (("state=error", failed), ("resource_class=gold", active), ("node=only", active)):
        assert [each["uuid"] for each in api.get(f"/allocations?{query}").json()["allocations"]] == [expected]
    for path in (f"/allocations/{active}", f"/nodes/{node}/allocation"):
        assert api.get(f"{path}?fields=state").json().keys() == {"state", "links"}
        api.get(f"{path}?fields=colour", status=400)


def test_a_node_that_is_only_locked_is_waited_for(api):
    node = make_node()
    api.put(f"/nodes/{node}/states/power", {"target": "power on"}, status=202)
    allocation = ask(api)
    run_step(*unfinished(kind=Allocate.kind))
    assert Allocation.objects.get().state == "allocating"
    run_operations()
    assert show(api, node)["allocation_uuid"] == allocation["uuid"]


def test_the_wait_for_a_locked_node_has_an_end(api, set_option):
    set_option(LOCK_PATIENCE, 0.1)
    api.put(f"/nodes/{make_node()}/states/power", {"target": "power on"}, status=202)
    ask(api)
    run_operations(kind=Allocate.kind)
    assert "1 locked by other work, 0 left" in Allocation.objects.get().last_error


@pytest.mark.parametrize("settle", [False, True], ids=["deploying", "active"])
def test_a_node_in_use_keeps_its_allocation_except_in_maintenance(api, settle, set_option):
    node = make_node()
    path = f"/allocations/{allocate(api)['uuid']}"
    begin(api, node, "active")
    if settle:
        run_operations()
        change(api, f"/nodes/{node}", 409, instance_uuid=None)
    api.delete(path, status=409)
    api.put(f"/nodes/{node}/maintenance", status=202)
    api.delete(path, status=204)
    run_operations()
    assert show(api, node)["instance_uuid"] is None


def test_instance_uuid_is_not_an_allocation(api):
    node = make_node()
    api.get(f"/nodes/{node}/allocation", status=404)
    allocate(api)
    change(api, f"/nodes/{node}", 400, allocation_uuid=None)
    change(api, f"/nodes/{node}", 409, instance_uuid=str(uuid.uuid4()))
    assert change(api, f"/nodes/{node}", instance_uuid=None).json()["allocation_uuid"] is None
    change(api, f"/nodes/{node}", instance_uuid=str(uuid.uuid4()))
    assert not Allocation.objects.exists()
    api.get(f"/nodes/{node}/allocation", status=400)


def test_deleting_an_allocated_node_in_maintenance_deletes_both(api):
    node = make_node()
    allocate(api)
    move(api, node, "active")
    api.delete(f"/nodes/{node}", status=409)
    api.put(f"/nodes/{node}/maintenance", {"reason": "Burnt"}, status=202)
    api.delete(f"/nodes/{node}", status=204)
    assert not Node.objects.exists() and not Allocation.objects.exists()


def test_only_name_and_extra_change_and_only_from_1_57(api, admin):
    path = f"/allocations/{ask(api)['uuid']}"
    ask(api, name="taken")
    change(ironic(admin, "1.56"), path, 405, name="db")
    assert change(api, path, name="db", extra={"a": 1}).json()["extra"] == {"a": 1}
    change(api, path, 409, name="taken")
    change(api, path, 400, resource_class="silver")


def test_backfill_adopts_a_deployed_node_and_its_instance_uuid(api, admin):
    node = make_node("running", state="active", instance_uuid=uuid.uuid4(), traits=["CUSTOM_A"])
    ironic(admin, "1.57").post("/allocations", {"node": "running"}, status=400)
    for wrong, status in [
        ({"node": make_node("idle").name}, 409),
        ({"node": "nobody"}, 400),
        ({"resource_class": "silver"}, 400),
        ({"traits": ["CUSTOM_B"]}, 400),
        ({"uuid": str(uuid.uuid4())}, 409),
    ]:
        api.post("/allocations", {"node": "running", **wrong}, status=status)
    made = api.post("/allocations", {"node": "running"}, status=201).json()
    assert (made["uuid"], made["state"], made["resource_class"]) == (
        str(node.instance_uuid),
        "active",
        "gold",
    )
    api.post("/allocations", {"node": "running"}, status=409)


def test_a_member_gets_only_their_projects_nodes_and_lists_only_their_own(api, member, stranger):
    mine = ironic(member)
    make_node()
    node = make_node(owner=member.project_id)
    theirs = make_node("theirs", owner=stranger.project_id)
    assert allocate(api, owner=stranger.project_id)["node_uuid"] == str(theirs.uuid)
    first, second = allocate(mine), allocate(mine)
    assert (first["node_uuid"], first["owner"]) == (str(node.uuid), member.project_id)
    assert f"Of 1 node owned by {member.project_id}: 1 already taken" in second["last_error"]

    assert [each["uuid"] for each in mine.get("/allocations").json()["allocations"]] == [
        first["uuid"],
        second["uuid"],
    ]
    mine.get(f"/allocations?owner={stranger.project_id}", status=403)
    mine.post("/allocations", {"resource_class": "gold", "candidate_nodes": ["theirs"]}, status=400)


def test_the_owner_of_a_node_that_an_owned_allocation_holds_cannot_change(api):
    node = make_node(owner="a")
    allocation = allocate(api, owner="a")
    change(api, f"/nodes/{node}", 409, owner="b")
    api.delete(f"/allocations/{allocation['uuid']}", status=204)
    allocate(api)
    change(api, f"/nodes/{node}", owner="b")


def test_the_take_over_interval_is_at_most_a_minute_and_zero_turns_it_off(set_option):
    set_option(TAKE_OVER, 600)
    assert (Allocate.adoptable(), Allocate.lease_seconds()) == (True, 60)
    set_option(TAKE_OVER, 0)
    assert not Allocate.adoptable()


def test_reads_cost_the_same_few_queries_however_many_rows_there_are(api, cloud):
    for _ in range(5):
        make_node()
        allocation = allocate(api)
    for path in ("/nodes/detail", "/allocations", f"/allocations/{allocation['uuid']}"):
        with cloud.queries() as statements:
            api.get(path, status=200)
        assert len(statements) <= 2, statements
