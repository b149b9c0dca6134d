"""Disks between one tenant and the next, with a simulated agent."""

import pytest

from baremetal.actions import provisioning
from baremetal.queries import nodes
from baremetal.store import agents, erasure
from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from tests.baremetal.building import allocate, begin, change, fault, ironic, make_node, move, show
from tests.baremetal.simulated_agent import ERASING_IN_FULL, disk
from tests.kit.agents import upload
from tests.kit.operations import run_operations

IN_FULL = [{"interface": "deploy", "step": "erase_devices"}]
IPMI = {"driver": "ipmi", "driver_info": {"ipmi_address": "127.0.0.1"}}


def note(shown):
    return shown["driver_internal_info"]["erasure"]


def with_tables(machine):
    return [each["serial"] for each in machine.disks if each["has_table"]]


@pytest.mark.parametrize(("how", "said"), [("metadata", "partition tables"), ("everything", "in full")])
def test_a_node_is_erased_after_its_tenant_and_is_not_allocated_meanwhile(
    api, admin, racked, set_option, how, said
):
    set_option(erasure.AUTOMATIC, how)
    machine, node = racked(
        holds={"delete_configuration"}, node={"instance_info": {"image_source": upload(admin)}}
    )
    allocate(api)
    assert "have not been erased" in note(move(api, node, "active"))

    cleaning = move(api, node, "deleted")
    assert (cleaning["provision_state"], cleaning["target_provision_state"]) == ("cleaning", "available")
    assert (cleaning["allocation_uuid"], allocate(api)["state"]) == (None, "error")
    machine.finish()
    run_operations()
    assert said in note(show(api, node))
    assert (with_tables(machine), machine.power) == ([], "Off")
    assert [each["data"] is None for each in machine.disks] == [how == "everything"] * 2
    assert allocate(api)["node_uuid"] == str(node.uuid)


def test_a_clean_step_erases_everything_and_providing_does_not_forget_that(api, racked):
    machine, node = racked("manageable")
    assert move(api, node, "clean", clean_steps=IN_FULL)["provision_state"] == "manageable"
    assert [each["data"] for each in machine.disks] == [None, None]
    assert "in full" in note(move(api, node, "provide"))


@pytest.mark.parametrize(
    "shared",
    [
        {"tran": "fc"},
        {"by_path": "/dev/disk/by-path/ip-192.0.2.1:3260-iscsi-iqn.a-lun-1"},
        {"device": "/dev/dm-0"},
    ],
)
def test_a_disk_on_a_san_or_on_the_skip_list_is_untouched(api, racked, shared):
    found = [disk("A"), disk("SAN", **shared), disk("KEEP", 900)]
    properties = {"skip_block_devices": [{"size": "> 800"}]}
    machine, node = racked("manageable", disks=found, node={"properties": properties})
    assert move(api, node, "provide")["provision_state"] == "available"
    assert with_tables(machine) == ["SAN", "KEEP"]
    assert "delete_configuration" not in machine.ran


def test_a_disk_that_appears_after_the_inventory_is_spared_too(api, racked):
    properties = {"skip_block_devices": [{"serial": "KEEP"}]}
    machine, node = racked("manageable", holds={"delete_configuration"}, node={"properties": properties})
    move(api, node, "provide")
    machine.disks += [disk("SAN", name="/dev/sdx", tran="fc"), disk("KEEP", name="/dev/sdy")]
    machine.finish()
    run_operations()
    assert (show(api, node)["provision_state"], with_tables(machine)) == ("available", ["SAN", "KEEP"])


@pytest.mark.parametrize(
    ("other", "status"),
    [
        ({"redfish_address": "HTTPS://bmc.example:443/redfish/v1"}, 400),
        ({"redfish_address": "http://bmc.example", "redfish_system_id": "/redfish/v1/Systems/1/"}, 400),
        ({"ipmi_address": "bmc.example"}, 400),
        ({"redfish_address": "bmc.example", "redfish_system_id": "/redfish/v1/Systems/2"}, 202),
        ({"redfish_address": "bmc.example:8000"}, 202),
        ({"redfish_address": "bmc.example.org"}, 202),
    ],
)
def test_a_node_that_may_be_another_nodes_machine_boots_no_agent(api, agent_cloud, other, status):
    make_node(state="active", driver="ipmi" if "ipmi_address" in other else "redfish", driver_info=other)
    info = {"redfish_address": "bmc.example", "redfish_system_id": "/redfish/v1/Systems/1"}
    begin(api, make_node(state="manageable", driver="redfish", driver_info=info), "inspect", status=status)


def test_of_two_disks_with_one_serial_only_the_skipped_one_is_spared(api, racked):
    properties = {"skip_block_devices": [{"size": 900}]}
    machine, node = racked("manageable", disks=[disk("R"), disk("R", 900)], node={"properties": properties})
    move(api, node, "provide")
    assert [each["has_table"] for each in machine.disks] == [False, True]


