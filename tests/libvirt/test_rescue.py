"""Rescue and diagnostics on a real host. The guests are boot sectors that say their names."""

import hashlib
from dataclasses import replace
from xml.etree.ElementTree import fromstring

import pytest

from compute.drivers import DriverError, Observed, Rescue
from compute.drivers.errors import InRescue
from compute.drivers.libvirt.config_drive import build as build_drive
from compute.drivers.libvirt.connection import connect
from compute.drivers.machine import Bus, Chipset, Firmware, Machine
from compute.states import Power
from compute.store.drivers import spec_of
from compute.workflows.guest_sync import SyncGuests
from compute.workflows.server import SHUTDOWN_SECONDS
from tests.images.building import uploaded
from tests.kit.compute import act, compute, delete, record
from tests.kit.hosts import enter_worker
from tests.kit.operations import run_operations
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left, guest_from
from tests.libvirt.with_volumes import Storage

pytestmark = pytest.mark.libvirt

UEFI = Machine(firmware=Firmware.UEFI, chipset=Chipset.Q35)


@pytest.fixture
def machine(lab):
    return lab.machine("real1")


def greets(driver, guest, name, times=1):
    def greeted():
        said = driver.console_log(guest)
        return said.endswith(greeting) and said.count(greeting) == times

    greeting = f"Cloudsite booted {name}.\r\n"
    eventually(greeted, f"the greeting of {name}")


def described(machine, guest):
    return fromstring(connect(machine.uri).lookupByUUIDString(str(guest)).XMLDesc())


def files(machine, guest):
    """Its folder's, and its holds on images."""
    (folder,) = machine.storage.glob(f"{guest}.*")
    found = [*folder.iterdir(), *machine.storage.glob(f"image-*{guest}*")]
    return {
        each.name: hashlib.sha256(each.read_bytes()).digest() for each in found if ".log" not in each.name
    }


@pytest.mark.long
def test_a_server_is_rescued_counted_and_unrescued(admin, here, machine, boot_anywhere, images, set_option):
    set_option(SHUTDOWN_SECONDS, 0)  # A boot sector takes no notice of its power button.
    enter_worker()
    server = boot_anywhere(admin, host="real1")
    greets(here, server, "hello")
    before = files(machine, server)

    act(admin, server, "rescue", {"rescue_image_ref": images[1], "adminPass": "open-sesame"}, status=200)
    assert record(server).status == "RESCUE"
    greets(here, server, "hello-alt")
    disks = [source.get("file") for source in described(machine, server).iterfind("devices/disk/source")]
    assert [path.rpartition("/")[2] for path in disks] == ["rescue.qcow2", "root.qcow2", "rescue-config.iso"]
    assert b"open-sesame" in next(machine.storage.glob(f"{server}.*/rescue-config.iso")).read_bytes()

    counted = compute(admin).get(f"/servers/{server}/diagnostics", status=200).json()
    assert (counted["num_cpus"], counted["num_disks"], counted["num_nics"]) == (1, 3, 1)
    assert min(counted["disk_details"][0]["read_bytes"], counted["cpu_details"][0]["time"]) > 0
    assert 0 < counted["memory_details"]["used"] <= counted["memory_details"]["maximum"] == 512
    assert counted["nic_details"][0]["tx_packets"] == 0
    old = compute(admin, "2.47").get(f"/servers/{server}/diagnostics", status=200).json()
    assert (old["memory"], old["vda_write"]) == (512 * 1024, 0)

    act(admin, server, "unrescue")
    assert record(server).status == "ACTIVE"
    greets(here, server, "hello", times=2)
    assert files(machine, server) == before
    act(admin, server, "pause")
    compute(admin).get(f"/servers/{server}/diagnostics", status=409)


@pytest.mark.extended
def test_a_rescue_outlasts_its_hosts_reboot_and_goes_with_its_server(
    admin, here, machine, boot_anywhere, set_option
):
    set_option(SHUTDOWN_SECONDS, 0)
    enter_worker()
    server = boot_anywhere(admin, host="real1", networks="none")
    act(admin, server, "rescue", status=200)
    machine.reboot()
    SyncGuests.start_on("cell1", "real1")
    run_operations()
    assert (record(server).status, record(server).power) == ("RESCUE", Power.SHUTDOWN)
    delete(admin, server)
    assert_nothing_left(machine, server)


@pytest.mark.extended
def test_a_uefi_guest_keeps_its_variables_through_a_bios_and_a_uefi_rescue(here, machine, images):
    guest = replace(guest_from(images[0], memory_mb=128), machine=UEFI)
    here.spawn(guest, paused=True)
    here.power_off(guest.uuid)
    before = files(machine, guest.uuid)
    assert "variables.fd" in before

    here.rescue(guest, Rescue(images[1]))
    greets(here, guest.uuid, "hello-alt")
    here.power_off(guest.uuid)
    here.rescue(guest, Rescue(images[0], UEFI))
    eventually(lambda: "BdsDxe" in here.console_log(guest.uuid), "the firmware", seconds=120)
    here.unrescue(guest, run=False)
    assert files(machine, guest.uuid) == before
    assert described(machine, guest.uuid).findtext("os/nvram").endswith("/variables.fd")


@pytest.mark.extended
def test_a_guest_that_boots_from_a_volume_is_rescued_on_each_bus(
    here, machine, real_hosts, member, share, images
):
    storage = Storage(member, share)
    guest = storage.give(storage.boot(guest_from(images[0], root_gb=0, memory_mb=64)))
    here.spawn(guest, paused=True)
    ways = [{}, {"bus": Bus.SCSI}, {"on_usb": True}, {"machine": Machine(disk_bus=Bus.SATA)}]
    for times, way in enumerate(ways, 1):
        here.power_off(guest.uuid)
        here.rescue(guest, Rescue(images[1], **way))
        here.rescue(guest, Rescue(images[1], **way))
        greets(here, guest.uuid, "hello-alt", times)
        assert here.hardware()[guest.uuid].volume_ids == {disk.volume_id for disk in guest.volumes}
    with pytest.raises(InRescue):
        here.start_migration(guest, spec_of(real_hosts[1]))
    here.reboot(guest)
    assert here.guests() == [Observed(guest.uuid, Power.RUNNING)]
    assert [name for name in files(machine, guest.uuid) if "rescue" in name] == []


@pytest.mark.extended
def test_a_rescue_image_can_be_a_cdrom(here, machine, admin, images):
    guest = guest_from(images[0])
    here.spawn(guest, paused=True)
    disc = build_drive(guest, [])
    for image in (uploaded(admin.under("/image/v2"), disc, disk_format="iso")["id"], images[1]):
        here.power_off(guest.uuid)
        here.rescue(guest, Rescue(image, as_cdrom=True))
        (first,) = described(machine, guest.uuid).iterfind("devices/disk[boot]")
        assert (first.get("device"), first.find("target").get("bus")) == ("cdrom", "ide")


@pytest.mark.extended
def test_a_guest_that_cannot_run_as_itself_stays_in_rescue(here, images):
    guest = guest_from(images[0])
    here.spawn(guest, paused=True)
    here.power_off(guest.uuid)
    here.rescue(guest, Rescue(images[1]))
    greets(here, guest.uuid, "hello-alt")
    with pytest.raises(DriverError, match="no machine type"):
        here.unrescue(replace(guest, machine=Machine(version="pc-i440fx-99.9")))
    here.start(guest.uuid)
    assert here.observe(guest.uuid).rescued
    greets(here, guest.uuid, "hello-alt", times=2)
