"""Rescue mode, and all else that meets a rescued server. tests/libvirt/test_rescue.py has the real guests."""

import pytest
from django.core.management import call_command

from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.images.models import Image
from compute.actions import drains
from compute.drivers import Rescue
from compute.drivers.machine import Bus, Firmware
from compute.drivers.simulator import Simulator
from compute.models import Server, SimulatedGuest
from compute.queries.drains import latest
from compute.states import Power
from compute.store import simulated_faults as faults
from compute.workflows.deletion import RECLAIM_INTERVAL
from tests.compute.actions.looking import bring_back, change_host, guest, heal, host_of, silence, used_ram
from tests.kit.compute import act, check_books, compute, delete, record, root_on_volume, show
from tests.kit.operations import run_operations, run_until


def rescue(person, server, status=200, version="2.96", run=True, **arguments):
    return act(person, server, "rescue", arguments or None, status=status, version=version, run=run)


def stands(server):
    """Its status, and what its guest runs."""
    return record(server).status, guest(server).rescue_image_id, guest(server).power


def cause(server):
    return record(server).actions.latest("pk").message, record(server).fault["message"]


@pytest.fixture
def server(member, boot):
    return boot(member)


@pytest.fixture
def rescued(member, server):
    rescue(member, server)
    return server


def test_a_server_is_rescued_from_each_state_and_unrescued_to_active(admin, member, server, images):
    for before in ([], ["os-stop"], ["os-resetState", {"state": "error"}]):
        if before:
            act(admin, server, *before)
        assert rescue(member, server, adminPass="x", rescue_image_ref=images[1]).json() == {"adminPass": "x"}
        assert stands(server) == ("RESCUE", images[1], Power.RUNNING)
        act(member, server, "unrescue")
        assert stands(server) == ("ACTIVE", None, Power.RUNNING)
    assert rescue(member, server).json()["adminPass"]
    assert stands(server) == ("RESCUE", images[0], Power.RUNNING)
    shown = show(member, server)
    assert (shown["OS-EXT-STS:vm_state"], shown["image"]["id"], used_ram(member)) == (
        "rescued",
        images[0],
        512,
    )
    for status, found in (("RESCUE", 1), ("ACTIVE", 0)):
        assert len(compute(member).get(f"/servers?status={status}", status=200).json()["servers"]) == found
    check_books()


def test_a_rescued_server_refuses_what_would_disturb_it(admin, member, rescued, image):
    refused = {
        **dict.fromkeys(("rescue", "os-stop", "os-start", "pause", "suspend", "shelve", "migrate")),
        "reboot": {"type": "HARD"},
        "rebuild": {"imageRef": image},
        "resize": {"flavorRef": "2"},
        "createImage": {"name": "copy"},
        "os-migrateLive": {"host": None, "block_migration": "auto"},
        "os-resetState": {"state": "active"},
    }
    for name, arguments in refused.items():
        assert (
            "vm_state rescued" in act(admin, rescued, name, arguments, status=409, run=False).content.decode()
        )
    for name in ("removeSecurityGroup", "addSecurityGroup"):
        act(member, rescued, name, {"name": "default"})
    drains.drain(admin.caller, host_of(rescued).name)
    run_operations()
    assert "Unrescue it" in str(latest(admin.caller, host_of(rescued).name))
    act(admin, rescued, "os-resetState", {"state": "error"})
    act(member, rescued, "reboot", {"type": "HARD"})
    assert stands(rescued) == ("ACTIVE", None, Power.RUNNING)
    act(member, rescued, "unrescue", status=409)


def test_a_rescue_that_cannot_work_is_refused_before_the_guest_is_stopped(member, server, images):
    other = Image.objects.filter(pk=images[1])
    for changes, words in [
        ({"properties": {"hw_rescue_device": "floppy"}}, "hw_rescue_device=floppy"),
        ({"properties": {"hw_rescue_device": "cdrom", "hw_rescue_bus": "virtio"}}, "hw_rescue_bus=virtio"),
        ({"properties": {"architecture": "aarch64"}}, "architecture=aarch64"),
        ({"properties": {"trait:CUSTOM_RARE": "required"}}, "CUSTOM_RARE"),
        ({"properties": {}, "min_disk": 21}, "disk is too small"),
        ({"status": "deactivated"}, images[1]),
    ]:
        other.update(**changes)
        assert words in rescue(member, server, 400, rescue_image_ref=images[1]).content.decode()
    Image.objects.filter(pk=images[0]).update(status="deactivated")
    assert "Name one in rescue_image_ref" in rescue(member, server, 400).content.decode()
    CloudRelease.objects.update(finalized=2)
    members.refresh()
    assert "upgrade" in rescue(member, server, 409).content.decode()
    assert stands(server) == ("ACTIVE", None, Power.RUNNING)


