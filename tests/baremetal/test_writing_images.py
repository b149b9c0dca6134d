"""Deploys and inspections by a simulated agent. tests/libvirt/test_bare_metal.py has the real one."""

import base64
import gzip
import hashlib
import io
import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pycdlib
import pytest

from baremetal.models import AgentBoot
from baremetal.store import agents, hosts, locks
from baremetal.workflows import agent
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations import actions as operations
from tests.baremetal.building import allocate, begin, change, fault, ironic, make_node, move, show
from tests.baremetal.simulated_agent import disk, serve_in_background
from tests.kit.agents import DISK_IMAGE, WRITTEN, upload
from tests.kit.operations import run_operations, run_until

SHA256 = hashlib.sha256(DISK_IMAGE).hexdigest()
URL = "https://images.example/a.qcow2"
UNTOUCHED = "left over"


@pytest.fixture
def to_deploy(racked, admin):
    def to_deploy(properties=None, **traits):
        given = {"instance_info": {"image_source": upload(admin)}, "properties": properties}
        return racked(node=given, **traits)

    return to_deploy


@pytest.fixture
def web(tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        yield serve_in_background(server)
        server.shutdown()


def contents(machine):
    return {each["serial"]: each["data"] for each in machine.disks}


def on_config_drive(machine, name):
    disc, content = pycdlib.PyCdlib(), io.BytesIO()
    disc.open_fp(io.BytesIO(gzip.decompress(base64.b64decode(machine.config_drive))))
    disc.get_file_from_iso_fp(content, rr_path=f"/openstack/latest/{name}")
    return content.getvalue().decode()


def look_again(node):
    operations.wake(CONTROL, subject=str(node.uuid))
    run_operations()


@pytest.mark.parametrize(("mode", "loader"), [("UEFI", ["install_bootloader"]), ("Legacy", [])])
def test_an_image_is_written_with_its_config_drive_and_the_machine_boots_its_disk(
    api, to_deploy, mode, loader
):
    machine, node = to_deploy(mode=mode)
    allocation = allocate(api)["uuid"]
    drive = {"meta_data": {"hostname": "db1"}, "user_data": "#cloud-config\n# grüße", "network_data": None}
    deployed = move(api, node, "active", configdrive=drive)

    assert (deployed["provision_state"], deployed["power_state"]) == ("active", "power on")
    assert contents(machine) == {"A": WRITTEN, "B": UNTOUCHED}
    assert machine.ran == ["write_image", *loader, "sync"]
    assert (machine.boots[-1], machine.slots) == (("disk", mode), [None])
    meta_data = json.loads(on_config_drive(machine, "meta_data.json"))
    assert meta_data == {"uuid": allocation, "name": str(node.uuid), "hostname": "db1"}
    assert on_config_drive(machine, "user_data") == drive["user_data"]
    assert not AgentBoot.objects.exists()

    machine.config_drive = None
    assert move(api, node, "rebuild")["provision_state"] == "active"
    assert on_config_drive(machine, "user_data") == drive["user_data"]


@pytest.mark.parametrize(
    ("served", "ending"),
    [(DISK_IMAGE, "active"), (DISK_IMAGE[:-1], "deploy failed"), (DISK_IMAGE.upper(), "deploy failed")],
    ids=["whole", "cut short", "altered"],
)
def test_an_image_at_a_url_is_deployed_only_if_its_checksum_is_right(
    api, racked, web, tmp_path, served, ending
):
    (tmp_path / "disk").write_bytes(served)
    info = {"image_source": f"{web}/disk", "image_checksum": SHA256.upper()}
    machine, node = racked(node={"instance_info": info})
    shown = move(api, node, "active")
    assert shown["provision_state"] == ending
    if ending != "active":
        assert "checksum" in shown["last_error"]
        assert (machine.power, machine.slots, shown["power_state"]) == ("Off", [None], "power off")


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ({}, "image_source must be"),
        ({"image_source": "file:///etc/shadow", "image_checksum": SHA256}, "http or https URL"),
        ({"image_source": "https://me:secret@images.example/a", "image_checksum": SHA256}, "no password"),
        ({"image_source": ["a"]}, "image_source must be"),
        ({"image_source": URL}, "needs instance_info.image_checksum"),
        ({"image_source": URL, "image_checksum": "0" * 32}, "MD5 is not accepted"),
        ({"image_source": URL, "image_os_hash_value": SHA256, "image_os_hash_algo": "sha512"}, "of sha256"),
        ({"image_source": URL, "image_checksum": SHA256, "image_disk_format": "vmdk"}, "raw, qcow2"),
        ({"image_source": URL, "image_checksum": SHA256, "kernel": URL}, "Partition images"),
        ({"image_source": URL, "image_checksum": SHA256, "boot_iso": URL}, "Remove one"),
        ({"image_source": URL, "image_checksum": SHA256, "root_device": {"colour": "red"}}, "no hint"),
        ({"image_source": "00000000-0000-4000-8000-000000000000"}, "could not be found"),
    ],
)
def test_a_deploy_that_cannot_work_is_refused_before_the_machine_is_touched(api, racked, info, cause):
    machine, node = racked(node={"instance_info": info})
    assert cause in fault(begin(api, node, "active", status=400))
    assert (show(api, node)["provision_state"], machine.commands) == ("available", [])


