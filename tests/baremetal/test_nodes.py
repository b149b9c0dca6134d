import json

import pytest
from django.core import serializers

from baremetal import sealing, seed
from baremetal.api.nodes import NODE
from baremetal.models import Node
from baremetal.queries import nodes
from baremetal.store.locks import PATIENCE
from baremetal.versions import BASE
from baremetal.workflows.upkeep import FreeLocks
from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from tests.baremetal.building import allocate, begin, change, fault, ironic, make_node, move, show
from tests.kit.operations import reconcile, run_operations

REDFISH = {"driver": "redfish", "driver_info": {"redfish_address": "https://bmc.example"}}


def test_an_unsupported_version_is_refused_before_any_side_effect(admin):
    refusal = ironic(admin, "1.115").post("/nodes", {"driver": "fake-hardware"}, status=406)
    assert refusal["X-OpenStack-Ironic-API-Maximum-Version"] == "1.62"
    assert json.loads(fault(refusal)).keys() == {"faultcode", "faultstring", "debuginfo"}
    assert not Node.objects.exists()


def test_each_field_appears_exactly_at_its_version(admin):
    path = f"/nodes/{make_node().uuid}"
    for name, since in NODE.fields.items():
        if since > BASE:
            before = ironic(admin, f"1.{since.minor - 1}")
            assert name in ironic(admin, since).get(path).json() and name not in before.get(path).json()
            change(before, path, 406, **{name: "x"})


def test_a_node_goes_from_enroll_to_active_and_back(api):
    node = api.post("/nodes", {"driver": "fake-hardware", "name": "n", "resource_class": "gold"}, status=201)
    assert (node.json()["provision_state"], node.json()["power_state"]) == ("enroll", None)
    assert "It takes: manage" in fault(begin(api, "n", "active", 400))

    inspected = move(api, "n", "manage", "inspect")
    assert inspected["properties"]["cpus"] == 16 and inspected["inspection_finished_at"]
    assert len(api.get("/nodes/n/ports").json()["ports"]) == 1
    move(api, "n", "provide")
    allocate(api)
    active = move(api, "n", "active", configdrive={"user_data": "secret"})
    assert (active["provision_state"], active["power_state"]) == ("active", "power on")
    assert active["instance_info"] == {"configdrive": "******"}

    free = move(api, "n", "rebuild", "deleted")
    assert (free["provision_state"], free["power_state"]) == ("available", "power off")
    assert (free["instance_uuid"], free["allocation_uuid"], free["instance_info"]) == (None, None, {})
    assert move(api, "n", "manage", "adopt")["provision_state"] == "active"


def test_a_locked_node_refuses_changes_but_takes_maintenance(api, set_option):
    set_option(PATIENCE, 0)
    node = make_node()
    begin(api, node, "active")
    assert show(api, node)["reservation"]
    assert "locked while it is deploying" in fault(change(api, f"/nodes/{node}", 409, extra={"a": 1}))
    api.put(f"/nodes/{node}/states/power", {"target": "power on"}, status=409)
    api.put(f"/nodes/{node}/maintenance", {"reason": "Smoke"}, status=202)
    run_operations()
    after = show(api, node)
    assert (after["reservation"], after["maintenance_reason"]) == (None, "Smoke")


@pytest.mark.parametrize("end", [operations.revoke, operations.request_cancel])
def test_a_node_whose_operation_is_ended_from_outside_is_freed(api, end):
    node = make_node()
    begin(api, node, "active")
    end(CONTROL, subject=str(node.uuid))
    run_operations()
    reconcile(FreeLocks)
    after = show(api, node)
    assert (after["provision_state"], after["reservation"]) == ("deploy failed", None)
    assert move(api, node, "deleted")["provision_state"] == "available"


def test_passwords_are_encrypted_at_rest_and_survive_a_patch_of_their_mask(api):
    info = {
        "redfish_address": "bmc.example",
        "redfish_password": "hunter2",
        "x": [{"url": "https://u:hunter2@a"}],
    }
    made = api.post("/nodes", {"driver": "redfish", "name": "n", "driver_info": info}, status=201)
    change(api, "/nodes/n", driver_info={**made.json()["driver_info"], "redfish_username": "root"})
    assert sealing.opened(Node.objects.get(), "driver_info") == {**info, "redfish_username": "root"}
    for text in (made.text, api.get("/nodes/detail").text, serializers.serialize("json", Node.objects.all())):
        assert "hunter2" not in text
    assert (
        "hunter2"
        not in api.patch("/nodes/n", [{"op": "add", "path": "/name", "value": info}], status=400).text
    )

    api.patch("/nodes/n", [{"op": "remove", "path": "/driver_info"}], status=200)
    assert Node.objects.get().sealed_driver_info == ""


def test_a_patch_is_applied_whole_or_not_at_all(api):
    path = f"/nodes/{make_node(extra={'list': [1, 3], 'a/b': 0})}"
    good = [
        {"op": "add", "path": "/extra/list/1", "value": 2},
        {"op": "add", "path": "/extra/list/-", "value": 4},
        {"op": "remove", "path": "/extra/a~1b"},
    ]
    for bad in ("/extra/absent", "/extra/list/9", "/extra/list/0/deeper", "/provision_state", "/uuid", "/"):
        api.patch(path, [*good, {"op": "replace", "path": bad, "value": 1}], status=400)
    assert api.patch(path, good, status=200).json()["extra"] == {"list": [1, 2, 3, 4]}


