"""The `ipmi` driver, against virtualbmc."""

import logging
from contextlib import suppress

import psutil
import pytest

from baremetal.drivers.protocol import TIMEOUT, BmcError
from baremetal.store import drivers
from baremetal.workflows.upkeep import SyncPower
from tests.baremetal.building import ask_machine, begin, fault, make_node, move, power, show
from tests.baremetal.ipmi_bmc import PASSWORD, IpmiBmc
from tests.kit.operations import reconcile

pytestmark = pytest.mark.live


@pytest.fixture
def bmc(tmp_path):
    with IpmiBmc(tmp_path) as bmc:
        yield bmc


def test_a_node_is_provided_and_its_power_and_boot_device_are_changed(api, bmc):
    node = make_node(driver="ipmi", driver_info=bmc.driver_info(), state="enroll", power_state=None)
    assert move(api, node, "manage")["power_state"] == "power on"
    assert (move(api, node, "provide")["provision_state"], bmc.is_running()) == ("available", False)

    path = f"/nodes/{node}/management/boot_device"
    api.put(path, {"boot_device": "pxe", "persistent": True}, status=204)
    assert api.get(path, status=200).json()["boot_device"] == "pxe"
    ask_machine(
        node, "set_boot_device", "disk", persistent=False
    )  # As a BMC that kept it for one boot would.
    assert (power(api, node, "power on")["power_state"], bmc.is_running()) == ("power on", True)
    assert api.get(path, status=200).json()["boot_device"] == "pxe"

    assert (power(api, node, "soft power off")["power_state"], bmc.is_running()) == ("power off", False)


def test_power_sync_reads_several_nodes_at_once(api, bmc):
    nodes = [make_node(driver="ipmi", driver_info=bmc.driver_info()) for _ in range(4)]
    reconcile(SyncPower)
    assert {show(api, node)["power_state"] for node in nodes} == {"power on"}


def test_a_refused_password_is_never_shown_or_logged(api, bmc, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    node = make_node(driver="ipmi", driver_info=bmc.driver_info(password=f"no-{PASSWORD}"), state="enroll")
    after = move(api, node, "manage")
    assert "refused the login. Check ipmi_username and ipmi_password" in after["last_error"]
    assert PASSWORD not in caplog.text + str(after) + str(capfd.readouterr())


def test_a_silent_bmc_is_given_up_on_and_no_process_is_left_to_send_a_command_late(api, bmc, set_option):
    set_option(TIMEOUT, 0.1)
    node = make_node(driver="ipmi", driver_info=bmc.driver_info())
    children = set(psutil.Process().children())
    bmc.process.freeze()
    assert "did not answer within 0.1 s" in power(api, node, "power off")["last_error"]
    assert set(psutil.Process().children()) <= children
    bmc.process.thaw()
    assert bmc.is_running()


def test_a_call_after_one_that_timed_out_fails_too(cloud, bmc, set_option):
    def ask_twice():
        with drivers.connect(make_node(driver="ipmi", driver_info=bmc.driver_info())) as machine:
            bmc.process.freeze()
            set_option(TIMEOUT, 0.1)
            with suppress(BmcError):
                machine.power_state()
            machine.power_state()

    with pytest.raises(BmcError, match="did not answer"):
        ask_twice()


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"ipmi_address": ""}, "ipmi_address is missing"),
        ({"ipmi_address": "bmc.example:623"}, "A port goes in ipmi_port"),
        ({"ipmi_port": "65536"}, "from 1 to 65535"),
        ({"ipmi_username": "x" * 17}, "at most 16 bytes"),
        ({"ipmi_priv_level": "root"}, "one of USER, OPERATOR, ADMINISTRATOR"),
        ({"ipmi_bridging": "single"}, "IPMI bridging is not supported"),
        ({"ipmi_hex_kg_key": "00ff"}, "ipmi_hex_kg_key is not supported"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(api, info, message):
    node = make_node(driver="ipmi", driver_info={"ipmi_address": "127.0.0.1", **info}, state="enroll")
    assert message in fault(begin(api, node, "manage", status=400))


@pytest.mark.parametrize(
    ("state", "verb", "feature"),
    [("available", "active", "deploying"), ("manageable", "inspect", "inspection")],
)
def test_what_ipmi_cannot_do_is_refused_by_name(api, state, verb, feature):
    node = make_node(driver="ipmi", driver_info={"ipmi_address": "::1"}, state=state)
    assert f"Driver ipmi does not support {feature}" in fault(begin(api, node, verb, status=400))
