"""Redfish as real BMCs speak it."""

from contextlib import ExitStack

import pytest

from baremetal.workflows import provision
from tests.baremetal.building import begin, change, fault, make_node, move, power
from tests.baremetal.quirky_bmc import MANAGER, SYSTEM, QuirkyBmc

ISO = "http://images.example/installer.iso"


@pytest.fixture
def behind(cloud, monkeypatch):
    """Makes a BMC with some quirks, and its node."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:

        def behind(system=SYSTEM, state="available", **quirks):
            bmc = stack.enter_context(QuirkyBmc(**quirks))
            given = {"driver_info": bmc.driver_info(system), "instance_info": {"boot_iso": ISO}}
            return bmc, make_node(driver="redfish", state=state, **given)

        yield behind


@pytest.mark.parametrize(
    "quirks",
    [
        {},
        {"slots": [None, None], "refusing_slots": [0]},
        {"slots": ["http://images.example/stale.iso", None], "refusing_slots": [0]},
        {"refuses_continuous": 400},
        {"refuses_continuous": 501, "forgets_mode": True},
        {"forgets_mode": True},
        {"refuses_mode": True},
        {"refuses_continuous": 400, "forgets_mode": True},
        {"refuses_continuous": 400, "refuses_mode": True},
        {"power": "On", "busy_after_power": [503] * 10},
        {"power": "On", "busy_after_power": [409] * 10},
        {
            "manufacturer": "Dell Inc.",
            "manager": {"FirmwareVersion": "6.10.30.00", "Model": "15G Monolithic"},
        },
        {
            "manufacturer": "Dell Inc.",
            "manager": {"FirmwareVersion": "1.20.50.50", "Model": "17G Monolithic"},
        },
    ],
    ids=str,
)
def test_a_node_boots_its_iso_each_time_until_it_is_torn_down(api, behind, quirks):
    bmc, node = behind(**quirks)
    deployed = move(api, node, "active")
    assert (deployed["provision_state"], deployed["last_error"]) == ("active", None)
    assert power(api, node, "rebooting")["last_error"] is None
    assert bmc.boots == [(ISO, "UEFI")] * 2

    assert move(api, node, "deleted")["provision_state"] == "available"
    power(api, node, "power on")
    assert (bmc.boots[2:], any(bmc.slots)) == ([("disk", "UEFI")], False)


def test_a_deploy_fails_with_the_bmcs_words_when_every_drive_refuses(api, behind):
    bmc, node = behind(slots=[None, None], refusing_slots=[0, 1])
    assert "for the web console" in move(api, node, "active")["last_error"]
    assert bmc.boots == []


def test_a_drive_that_will_not_eject_matters_only_if_it_holds_the_nodes_iso(api, behind):
    bmc, node = behind(slots=[None, "console.iso"], stuck_slots=[1])
    assert move(api, node, "active", "deleted")["provision_state"] == "available"
    assert (bmc.boots, bmc.slots) == ([(ISO, "UEFI")], [None, "console.iso"])
    _, node = behind(stuck_slots=[0])
    assert move(api, node, "active", "deleted")["provision_state"] == "error"


def test_a_later_boot_device_replaces_the_one_that_is_set_before_each_boot(api, behind):
    bmc, node = behind(refuses_continuous=400)
    move(api, node, "active")
    for device, persistent in ("disk", True), ("cdrom", False):
        body = {"boot_device": device, "persistent": persistent}
        api.put(f"/nodes/{node}/management/boot_device", body, status=204)
        power(api, node, "rebooting")
        power(api, node, "rebooting")
    assert [source for source, _ in bmc.boots] == [ISO, "disk", "disk", ISO, "disk"]


def test_an_installer_can_be_booted_only_once(api, behind):
    bmc, node = behind()
    change(api, f"/nodes/{node}", instance_info={"boot_iso": ISO, "force_persistent_boot_device": "once"})
    assert "Always, Default or Never" in fault(begin(api, node, "active", status=400))
    change(api, f"/nodes/{node}", instance_info={"boot_iso": ISO, "force_persistent_boot_device": "Never"})
    move(api, node, "active")
    bmc.boot()  # The installer reboots.
    power(api, node, "rebooting")
    assert [source for source, _ in bmc.boots] == [ISO, "disk", "disk"]


def test_a_bmc_that_stays_busy_is_given_up_on(api, behind, monkeypatch):
    monkeypatch.setattr(provision, "MOST_BUSY_WAITS", 2)
    _, node = behind(power="On", busy_after_power=[503] * 100)
    failed = move(api, node, "active")
    assert (failed["provision_state"], failed["reservation"]) == ("deploy failed", None)
    assert "is busy" in failed["last_error"]


@pytest.mark.parametrize("path", [MANAGER, "/redfish/v1/Systems", "/redfish/v1/Systems/9", ""])
def test_what_is_no_system_is_refused_with_the_paths_of_those_that_are(api, behind, path):
    _, node = behind(path, "enroll", systems=(SYSTEM, "/redfish/v1/Systems/2"))
    after = move(api, node, "manage")
    assert after["provision_state"] == "enroll"
    assert f"Set redfish_system_id to one of: {SYSTEM}, /redfish/v1/Systems/2." in after["last_error"]


def test_the_only_system_needs_no_path(api, behind):
    _, node = behind("", "enroll")
    assert move(api, node, "manage")["provision_state"] == "manageable"


def test_an_old_idrac_is_refused_by_name_and_does_not_boot_its_disk(api, behind):
    bmc, node = behind(manufacturer="Dell Inc.", manager={"FirmwareVersion": "4.40.00.00", "Model": "14G"})
    assert "Dell iDRAC, with firmware 4.40.00.00" in move(api, node, "active")["last_error"]
    assert bmc.boots == []


@pytest.mark.parametrize(
    ("method", "privilege"),
    [("GET", "Login"), ("POST", "ConfigureManager"), ("PATCH", "ConfigureComponents")],
)
def test_a_403_names_the_privilege_and_not_the_password(api, behind, method, privilege):
    _, node = behind(forbids=method)
    error = move(api, node, "active")["last_error"]
    assert f"the {privilege} privilege. It said: Not for you." in error
    assert "password" not in error