@pytest.mark.parametrize("drive", ["plain text", {"userdata": "x"}, {"meta_data": "x"}, {"user_data": 5}])
def test_a_config_drive_that_could_not_be_written_is_refused(api, to_deploy, drive):
    _, node = to_deploy()
    assert "configdrive" in fault(begin(api, node, "active", status=400, configdrive=drive))


def test_an_owner_cannot_deploy_another_projects_image(racked, member, stranger):
    theirs = upload(stranger, visibility="private")
    _, node = racked(node={"owner": member.project_id, "instance_info": {"image_source": theirs}})
    api = ironic(member)
    assert "could not be found" in fault(begin(api, node, "active", status=400))
    change(api, f"/nodes/{node}", instance_info={"image_source": upload(member)})
    assert move(api, node, "active")["provision_state"] == "active"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "hints", [{"serial": "b"}, {"wwn": "0x5002"}, {"size": ">= 200"}, {"model": "Big SSD 2"}]
)
def test_a_root_hint_finds_its_disk_whatever_this_boot_calls_it(api, to_deploy, hints, order):
    found = [disk("A", wwn="0x5001", model="Big SSD"), disk("B", 500, wwn="0x5002", model="Big SSD 2")]
    machine, node = to_deploy({"root_device": hints}, disks=found[::order])
    move(api, node, "active")
    assert contents(machine) == {"A": UNTOUCHED, "B": WRITTEN}


@pytest.mark.parametrize(
    ("properties", "found", "cause"),
    [
        (
            {"root_device": {"serial": "C"}},
            [disk("A")],
            "Nothing was written. It has /dev/sda (100.0 GiB, serial A)",
        ),
        ({}, [disk("A", 3)], "No disk has 4 GiB"),
        ({"root_device": {"serial": "A"}}, [disk("A", tran="fc")], "On a SAN or on the skip list: /dev/sda"),
        ({"skip_block_devices": [{"serial": "A"}]}, [disk("A")], "skip list"),
        (
            {"skip_block_devices": [{"serial": "A"}]},
            [disk("A"), disk(None, device="/dev/md0")],
            "It has none",
        ),
        ({"root_device": {"serial": "A"}}, [disk("A", size=1000)], "too small"),
    ],
)
def test_with_no_disk_that_fits_nothing_is_written(api, to_deploy, properties, found, cause):
    machine, node = to_deploy(properties, disks=found)
    failed = move(api, node, "active")
    assert failed["provision_state"] == "deploy failed" and cause in failed["last_error"]
    assert machine.ran == []


def test_a_rebuild_does_not_take_the_tenants_array_for_the_smallest_disk(api, to_deploy):
    machine, node = to_deploy(disks=[disk("A"), disk("B"), disk("C"), disk("ARRAY", 99, device="/dev/md127")])
    move(api, node, "active")
    assert [serial for serial, data in contents(machine).items() if data == WRITTEN] == ["A"]


def test_a_root_hint_that_changes_after_the_lookup_decides_until_the_disk_is_chosen(
    api, to_deploy, set_option
):
    set_option(locks.PATIENCE, 0)
    machine, node = to_deploy({"root_device": {"serial": "A"}}, holds={"write_image"})
    begin(api, node, "active")
    run_until("instruct", str(node.uuid))
    assert machine.options
    change(api, f"/nodes/{node}", 409, description="Anything else waits.")
    change(api, f"/nodes/{node}", **{"properties/root_device": {"serial": "B"}})
    run_operations()
    change(api, f"/nodes/{node}", 409, **{"properties/root_device": {"serial": "A"}})
    machine.finish()
    run_operations()
    assert contents(machine) == {"A": UNTOUCHED, "B": WRITTEN}


