"""One contract for the drivers that deploy, and Redfish against sushy-emulator, working and not."""

import logging
import socket
from contextlib import contextmanager

import pytest

from baremetal.drivers.protocol import TIMEOUT
from baremetal.states import Power
from baremetal.store.restoring import hold_nodes
from baremetal.workflows.upkeep import SYNC_FAILURES, SyncPower
from tests.baremetal.bmc import PASSWORD, Bmc
from tests.baremetal.building import allocate, ask_machine, change, fault, make_node, move, show
from tests.kit.operations import reconcile, run_operations
from tests.kit.waiting import eventually

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def bmc(tmp_path_factory):
    emulator = Bmc(tmp_path_factory.mktemp("bmc"))
    yield emulator
    emulator.stop()


@contextmanager
def frozen(bmc):
    bmc.process.freeze()
    try:
        yield
    finally:
        bmc.process.thaw()


@pytest.mark.parametrize("driver", ["fake-hardware", "redfish"])
def test_a_machine_remembers_what_it_was_told_and_takes_it_twice(driver, cloud, bmc):
    node = make_node(driver=driver, driver_info=bmc.driver_info(0))
    assert (ask_machine(node, "power_state"), ask_machine(node, "image")) == (Power.OFF, None)
    assert {"pxe", "disk", "cdrom"} <= set(ask_machine(node, "supported_boot_devices"))
    for _ in range(2):
        ask_machine(node, "request_power", Power.ON)
        ask_machine(node, "set_boot_device", "disk", persistent=True)
        ask_machine(node, "insert_image", bmc.iso)
    eventually(lambda: ask_machine(node, "power_state") is Power.ON)
    assert (ask_machine(node, "boot_device").device, ask_machine(node, "image")) == ("disk", bmc.iso)
    for _ in range(2):
        ask_machine(node, "eject_image")
    assert ask_machine(node, "image") is None
    assert len(ask_machine(node, "inventory").mac_addresses) == 1


def test_a_redfish_node_is_inspected_deployed_from_an_iso_and_torn_down(api, bmc):
    node = make_node(driver="redfish", driver_info=bmc.driver_info(1), state="enroll", power_state=None)
    ready = move(api, node, "manage", "inspect", "provide")
    assert (ready["provision_state"], ready["power_state"], ready["last_error"]) == (
        "available",
        "power off",
        None,
    )
    assert ready["properties"] == {"cpus": 24, "memory_mb": 96 * 1024}
    assert [port.address for port in node.ports.all()] == ["52:54:00:00:00:02"]

    allocate(api)
    change(api, f"/nodes/{node}", instance_info={"boot_iso": f"{bmc.iso}.missing"})
    assert move(api, node, "active")["provision_state"] == "deploy failed"
    change(api, f"/nodes/{node}", instance_info={"boot_iso": bmc.iso})
    assert move(api, node, "active")["provision_state"] == "active"
    assert (ask_machine(node, "power_state"), ask_machine(node, "image")) == (Power.ON, bmc.iso)
    assert api.get(f"/nodes/{node}/management/boot_device").json()["boot_device"] == "cdrom"

    assert move(api, node, "deleted")["allocation_uuid"] is None
    assert (ask_machine(node, "power_state"), ask_machine(node, "image")) == (Power.OFF, None)


def test_an_absent_bmc_fails_the_work_and_frees_the_node(api, bmc):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        info = bmc.driver_info(address=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        node = make_node(driver="redfish", driver_info=info, state="enroll")
        after = move(api, node, "manage")
        assert "cannot be reached" in fault(api.get(f"/nodes/{node}/management/boot_device", status=502))
    assert (after["provision_state"], after["reservation"]) == ("enroll", None)
    assert "cannot be reached" in after["last_error"]


def test_a_server_that_is_no_bmc_is_named_as_such(api, bmc):
    node = make_node(driver="redfish", driver_info=bmc.driver_info(address=bmc.iso), state="enroll")
    assert "The BMC at http://127.0.0.1" in move(api, node, "manage")["last_error"]


def test_a_slow_bmc_is_given_up_on(api, bmc, set_option):
    set_option(TIMEOUT, 0.1)
    node = make_node(driver="redfish", driver_info=bmc.driver_info(2))
    api.put(f"/nodes/{node}/states/power", {"target": "power on"}, status=202)
    with frozen(bmc):
        run_operations()
    after = show(api, node)
    assert (after["power_state"], after["target_power_state"], after["reservation"]) == (
        "power off",
        None,
        None,
    )
    assert "did not answer within 0.1 s" in after["last_error"]


def test_a_refused_password_is_tried_once_and_never_shown_or_logged(api, bmc, caplog):
    caplog.set_level(logging.DEBUG)
    node = make_node(
        driver="redfish", driver_info=bmc.driver_info(2, password=f"not-{PASSWORD}"), state="enroll"
    )
    after = move(api, node, "manage")
    assert "refused the login" in after["last_error"]
    assert bmc.process.output.count(" 401 ") == 1
    assert PASSWORD not in caplog.text + str(after)


def test_power_sync_follows_the_bmc_and_sets_maintenance_while_it_is_gone(api, bmc, set_option):
    set_option(SYNC_FAILURES, 2)
    node = make_node(driver="redfish", driver_info=bmc.driver_info(3), power_state="power on")

    def synced():
        reconcile(SyncPower)
        shown = show(api, node)
        return shown["power_state"], shown["maintenance"], shown["fault"]

    hold_nodes()
    assert synced() == ("power off", True, "restored")
    api.delete(f"/nodes/{node}/maintenance", status=202)
    assert synced() == ("power off", False, None)
    set_option(TIMEOUT, 0.1)
    with frozen(bmc):
        assert [synced(), synced()] == [("power off", False, None), (None, True, "power failure")]
    set_option(TIMEOUT, 30)
    assert synced() == ("power off", False, None)
