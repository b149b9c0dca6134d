"""UEFI, secure boot, and the variables that follow a guest."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from compute.actions.shelving import OFFLOAD_AT_ONCE
from compute.drivers import DriverError, Rescue, Size
from compute.drivers.libvirt.connection import connect
from compute.drivers.machine import SECURE_BOOT, Bus, Chipset, Firmware, Machine, SecureBoot, trait_of
from compute.store.drivers import driver_for, spec_of
from compute.workflows.server import SHUTDOWN_SECONDS
from tests.images.building import uploaded
from tests.kit.compute import act, record
from tests.kit.hosts import enter_worker
from tests.kit.waiting import eventually
from tests.libvirt import uefi
from tests.libvirt.building import assert_nothing_left, guest_from, migrate
from tests.libvirt.lab import SHARED_STORAGE
from tests.libvirt.test_storage import storing_in

pytestmark = pytest.mark.libvirt

UEFI = Machine(firmware=Firmware.UEFI, chipset=Chipset.Q35)
REFUSAL = "Access Denied"


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    return uefi.build_disk(tmp_path_factory.mktemp("uefi")).read_bytes()


@pytest.fixture
def guest(member, disk):
    image = uploaded(member.under("/image/v2"), disk)["id"]
    return replace(guest_from(image, memory_mb=128), machine=UEFI)


@pytest.mark.long
def test_a_variable_follows_a_live_migration_and_then_a_cold_one(real_hosts, here, there, lab, guest):
    first, second = real_hosts
    here.spawn(guest)
    uefi.counts_to(here, guest, 1)

    migrate(guest, first, second)
    assert_nothing_left(lab.machines[0], guest.uuid)
    uefi.press_key(second, guest)
    uefi.counts_to(there, guest, 2)

    there.power_off(guest.uuid)
    there.copy_to(guest, spec_of(first))
    there.destroy(guest.uuid)
    here.resize(replace(guest, size=Size(1, 160, 2)))
    here.start(guest.uuid)
    uefi.counts_to(here, guest, 3)

    here.destroy(guest.uuid)
    for machine in lab.machines:
        assert_nothing_left(machine, guest.uuid)
        assert list(machine.folder.glob("var/lib/libvirt/qemu/nvram/*")) == []


@pytest.mark.extended
def test_a_variable_outlasts_a_shelve_and_comes_back_on_another_host(
    here, there, admin, disk, boot_anywhere, set_option
):
    set_option(SHUTDOWN_SECONDS, 0)
    set_option(OFFLOAD_AT_ONCE, True)
    enter_worker()
    image = uploaded(admin.under("/image/v2"), disk, hw_firmware_type="uefi")["id"]
    server = boot_anywhere(admin, host="real1", imageRef=image, networks="none")
    uefi.counts_to(here, record(server), 1)
    act(admin, server, "shelve")
    assert here.guests() == []

    act(admin, server, "unshelve", {"host": "real2"})
    assert eventually(lambda: uefi.counted(there, record(server)), "the loader to count", 120) == [2]
    assert record(server).shelf_variables is None


@pytest.mark.extended
@pytest.mark.parametrize("shared", [False, True], ids=["local", "shared"])
def test_a_variable_outlasts_a_suspension_and_a_move_while_paused_but_not_a_rebuild(
    real_hosts, here, there, guest, shared
):
    first, second = real_hosts
    with ExitStack() as stack:
        for host in real_hosts if shared else ():
            stack.enter_context(storing_in(host, SHARED_STORAGE))
            stack.callback(driver_for(host).destroy, guest.uuid)
        here.spawn(guest)
        uefi.counts_to(here, guest, 1)
        here.suspend(guest.uuid)
        here.resume(guest.uuid)
        uefi.press_key(first, guest)
        uefi.counts_to(here, guest, 2)

        here.pause(guest.uuid)
        migrate(guest, first, second)
        there.reboot(guest)
        uefi.counts_to(there, guest, 3)

        there.destroy(guest.uuid)
        there.spawn(guest)
        uefi.counts_to(there, guest, 1)


@pytest.mark.extended
@pytest.mark.parametrize("wish", [SecureBoot.REQUIRED, SecureBoot.OPTIONAL])
def test_secure_boot_refuses_an_unsigned_loader_also_after_a_move(real_hosts, here, there, guest, wish):
    guest = replace(guest, machine=replace(UEFI, secure_boot=wish))
    here.spawn(guest)
    eventually(lambda: REFUSAL in here.console_log(guest.uuid), "the firmware to refuse", 120)

    migrate(guest, *real_hosts)
    before = there.console_log(guest.uuid).count(REFUSAL)
    there.reboot(guest)
    eventually(lambda: there.console_log(guest.uuid).count(REFUSAL) > before, "it to refuse again", 120)
    assert uefi.counted(there, guest) == []


@pytest.mark.extended
def test_optional_secure_boot_is_off_on_a_chipset_that_has_none(real_hosts, guest):
    guest = replace(guest, machine=Machine(firmware=Firmware.UEFI, secure_boot=SecureBoot.OPTIONAL))
    driver = driver_for(real_hosts[0])
    driver.spawn(guest)
    uefi.counts_to(driver, guest, 1)


@pytest.mark.extended
@pytest.mark.parametrize(("chipset", "bus"), [(Chipset.Q35, Bus.SATA), (Chipset.PC, Bus.IDE)])
def test_a_guest_with_no_virtio_device_reads_its_config_drive(real_hosts, here, guest, chipset, bus):
    guest = replace(guest, machine=replace(UEFI, chipset=chipset, disk_bus=bus, random_device=None))
    here.spawn(guest)
    uefi.counts_to(here, guest, 1)
    assert "config drive" in here.console_log(guest.uuid)
    assert "virtio" not in connect(real_hosts[0].uri).lookupByUUIDString(str(guest.uuid)).XMLDesc()


@pytest.mark.extended
def test_a_host_without_ovmf_offers_no_uefi_and_says_so(real_hosts, lab, here, guest):
    # A file of the same name that is empty hides a firmware's description from libvirt.
    (hiding := lab.machines[0].folder / "etc/qemu/firmware").mkdir(parents=True, exist_ok=True)
    try:
        for description in Path("/usr/share/qemu/firmware").iterdir():
            (hiding / description.name).touch()
        assert not here.describe().traits & {SECURE_BOOT, trait_of(Firmware.UEFI)}
        with pytest.raises(DriverError, match=r"no firmware for UEFI.*install ovmf"):
            here.spawn(guest)
    finally:
        shutil.rmtree(hiding)
    here.destroy(guest.uuid)
    assert_nothing_left(lab.machines[0], guest.uuid)


@pytest.mark.extended
@pytest.mark.parametrize("bus", [Bus.VIRTIO, Bus.SCSI])
def test_a_rescue_image_that_does_not_boot_never_lets_the_guests_own_disk_boot(here, guest, image, bus):
    here.spawn(guest, paused=True)
    here.power_off(guest.uuid)
    here.rescue(guest, Rescue(image, replace(UEFI, disk_bus=bus)))  # The image is for a BIOS.
    ends = ("variable", "Shell", "No bootable option")
    eventually(lambda: any(end in here.console_log(guest.uuid) for end in ends), "the firmware's choice", 120)
    assert uefi.counted(here, guest) == []
