"""A guest is restarted from the disks that a dead host left on shared storage."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from uuid import uuid4

import pytest

from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as image_service
from compute.actions import drains
from compute.actions.hosts import add_hosts
from compute.drivers import DisksMissing, DriverError
from compute.drivers.libvirt import identity
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.options import IMAGE_CACHE_HOURS
from compute.drivers.machine import Chipset, Firmware, Machine
from compute.states import Power
from compute.store.drivers import LIBVIRT, driver_for, spec_of
from compute.store.hosts import NewHost
from compute.workflows.hosts import InspectHosts
from tests.images.building import uploaded
from tests.kit.compute import act, compute, delete, record
from tests.kit.hosts import enter_worker
from tests.kit.operations import reconcile, run_operations
from tests.kit.waiting import race
from tests.libvirt import uefi
from tests.libvirt.building import assert_nothing_left, guest_from
from tests.libvirt.lab import SHARED_STORAGE
from tests.libvirt.test_storage import greeted, storing_in

pytestmark = pytest.mark.libvirt


@contextmanager
def sharing(host):
    with storing_in(host, SHARED_STORAGE):
        try:
            yield host
        finally:
            for guest in driver_for(host).guests():
                driver_for(host).destroy(guest.uuid)


@pytest.fixture
def pair(real_hosts):
    with sharing(real_hosts[0]), sharing(real_hosts[1]):
        yield real_hosts


@pytest.fixture
def glance(member):
    return member.under("/image/v2")


@pytest.fixture
def new_image(glance, image):
    """Makes an image that boots, and that no host has yet."""
    data = image_service.bootable(SYSTEM, image).path.read_bytes()
    return lambda: uploaded(glance, data + os.urandom(512))["id"]


@contextmanager
def dead(machine):
    machine.power_off()
    try:
        yield
    finally:
        machine.reboot()


def taken_from(host, guest):
    return replace(guest, disks_from=spec_of(host))


def folders(lab, guest):
    return list(lab.shared.glob(f"{guest.uuid}.*"))


def assert_gone(lab, guest):
    assert list(lab.shared.glob(f"*{guest.uuid}*")) == []
    for machine in lab.machines:
        assert_nothing_left(machine, guest.uuid)


@pytest.mark.long
def test_a_guest_keeps_its_disk_and_its_old_host_comes_back_to_leave_it_alone(
    pair, here, there, lab, glance, new_image, set_option
):
    guest = guest_from(new_image())
    here.spawn(guest)
    greeted(here, guest)
    here.power_off(guest.uuid)
    (folder,) = folders(lab, guest)
    disk = f"{SHARED_STORAGE}/{folder.name}/root.qcow2"
    lab.machines[0].inside("qemu-io", "--cmd=write -P 7 100M 64k", disk)
    here.start(guest.uuid)
    greeted(here, guest, times=2)
    glance.delete(f"/images/{guest.image_id}", status=204)

    with dead(lab.machines[0]):
        there.spawn(taken_from(pair[0], guest))
        there.spawn(taken_from(pair[0], guest))
        greeted(there, guest, times=3)

    assert [(each.power, each.lost_power) for each in here.guests()] == [(Power.SHUTDOWN, True)]
    here.destroy(guest.uuid)
    assert_nothing_left(lab.machines[0], guest.uuid)
    set_option(IMAGE_CACHE_HOURS, 0)
    here.spawn(guest_from(new_image()))  # It prunes the cache.
    there.reboot(guest)
    greeted(there, guest, times=4)
    there.power_off(guest.uuid)
    lab.machines[1].inside("qemu-io", "--cmd=read -P 7 100M 64k", disk)

    there.destroy(guest.uuid)
    assert_gone(lab, guest)


@pytest.mark.extended
def test_a_restart_that_fails_leaves_the_disk_for_the_old_host(pair, here, there, lab, guest):
    here.spawn(guest)
    greeted(here, guest)
    with pytest.raises(DriverError, match="Another guest"):  # The old host is not off after all.
        there.spawn(taken_from(pair[0], guest))
    there.destroy(guest.uuid)
    assert here.observe(guest.uuid).power is Power.RUNNING

    with dead(lab.machines[0]):
        with pytest.raises(DriverError, match="pc-i440fx-99"):
            there.spawn(replace(taken_from(pair[0], guest), machine=Machine(version="pc-i440fx-99")))
        there.destroy(guest.uuid)
        assert there.guests() == []

    here.start(guest.uuid)
    greeted(here, guest, times=2)
    here.destroy(guest.uuid)
    assert_gone(lab, guest)


@pytest.mark.extended
def test_a_guest_outlives_two_hosts_and_the_last_to_come_back_clears_up(pair, here, there, lab, guest):
    here.spawn(guest)
    greeted(here, guest)
    with lab.spare_machine() as spare, ExitStack() as outages:
        (third,) = add_hosts(SYSTEM, "cell1", [NewHost(spare.name, LIBVIRT, spare.uri)])
        outages.enter_context(dead(lab.machines[0]))
        there.spawn(taken_from(pair[0], guest))
        greeted(there, guest, times=2)
        outages.enter_context(dead(lab.machines[1]))
        with sharing(third):
            driver_for(third).spawn(taken_from(pair[1], guest))
            greeted(driver_for(third), guest, times=3)

    there.destroy(guest.uuid)
    assert len(folders(lab, guest)) == 1
    here.destroy(guest.uuid)
    assert_gone(lab, guest)


@pytest.mark.extended
def test_uefi_variables_are_taken_over_too(pair, here, there, lab, glance, tmp_path):
    image = uploaded(glance, uefi.build_disk(tmp_path).read_bytes())["id"]
    machine = Machine(firmware=Firmware.UEFI, chipset=Chipset.Q35)
    guest = replace(guest_from(image, memory_mb=128), machine=machine)
    here.spawn(guest)
    uefi.counts_to(here, guest, 1)
    with dead(lab.machines[0]):
        there.spawn(taken_from(pair[0], guest))
        uefi.counts_to(there, guest, 2)
    here.destroy(guest.uuid)
    there.reboot(guest)
    uefi.counts_to(there, guest, 3)


@pytest.mark.extended
def test_the_copy_that_a_cold_migration_kept_is_not_taken_for_the_disks(pair, here, there, lab, guest):
    here.spawn(guest)
    greeted(here, guest)
    here.power_off(guest.uuid)
    here.copy_to(guest, spec_of(pair[1]))
    there.start(guest.uuid)
    greeted(there, guest, times=2)
    there.power_off(guest.uuid)

    here.spawn(taken_from(pair[1], guest))
    greeted(here, guest, times=3)
    assert len(folders(lab, guest)) == 1


@pytest.mark.extended
def test_a_take_over_that_was_cut_short_goes_on_after_the_old_host_has_left(pair, here, there, guest):
    here.spawn(guest)
    greeted(here, guest)
    here.power_off(guest.uuid)
    with pytest.raises(DriverError, match="pc-i440fx-99"):
        there.spawn(replace(taken_from(pair[0], guest), machine=Machine(version="pc-i440fx-99")))
    here.destroy(guest.uuid)

    there.spawn(taken_from(pair[0], guest), paused=True)
    assert there.observe(guest.uuid).power is Power.PAUSED
    there.start(guest.uuid)
    greeted(there, guest, times=2)


@pytest.mark.extended
@pytest.mark.parametrize("lacking", ["held-by-*", "root.qcow2", "config.iso", "console.*"])
def test_disks_that_are_half_made_or_not_that_hosts_are_missing(pair, here, there, lab, guest, lacking):
    with pytest.raises(DisksMissing):
        there.spawn(taken_from(pair[0], guest))
    here.spawn(guest)
    here.power_off(guest.uuid)
    (folder,) = folders(lab, guest)
    (file,) = folder.glob(lacking)
    file.unlink()
    before = sorted(folder.iterdir())

    with pytest.raises(DisksMissing):
        there.spawn(taken_from(pair[0], guest))
    there.destroy(guest.uuid)
    assert there.guests() == []
    assert set(before) <= set(folder.iterdir())


@pytest.mark.extended
def test_of_two_folders_that_could_be_the_disks_neither_is_guessed(pair, here, there, lab, guest):
    here.spawn(guest)
    here.power_off(guest.uuid)
    older = shutil.copytree(folders(lab, guest)[0], lab.shared / f"{guest.uuid}.00000000")
    with pytest.raises(DriverError, match="2 folders"):
        there.spawn(taken_from(pair[0], guest))
    shutil.rmtree(older)
    there.spawn(taken_from(pair[0], guest))
    assert there.observe(guest.uuid).power is Power.RUNNING


@pytest.mark.extended
@pytest.mark.timeout(600)
def test_an_evacuation_keeps_a_shared_disk_and_a_restore_leaves_it_alone(pair, lab, admin, boot_anywhere):
    enter_worker()
    reconcile(InspectHosts, "cell1")
    run_operations()
    server = boot_anywhere(admin, host="real1")
    greeted(driver_for(pair[0]), record(server))
    (folder,) = folders(lab, record(server))

    with dead(lab.machines[0]):
        compute(admin).put(f"/os-services/{pair[0].service_uuid}", {"forced_down": True}, status=200)
        act(admin, server, "evacuate", {}, version="2.94", status=200)
        assert (record(server).status, record(server).host) == ("ACTIVE", "real2")
        greeted(driver_for(pair[1]), record(server), times=2)

    drains.restore(SYSTEM, "real1")
    run_operations()
    assert_nothing_left(lab.machines[0], server)
    assert folders(lab, record(server)) == [folder]
    act(admin, server, "reboot", {"type": "HARD"})
    greeted(driver_for(pair[1]), record(server), times=3)
    guest = record(server)
    delete(admin, server)
    assert_gone(lab, guest)


def test_hosts_name_the_same_storage_only_if_they_share_it(real_hosts, lab):
    def asked_at_once():
        return race(*(lambda host=host: identity.storage_id(connect(host.uri)) for host in real_hosts))

    own = [host.storage_id for host in real_hosts]
    assert asked_at_once() == own and own[0] != own[1]
    for _ in range(3):
        for marker in lab.shared.glob("storage-id-*"):
            marker.unlink()
        with sharing(real_hosts[0]), sharing(real_hosts[1]):
            (shared,) = {*asked_at_once(), *asked_at_once()}
        assert shared not in own


@pytest.mark.extended
def test_a_machines_uuid_is_its_firmwares_unless_that_is_a_placeholder(cloud, lab):
    real = uuid4()
    placeholders = ("Not Settable", "03000200-0400-0500-0006-000700080009", "F" * 32)
    with lab.spare_machine() as machine:
        (host,) = add_hosts(SYSTEM, "cell1", [NewHost(machine.name, LIBVIRT, machine.uri)])
        assert host.machine_uuid is None
        for text in placeholders:
            machine.set_firmware_uuid(text)
            machine.reboot()
            assert identity.machine_uuid(connect(machine.uri)) is None
        machine.set_firmware_uuid(str(real).upper())
        machine.reboot()
        assert driver_for(host).describe().machine_uuid == real