def test_a_software_raid_is_taken_apart_first(api, racked):
    machine, node = racked("manageable", disks=[disk("A"), disk("B"), disk(None, device="/dev/md127")])
    assert move(api, node, "clean", clean_steps=IN_FULL)["provision_state"] == "manageable"
    assert machine.ran == ERASING_IN_FULL
    assert move(api, node, "provide")["provision_state"] == "available"


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        ([disk("A"), disk("B", is_broken=True)], "/dev/sdb: Input/output error"),
        ([], "finds no disk"),
        ([disk("A"), disk("B", passed_over=True)], "serial B), which still has the signature of gpt"),
        ([disk("A"), disk("B", read_only=True)], "serial B), which is read-only"),
        ([disk("A"), disk("B", vanishes=True)], "did not erase /dev/sdb"),
        ([disk("A"), disk(None, device="/dev/md0"), disk("SAN", tran="fc")], "cannot be taken apart"),
    ],
)
def test_a_node_whose_erasure_is_unproven_stays_out_of_the_pool(api, racked, set_option, found, cause):
    set_option(erasure.AUTOMATIC, "everything")
    _, node = racked("active", disks=found)
    failed = move(api, node, "deleted")
    assert failed["provision_state"] == "clean failed" and cause in failed["last_error"]
    assert "have not been erased" in note(failed)
    assert move(api, node, "manage", "provide")["provision_state"] == "clean failed"
    assert allocate(api)["state"] == "error"


def test_a_disk_that_the_tenant_had_must_be_found_until_an_operator_inspects(api, admin, member, racked):
    machine, node = racked(
        node={"owner": member.project_id, "instance_info": {"image_source": upload(admin)}}
    )
    move(api, node, "active")
    machine.disks[1] = disk("NEW", 500)
    assert "cannot find /dev/sdb (500.0 GiB, serial B)" in move(api, node, "deleted")["last_error"]
    assert "cannot find" in move(ironic(member), node, "manage", "inspect", "provide")["last_error"]
    assert move(api, node, "manage", "inspect", "provide")["provision_state"] == "available"


def test_a_machine_that_is_not_known_to_be_the_nodes_is_not_erased(api, racked):
    (other, _), (machine, node) = racked("active"), racked("manageable")
    machine.mac = other.mac
    assert "none of its ports" in move(api, node, "provide")["last_error"]
    node.ports.all().delete()
    assert "port of another node" in move(api, node, "manage", "inspect")["last_error"]
    move(api, node, "manage")
    assert "no port to know its machine by" in fault(begin(api, node, "provide", status=400))
    assert machine.ran == []


def test_the_console_warns_of_a_free_node_that_was_never_erased(api, racked):
    _, node = racked()
    assert "have not been erased" in nodes.erasure_warning(node)
    move(api, node, "manage", "provide")
    node.refresh_from_db()
    assert nodes.erasure_warning(node) == ""


def test_a_node_can_be_let_off_and_then_says_so(api, racked, member):
    machine, node = racked("active", node={"owner": member.project_id})
    change(ironic(member), f"/nodes/{node}", 403, automated_clean=False)
    change(api, f"/nodes/{node}", automated_clean=False)
    freed = move(api, node, "deleted")
    assert (freed["provision_state"], machine.boots) == ("available", [])
    assert "not erased between tenants" in note(freed)


def test_a_node_that_cannot_boot_the_agent_is_provided_only_if_it_is_let_off(api, admin, agent_cloud):
    node = make_node(state="manageable", **IPMI)
    assert "set its automated_clean to false" in fault(begin(api, node, "provide", status=400))
    with pytest.raises(BadRequest, match="cannot boot the agent"):
        provisioning.make_available(admin.caller, make_node(state="enroll", **IPMI))
    assert "1.11 or later" in fault(ironic(admin, "1.10").post("/nodes", IPMI, status=409))
    change(api, f"/nodes/{node}", automated_clean=False)
    begin(api, node, "provide")


@pytest.mark.parametrize("state", ["active", "enroll"])
def test_a_worker_that_lacks_the_setting_does_not_hand_the_node_out(api, racked, set_option, state):
    _, node = racked(state)
    begin(api, node, "deleted") if state == "active" else provisioning.make_available(api.caller, node)
    set_option(agents.IMAGE, "")
    run_operations()
    assert "has no agent image" in show(api, node)["last_error"]
    assert show(api, node)["provision_state"] == "clean failed"


@pytest.mark.parametrize("lacks", ["an agent image", "a finalised upgrade"])
def test_a_cloud_without_an_agent_erases_nothing_and_says_so_on_each_node(api, racked, set_option, lacks):
    if lacks == "an agent image":
        set_option(agents.IMAGE, "")
    else:
        CloudRelease.objects.update(finalized=2, converted=2)
        members.refresh()
    machine, node = racked("active")
    make_node()
    freed = move(api, node, "deleted")
    assert (freed["provision_state"], freed["deploy_interface"], machine.boots) == (
        "available",
        "ramdisk",
        [],
    )
    assert [note(each) for each in api.get("/nodes/detail").json()["nodes"]] == [erasure.NO_AGENT] * 2


def test_a_retired_node_is_erased_and_does_not_come_back(admin, racked, import_file):
    api, (machine, node), spare = ironic(admin, "1.61"), racked("active"), make_node()
    change(ironic(admin, "1.60"), f"/nodes/{node}", 406, retired=True)
    change(api, f"/nodes/{node}", 400, retired_reason="Old")
    change(api, f"/nodes/{spare}", 409, retired=True)
    change(api, f"/nodes/{node}", retired=True, retired_reason="Old")
    assert [each["uuid"] for each in api.get("/nodes?retired=true").json()["nodes"]] == [str(node.uuid)]
    assert (move(api, node, "deleted")["provision_state"], with_tables(machine)) == ("manageable", [])
    begin(api, node, "provide", status=409)
    assert "1 unchanged" in import_file(f"uuid,driver\n{node.uuid},redfish\n", "--provide")
    assert change(api, f"/nodes/{node}", retired=False).json()["retired_reason"] is None
    assert move(api, node, "provide")["provision_state"] == "available"