def test_lists_are_filtered_sorted_and_paged(api):
    for name in "dbeac":
        make_node(name, maintenance=name == "e", description=f"Rack {name}")
    page, names = {"next": "/v1/nodes?limit=2&sort_key=name&sort_dir=desc&maintenance=false&fields=name"}, []
    while "next" in page:
        page = api.get(page["next"].partition("/v1")[2], status=200).json()
        names += [node["name"] for node in page["nodes"]]
    assert names == ["d", "c", "b", "a"]
    assert [node["name"] for node in api.get("/nodes?description_contains=ack b").json()["nodes"]] == ["b"]
    for query in ("sort_key=extra", "sort_key=sealed_driver_info", "provision_state=asleep", "marker=1"):
        api.get(f"/nodes?{query}", status=400)


def test_the_simulator_builds_raid_and_keeps_console_and_boot_device(api):
    node = make_node(state="manageable")
    target = {"logical_disks": [{"size_gb": "MAX", "raid_level": "1+0"}]}
    build = [{"interface": "raid", "step": "create_configuration"}]
    begin(api, node, "clean", 400, clean_steps=build)
    api.put(f"/nodes/{node}/states/raid", {"logical_disks": [{"size_gb": 1, "raid_level": "7"}]}, status=400)
    api.put(f"/nodes/{node}/states/raid", target, status=204)
    assert move(api, node, "clean", clean_steps=build)["raid_config"] == target

    api.put(f"/nodes/{node}/states/console", {"enabled": "true"}, status=202)
    assert api.get(f"/nodes/{node}/states/console").json()["console_enabled"]
    boot = {"boot_device": "disk", "persistent": True}
    api.put(f"/nodes/{node}/management/boot_device", boot, status=204)
    assert api.get(f"/nodes/{node}/management/boot_device").json() == boot


def test_what_redfish_does_not_do_is_refused_by_name(api):
    node = make_node(instance_info={"image_source": "http://images.example/disk.qcow2"}, **REDFISH)
    path = f"/nodes/{node}"
    for name, refusal in [
        ("writing an image to disk", begin(api, node, "active", 400)),
        ("writing an image to disk", change(api, path, 400, deploy_interface="direct")),
        ("RAID", api.put(f"{path}/states/raid", {}, status=400)),
        ("BIOS", api.get(f"{path}/bios", status=400)),
        ("BIOS", change(api, path, 400, bios_interface="redfish")),
        ("console", api.put(f"{path}/states/console", {"enabled": True}, status=400)),
        ("rescue", begin(api, node, "rescue", 400, rescue_password="x")),
        ("erasing disks", change(api, path, 400, automated_clean=True)),
    ]:
        assert name in fault(refusal)
    results = api.get(f"{path}/validate").json()
    assert results["power"] == {"result": True} and not results["deploy"]["result"]


def test_a_new_driver_needs_its_own_interfaces(api):
    path = f"/nodes/{make_node()}"
    assert "reset_interfaces" in fault(change(api, path, 400, driver="redfish"))
    assert (
        change(api, f"{path}?reset_interfaces=true", driver="redfish").json()["power_interface"] == "redfish"
    )


def test_what_still_has_members_is_not_deleted(api):
    chassis = api.post("/chassis", {}, status=201).json()["uuid"]
    on_node = {"node_uuid": str(make_node("n", chassis_uuid=chassis).uuid)}
    group = api.post("/portgroups", on_node, status=201).json()["uuid"]
    port = {"address": "52:54:00:AA:BB:CC", "portgroup_uuid": group}
    api.post("/ports", {**port, "node_uuid": str(make_node().uuid)}, status=400)
    assert api.post("/ports", port | on_node, status=201).json()["address"] == "52:54:00:aa:bb:cc"
    api.delete(f"/portgroups/{group}", status=400)
    api.delete(f"/chassis/{chassis}", status=400)
    api.delete("/nodes/n", status=204)
    assert api.get("/ports").json() == {"ports": []}
    api.delete(f"/chassis/{chassis}", status=204)


def test_the_demo_nodes_are_seeded_once_and_can_be_allocated(api, admin):
    seed.seed()
    seed.seed()
    assert allocate(api, resource_class="demo", traits=["CUSTOM_GPU"])["state"] == "active"
    assert nodes.tally(admin.caller) == [nodes.Tally("demo", "available", 4, 1, 0, 0, 3)]


def test_a_path_may_end_in_json_but_a_name_is_taken_whole(api):
    plain, dotted = make_node("n"), make_node("n.json")
    assert len(api.get("/nodes/detail.json", status=200).json()["nodes"]) == 2
    assert api.get("/nodes/n/traits.json", status=200).json() == {"traits": []}
    assert show(api, f"{plain.uuid}.json")["name"] == "n"
    assert show(api, "n.json")["uuid"] == str(dotted.uuid)