def test_after_a_reboot_in_mid_deploy_the_new_agent_does_it_all_again(api, to_deploy):
    machine, node = to_deploy({"root_device": {"serial": "B"}}, holds={"install_bootloader"})
    assert move(api, node, "active")["reservation"]
    machine.heartbeat()  # While the node is locked.
    machine.options = None
    look_again(node)
    machine.holds, machine.disks = set(), machine.disks[::-1]
    machine.boot()
    run_operations()
    assert machine.ran == ["write_image", "write_image", "install_bootloader", "sync"]
    assert (show(api, node)["provision_state"], machine.with_serial("A")["data"]) == ("active", UNTOUCHED)


@pytest.mark.parametrize(("boots", "cause"), [(False, "has not called"), (True, "it answered 503")])
def test_a_deploy_fails_when_its_agent_stays_silent(api, to_deploy, set_option, boots, cause):
    machine, node = to_deploy(boots_agent=boots, holds={"write_image"})
    assert move(api, node, "active")["provision_state"] == "deploying"
    machine.options = None
    set_option(agent.PATIENCE, 0)
    look_again(node)
    assert cause in show(api, node)["last_error"]
    assert (machine.power, machine.slots) == ("Off", [None])


def test_abort_stops_the_agent_and_only_the_agent(api, to_deploy):
    machine, node = to_deploy(holds={"write_image"})
    move(api, node, "active")
    aborted = move(api, node, "abort")
    assert (aborted["provision_state"], machine.power) == ("deploy failed", "Off")
    assert "cancelled" in aborted["last_error"]
    begin(api, node, "abort", status=400)


def test_a_failure_does_not_show_the_boots_key(api, admin, to_deploy):
    machine, node = to_deploy(holds={"write_image"})
    move(api, node, "active")
    key = agents.key_of(AgentBoot.objects.get())
    machine.held[2]["step"]["args"]["image_info"]["checksum"] = SHA256[::-1]
    machine.finish()
    run_operations()
    assert "/agents/***/image" in (error := show(api, node)["last_error"]) and key not in error


def test_a_node_with_only_an_iso_boots_that_as_before(api, racked):
    machine, node = racked(node={"instance_info": {"boot_iso": "http://images.example/a.iso"}})
    assert move(api, node, "active")["deploy_interface"] == "direct"
    assert machine.boots == [("http://images.example/a.iso", "UEFI")]


def test_inspection_records_what_the_agent_found(api, racked):
    found = [disk("A", 3), disk("B", 480), disk("C", 200, tran="iscsi")]
    machine, node = racked("manageable", has_port=False, disks=found, node={"properties": {"rack": "a"}})
    inspected = move(api, node, "inspect")
    assert inspected["provision_state"] == "manageable" and inspected["inspection_finished_at"]
    size = {"cpus": 48, "cpu_arch": "x86_64", "memory_mb": 262144, "local_gb": 480}
    assert inspected["properties"] == {"rack": "a", **size}
    assert [each["serial"] for each in inspected["driver_internal_info"]["disks"]] == ["A", "B"]
    assert [port.address for port in node.ports.all()] == [machine.mac]
    assert (machine.ran, machine.power, machine.slots) == ([], "Off", [None])


def test_the_agent_is_never_booted_on_a_hypervisor(api, racked):
    machine, node = racked("manageable")
    move(api, node, "provide")
    with transaction(CONTROL):
        hosts.link("00000000-0000-4000-8000-000000000001", "host1", str(node.uuid), is_real=True)
    assert "would stop the hypervisor host1" in fault(begin(api, node, "inspect", status=400))
    assert "have not been erased" in show(api, node)["driver_internal_info"]["erasure"]
    twin = make_node(driver="redfish", state="manageable", driver_info=machine.driver_info())
    assert "same BMC" in fault(begin(api, twin, "provide", status=400))


def test_a_node_keeps_its_interfaces_when_the_agent_image_is_taken_away(api, to_deploy, set_option):
    _, node = to_deploy()
    set_option(agents.IMAGE, "")
    assert change(api, f"/nodes/{node}", description="x").json()["deploy_interface"] == "direct"
    assert "has no agent image" in fault(begin(api, node, "active", status=400))
    refused = api.post("/nodes", {"driver": "redfish", "deploy_interface": "direct"}, status=400)
    assert "in a cloud that has no agent image" in fault(refused)