def test_the_rescue_has_its_images_hardware_and_password(member, server, images, monkeypatch):
    given = []
    monkeypatch.setattr(Simulator, "rescue", lambda _, *arguments: given.extend(arguments))
    Image.objects.filter(pk=images[1]).update(
        properties={"hw_firmware_type": "uefi", "hw_rescue_bus": "scsi"}
    )
    rescue(member, server, rescue_image_ref=images[1], adminPass="x")
    own, plan = given
    assert (own.admin_password, own.machine.firmware) == ("x", Firmware.BIOS)
    assert (plan.machine.firmware, plan.bus) == (Firmware.UEFI, Bus.SCSI)


def test_a_server_of_release_2_is_rescued_whatever_its_flavor_says(member, server, images):
    flavor = record(server).flavor | {"extra_specs": {"hw:cpu_policy": "dedicated"}}
    Server.objects.using(record(server).cell).update(flavor=flavor, machine=None, image_properties=None)
    rescue(member, server, rescue_image_ref=images[1])
    assert stands(server) == ("RESCUE", images[1], Power.RUNNING)


def test_a_root_volumes_own_image_is_booted_on_the_servers_hardware(
    member, storage, boot, image, monkeypatch
):
    plans = []
    monkeypatch.setattr(Simulator, "rescue", lambda _, guest, plan: plans.append(plan))
    server = boot(member, **root_on_volume(image))
    Image.objects.filter(pk=image).update(properties={"hw_firmware_type": "uefi", "hw_tpm_version": "2.0"})
    rescue(member, server)
    assert plans == [Rescue(image)]


def test_a_failure_goes_back_to_where_it_was_with_the_cause(member, server, image):
    host = host_of(server)
    faults.inject(host, "rescue")
    rescue(member, server)
    assert stands(server) == ("ACTIVE", None, Power.RUNNING)
    act(member, server, "os-stop")
    rescue(member, server)
    assert stands(server) == ("SHUTOFF", None, Power.SHUTDOWN)
    assert cause(server) == ("Error", "The host failed to rescue (a simulated fault).")
    faults.clear(host)
    rescue(member, server)
    faults.inject(host, "unrescue")
    act(member, server, "unrescue")
    assert stands(server) == ("RESCUE", image, Power.RUNNING)
    assert cause(server) == ("Error", "The host failed to unrescue (a simulated fault).")


@pytest.mark.parametrize("mend", ["a guest sync", "the audit"])
def test_the_host_is_right_about_rescue_mode(member, rescued, mend):
    def follows(status):
        heal(host_of(rescued)) if mend == "a guest sync" else call_command("audit", "--repair", "--yes")
        return record(rescued).status == status

    cell = record(rescued).cell
    Server.objects.using(cell).update(state="active")  # As in an older backup.
    assert follows("RESCUE")
    SimulatedGuest.objects.using(cell).update(power=Power.SHUTDOWN)
    assert follows("RESCUE")
    SimulatedGuest.objects.using(cell).update(rescue_image_id=None)
    assert follows("SHUTOFF")


def test_an_evacuation_ends_a_rescue_also_one_that_waits_for_its_host(admin, member, rescued):
    dead = host_of(rescued)
    act(member, rescued, "unrescue", run=False)
    run_until("boot", rescued)
    silence(dead)
    change_host(admin, dead, forced_down=True)
    act(admin, rescued, "evacuate", {}, version="2.94", status=200)
    assert stands(rescued) == ("ACTIVE", None, Power.RUNNING)
    heal(dead)
    bring_back(admin, dead)
    check_books()


def test_a_soft_deleted_server_comes_back_as_itself(member, rescued, set_option):
    set_option(RECLAIM_INTERVAL, 3600)
    delete(member, rescued)
    act(member, rescued, "restore")
    assert stands(rescued) == ("ACTIVE", None, Power.RUNNING)


def test_diagnostics_need_a_running_guest_on_a_host_that_answers(admin, server):
    path = f"/servers/{server}/diagnostics"
    shown = compute(admin, "2.48").get(path, status=200).json()
    assert (shown["hypervisor"], shown["memory_details"]) == ("simulator", {"maximum": 512, "used": None})
    assert (shown["num_cpus"], shown["num_disks"], shown["num_nics"]) == (1, 1, 1)
    assert compute(admin, "2.47").get(path, status=200).json() == {"memory": 512 * 1024}
    act(admin, server, "os-stop")
    compute(admin).get(path, status=409)
    silence(host_of(server))
    compute(admin).get(path, status=503)
