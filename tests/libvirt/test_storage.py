"""Images and disks on real hosts."""

import os
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as image_service
from compute.drivers import Phase, UnusableImage
from compute.drivers.libvirt import storage
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.options import IMAGE_CACHE_HOURS, MIGRATION_SPEED
from compute.store.drivers import driver_for, spec_of
from tests.images.building import uploaded
from tests.kit.compute import delete, record, show
from tests.kit.operations import run_operations
from tests.kit.waiting import eventually, race
from tests.libvirt.building import SLOW_MB, assert_nothing_left, guest_from, migrated
from tests.libvirt.lab import SHARED_STORAGE, TINY_STORAGE

pytestmark = pytest.mark.libvirt

GREETING = "Cloudsite booted hello.\r\n"


@pytest.fixture
def glance(member):
    return member.under("/image/v2")


@pytest.fixture
def new_image(glance, image):
    """One that boots, and that no host has yet."""
    data = image_service.bootable(SYSTEM, image).path.read_bytes()
    return uploaded(glance, data + os.urandom(512))["id"]


def greeted(driver, guest, times=1):
    eventually(lambda: driver.console_log(guest.uuid) == GREETING * times, "the guest's greeting")


@contextmanager
def storing_in(host, path):
    """As an operator moves a host's storage."""
    connection = connect(host.uri)
    storage.root(connection).forget(delete=False)
    storage.Directory.define(connection, storage.ROOT_POOL, path)
    try:
        yield
    finally:
        storage.root(connect(host.uri)).forget(delete=False)  # It may have rebooted.


def test_an_image_is_sent_once_and_each_guest_gets_an_overlay(real_hosts, lab, new_image):
    driver, machine = driver_for(real_hosts[0]), lab.machines[0]
    before = set(machine.images())
    guests = [guest_from(new_image, root_gb) for root_gb in (1, 3)]
    race(*(lambda guest=guest: driver.spawn(guest) for guest in guests))

    (base,) = set(machine.images()) - before
    for guest in guests:
        (disk,) = machine.storage.glob(f"{guest.uuid}.*/root.qcow2")
        info = subprocess.run(["qemu-img", "info", "-U", disk], capture_output=True, text=True).stdout
        assert f"virtual size: {guest.size.root_gb} GiB" in info and base in info


def test_a_new_image_pushes_out_old_ones_but_not_one_in_use(real_hosts, lab, images, new_image, set_option):
    set_option(IMAGE_CACHE_HOURS, 0)
    driver, machine = driver_for(real_hosts[0]), lab.machines[0]
    staying, going = (guest_from(image) for image in images)
    for guest in (staying, going):
        driver.spawn(guest)
    driver.destroy(going.uuid)

    driver.spawn(guest_from(new_image))
    assert len(machine.images()) == 2
    greeted(driver, staying)
    driver.reboot(staying)
    greeted(driver, staying, times=2)


def test_an_image_that_is_damaged_or_too_large_is_refused_with_the_cause(real_hosts, lab, glance, new_image):
    driver, machine = driver_for(real_hosts[0]), lab.machines[0]
    before = machine.images()
    with image_service.bootable(SYSTEM, new_image).path.open("r+b") as file:
        file.write(b"QFI\xfb")
    large = uploaded(glance, b"disk", min_disk=2)["id"]
    for image, cause in [(new_image, "does not match its checksum"), (large, "disk is too small")]:
        guest = guest_from(image)
        with pytest.raises(UnusableImage, match=cause):
            driver.spawn(guest)
        driver.destroy(guest.uuid)
        assert_nothing_left(machine, guest.uuid)
    assert machine.images() == before


def test_a_boot_that_meets_a_full_disk_leaves_nothing_and_tries_another_host(
    real_hosts, lab, member, admin, boot_anywhere
):
    server = boot_anywhere(member, run=False)
    full = next(host for host in real_hosts if host.name == record(server).host)
    machine = lab.machine(full.name)
    with storing_in(full, TINY_STORAGE):
        run_operations()
        assert storage.root(connect(full.uri)).names() == []
    assert show(member, server)["status"] == "ACTIVE"
    assert record(server).host != full.name
    assert_nothing_left(machine, server)

    delete(member, server)
    for machine in lab.machines:
        assert_nothing_left(machine, server)


def test_a_guest_whose_image_was_deleted_migrates_with_its_whole_disk(real_hosts, lab, glance, new_image):
    (source, destination), guest = real_hosts, guest_from(new_image, root_gb=0)
    here, there = map(driver_for, real_hosts)
    here.spawn(guest)
    greeted(here, guest)
    glance.delete(f"/images/{new_image}", status=204)

    here.start_migration(guest, spec_of(destination))
    migrated(here, guest, destination)
    assert_nothing_left(lab.machine(source.name), guest.uuid)
    there.reboot(guest)
    greeted(there, guest, times=2)


def test_on_shared_storage_no_disk_is_copied_or_lost(real_hosts, lab, image, set_option):
    (source, destination), guest = real_hosts, guest_from(image, memory_mb=SLOW_MB)
    here, there = map(driver_for, real_hosts)

    def disks():
        return [path.stat().st_ino for path in lab.shared.glob(f"{guest.uuid}.*/root.qcow2")]

    with ExitStack() as stack:
        for host in real_hosts:
            stack.enter_context(storing_in(host, SHARED_STORAGE))
        here.spawn(guest)
        greeted(here, guest)
        original = disks()

        set_option(MIGRATION_SPEED, 1)
        here.start_migration(guest, spec_of(destination))
        here.abort_migration(guest.uuid)
        eventually(lambda: here.poll_migration(guest.uuid, spec_of(destination)).phase is Phase.IDLE)
        there.destroy(guest.uuid)
        assert disks() == original

        set_option(MIGRATION_SPEED, 0)
        here.start_migration(guest, spec_of(destination))
        assert migrated(here, guest, destination).disk_total == 0
        here.destroy(guest.uuid)
        assert disks() == original

        there.power_off(guest.uuid)
        there.copy_to(guest, spec_of(source))
        assert len(disks()) == 2
        there.destroy(guest.uuid)
        here.start(guest.uuid)
        greeted(here, guest, times=2)
        here.destroy(guest.uuid)
        assert disks() == []
