"""What only real hosts can show of volumes: locks, secrets, slots, copies and checks."""

import base64
import os
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring

import pytest

from cloudsite.core import context
from cloudsite.core.operations.execution import Superseded
from cloudsite.core.operations.workflow import current_execution
from cloudsite.local.processes import Process
from cloudsite.volumes import service
from cloudsite.volumes.drivers.protocol import GIB, SimulatedAccess
from cloudsite.volumes.store import attachments, quotas
from compute.drivers import DriverError, Phase, Size
from compute.drivers.libvirt import ceph_keys, disks, volume_devices
from compute.drivers.libvirt.connection import Remote, connect
from compute.drivers.libvirt.markup import render
from compute.drivers.libvirt.options import MIGRATION_SPEED, STORAGE_CHECK_TIMEOUT
from compute.states import Power
from compute.store.drivers import driver_for, spec_of
from tests.kit.waiting import eventually, race
from tests.libvirt.building import SLOW_MB, assert_nothing_left, ending, guest_from, migrated
from tests.libvirt.with_volumes import Storage, secrets_on

pytestmark = pytest.mark.libvirt
long = pytest.mark.long


@pytest.fixture
def in_directory(member, real_hosts, share):
    return Storage(member, share)


@pytest.fixture
def on_ceph(member, real_hosts, ceph, lab):
    ceph.serve(*lab.machines)
    return Storage(member, ceph.access, ceph)


@pytest.fixture
def domain(lab):
    return lambda guest, host=0: connect(lab.machines[host].uri).lookupByUUIDString(str(guest.uuid))


def copied(driver, guest, disk, target):
    eventually(lambda: driver.copy_volume(guest.uuid, disk, target), "the copy")


def owner(file):
    return file.stat().st_uid, file.stat().st_gid, file.stat().st_mode


def test_no_second_guest_can_open_a_volume_in_a_directory(in_directory, here, there, guest, image):
    guest = in_directory.give(guest)
    (disk,) = guest.volumes
    before = owner(in_directory.file(disk.name))
    here.spawn(guest)
    other = guest_from(image)
    there.spawn(other)

    with pytest.raises(DriverError, match="Another guest still has"):
        there.attach_volume(other.uuid, disk)
    assert there.hardware()[other.uuid].volume_ids == set()
    with pytest.raises(DriverError, match="Another guest still has"):
        there.spawn(guest)
    there.destroy(guest.uuid)
    assert owner(in_directory.file(disk.name)) == before

    here.destroy(guest.uuid)
    there.attach_volume(other.uuid, disk)
    assert owner(in_directory.file(disk.name)) == before


def test_a_worker_that_wakes_late_cannot_attach_a_ceph_volume(on_ceph, here, guest, lab, monkeypatch):
    here.spawn(guest)
    disk, begin = on_ceph.disk_for(guest), Remote.begin

    def freeze_at_the_last_moment(remote, method, *arguments):
        if method == "attachDeviceFlags":
            assert secrets_on(lab.machines[0]) == {str(disk.attachment_id)}
            assert here.detach_volume(guest.uuid, disk)  # By the worker that took over.
        return begin(remote, method, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Remote, "begin", freeze_at_the_last_moment)
        with pytest.raises(DriverError, match="Secret not found"):
            here.attach_volume(guest.uuid, disk)
    assert here.hardware()[guest.uuid].volume_ids == set()

    here.attach_volume(guest.uuid, disk)
    assert here.hardware()[guest.uuid].volume_ids == {disk.volume_id}
    with pytest.raises(DriverError, match="private"):
        connect(lab.machines[0].uri).secretLookupByUUIDString(str(disk.attachment_id)).value()
    here.destroy(guest.uuid)
    assert secrets_on(lab.machines[0]) == set()


@long
def test_a_worker_that_lost_its_operation_while_it_gave_the_key_goes_no_further(
    on_ceph, here, guest, monkeypatch
):
    here.spawn(guest)
    disk, give, execution = on_ceph.disk_for(guest), ceph_keys.give, SimpleNamespace(confirm_lease=bool)

    def superseded():
        raise Superseded

    def give_late(*arguments):
        give(*arguments)
        execution.confirm_lease = superseded

    monkeypatch.setattr(ceph_keys, "give", give_late)
    with context.setting(current_execution, execution), pytest.raises(Superseded):
        here.attach_volume(guest.uuid, disk)
    assert here.hardware()[guest.uuid].volume_ids == set()


@long
def test_a_late_start_fails_once_the_key_is_gone(on_ceph, here, guest, domain, lab):
    here.spawn(guest := on_ceph.give(guest))
    here.power_off(guest.uuid)
    ceph_keys.remove(connect(lab.machines[0].uri), guest.volumes[0].attachment_id)
    with pytest.raises(DriverError, match="Secret not found"):
        domain(guest).create()
    here.start(guest.uuid)  # The server still has a right to it.
    assert here.hardware()[guest.uuid].volume_ids == {guest.volumes[0].volume_id}


@long
def test_a_volume_that_a_late_worker_left_in_a_stopped_guest_is_never_opened(in_directory, here, guest):
    here.spawn(guest := in_directory.give(guest))
    here.power_off(guest.uuid)

    def leave_one():
        ended = in_directory.disk_for(guest)
        service.detach(str(guest.uuid), str(ended.volume_id))
        here.attach_volume(guest.uuid, ended)

    leave_one()
    here.attach_volume(guest.uuid, successor := in_directory.disk_for(guest))
    leave_one()
    here.start(guest.uuid)
    assert here.hardware()[guest.uuid].volume_ids == {guest.volumes[0].volume_id, successor.volume_id}


@long
def test_a_guest_that_ignores_a_detach_keeps_the_volume_for_its_next_start(on_ceph, here, guest, lab):
    here.spawn(guest := on_ceph.give(guest))
    (disk,) = guest.volumes
    for change in (here.start, here.pause, here.suspend):
        change(guest.uuid)
        assert not here.detach_volume(guest.uuid, disk), change.__name__
    with pytest.raises(DriverError, match="suspended"):
        here.attach_volume(guest.uuid, on_ceph.disk_for(guest))
    here.power_off(guest.uuid)
    assert here.hardware()[guest.uuid].volume_ids == {disk.volume_id}
    assert secrets_on(lab.machines[0]) == {str(disk.attachment_id)}
    assert here.detach_volume(guest.uuid, disk)
    assert secrets_on(lab.machines[0]) == set()


@long
def test_a_header_that_a_guest_forged_is_never_believed(in_directory, here, guest, domain):
    guest = in_directory.give(guest)
    (disk,), file = guest.volumes, in_directory.file(guest.volumes[0].name)
    forge = ["qemu-img", "create", "-qu", "-f", "qcow2", "-F", "raw", "-b", "/nowhere", file, "5G"]
    subprocess.run(forge, check=True)
    os.truncate(file, GIB)
    here.spawn(guest)
    assert domain(guest).blockInfo(volume_devices.target(disk))[0] == GIB
    copied(here, guest, disk, target := in_directory.blank())
    with in_directory.file(target).open("rb") as copy:
        assert copy.read(3) == b"QFI"


@long
def test_a_guest_has_slots_for_many_volumes_beside_the_disks_that_a_resize_adds(
    in_directory, here, guest, domain, set_option
):
    set_option(attachments.MOST, 30)
    set_option(quotas.DEFAULTS[quotas.VOLUMES], 30)
    here.spawn(guest)
    for _ in range(30):
        guest = in_directory.give(guest)
        here.attach_volume(guest.uuid, guest.volumes[-1])
    here.power_off(guest.uuid)
    here.resize(replace(guest, size=Size(1, 32, 1, ephemeral_gb=1, swap_mb=8)))
    here.start(guest.uuid)
    found = fromstring(domain(guest).XMLDesc()).findall("devices/disk")
    assert [disk.findtext("serial") for disk in found] == [None] * 4 + [
        str(d.volume_id) for d in guest.volumes
    ]


@long
def test_a_guest_that_release_2_defined_takes_volumes_and_migrates(in_directory, here, elsewhere, guest, lab):
    here.spawn(guest)
    here.power_off(guest.uuid)
    connection = connect(lab.machines[0].uri)
    old = fromstring(connection.lookupByUUIDString(str(guest.uuid)).XMLDesc())
    old.find("devices").remove(old.find("devices/controller[@model='pci-bridge']"))
    connection.defineXML(render(old)).create()

    guest = in_directory.give(guest)
    here.attach_volume(guest.uuid, guest.volumes[0])
    here.start_migration(guest, spec_of(elsewhere))
    migrated(here, guest, elsewhere)
    assert driver_for(elsewhere).hardware()[guest.uuid].volume_ids == {guest.volumes[0].volume_id}


@long
def test_a_migration_copies_local_disks_and_no_volume(in_directory, here, there, elsewhere, guest, lab):
    guest = in_directory.give(in_directory.boot(replace(guest, size=Size(1, 16, 1, swap_mb=8))))
    files = [in_directory.file(disk.name) for disk in guest.volumes]
    before = [(owner(file), file.stat().st_mtime_ns) for file in files]
    here.spawn(guest)
    here.start_migration(guest, spec_of(elsewhere))
    assert migrated(here, guest, elsewhere).disk_total <= 8 * 2**20
    (folder,) = lab.machines[1].storage.glob(f"{guest.uuid}.*")
    assert (folder / disks.SWAP.file).exists() and not (folder / disks.ROOT.file).exists()
    there.destroy(guest.uuid)
    assert [(owner(file), file.stat().st_mtime_ns) for file in files] == before


@long
def test_a_migration_that_fails_or_is_aborted_leaves_the_volume_on_the_source_alone(
    on_ceph, here, there, elsewhere, image, lab, set_option
):
    set_option(MIGRATION_SPEED, 1)
    here.spawn(guest := on_ceph.give(guest_from(image, memory_mb=SLOW_MB)))
    (disk,) = guest.volumes

    def assert_as_before():
        there.destroy(guest.uuid)
        assert_nothing_left(lab.machines[1], guest.uuid)
        assert here.observe(guest.uuid).power is Power.RUNNING
        assert here.hardware()[guest.uuid].volume_ids == {disk.volume_id}
        assert secrets_on(lab.machines[0]) == {str(disk.attachment_id)}

    unseen = replace(guest, volumes=(replace(disk, name="missing"),))
    with pytest.raises(DriverError, match="destination cannot open"):
        here.start_migration(unseen, spec_of(elsewhere))
    assert_as_before()

    here.start_migration(guest, spec_of(elsewhere))
    here.abort_migration(guest.uuid)
    assert ending(here, guest, elsewhere).phase is Phase.IDLE
    assert_as_before()


@long
def test_a_copy_is_thin_and_is_never_taken_for_another(in_directory, real_hosts, here, guest, tmp_path):
    guest = in_directory.give(in_directory.give(guest))
    for byte, disk in enumerate(guest.volumes, 1):
        in_directory.write(disk.name, byte)
    here.spawn(guest)
    first, second = guest.volumes
    copies = [(first, in_directory.blank()), (first, in_directory.blank()), (second, in_directory.blank())]
    before = owner(in_directory.file(copies[0][1]))

    # Its worker dies, and much happens before another asks.
    assert not here.copy_volume(guest.uuid, *copies[0])
    race(*(lambda each=each: copied(here, guest, *each) for each in copies[1:]))
    here.snapshot(guest.uuid, tmp_path)
    assert driver_for(real_hosts[0]).copy_volume(guest.uuid, *copies[0])
    for byte, (_, target) in zip((1, 1, 2), copies, strict=True):
        in_directory.assert_holds(target, byte)
        assert in_directory.file(target).stat().st_blocks * 512 <= 2**20
        assert owner(in_directory.file(target)) == before

    with pytest.raises(DriverError):
        copied(here, guest, first, "missing")
    with pytest.raises(DriverError, match="failed to copy"):
        copied(here, guest, first, in_directory.blank(GIB // 2))


@long
def test_a_copy_whose_worker_died_holds_nothing_up(in_directory, here, there, elsewhere, guest, domain):
    guest = in_directory.give(guest)
    (disk,) = guest.volumes
    in_directory.write(disk.name, 7)
    here.spawn(guest)
    assert not here.copy_volume(guest.uuid, disk, in_directory.blank())
    here.suspend(guest.uuid)
    here.resume(guest.uuid)
    target = in_directory.blank()
    assert not here.copy_volume(guest.uuid, disk, target)
    here.start_migration(guest, spec_of(elsewhere))
    migrated(here, guest, elsewhere)
    copied(there, guest, disk, target)
    in_directory.assert_holds(target, 7)

    assert not there.copy_volume(guest.uuid, disk, in_directory.blank())
    there.abort_volume_copy(guest.uuid)
    assert fromstring(domain(guest, 1).XMLDesc()).find("devices/disk/mirror") is None


@long
def test_an_old_size_never_cuts_a_volume_down(in_directory, here, guest):
    here.spawn(guest := in_directory.give(guest))
    (disk,) = guest.volumes
    in_directory.driver.grow(disk.name, 2 * GIB)
    here.grow_volume(guest.uuid, replace(disk, size=2 * GIB))
    here.grow_volume(guest.uuid, disk)
    assert in_directory.file(disk.name).stat().st_size == 2 * GIB


def with_wrong_key(access):
    key = base64.b64decode(access.key)
    return replace(access, key=base64.b64encode(key[:-4] + bytes(byte ^ 1 for byte in key[-4:])).decode())


@contextmanager
def on_the_usual_port(machine, access):
    """On any other, a client that is refused still waits for the monitor to speak its older protocol."""
    onward = ["busybox", "nc", *access.monitors[0].split(":")]
    command = ["nsenter", f"--net={machine.namespace}", "busybox", "nc", "-ll", "-p", "3300", "-e", *onward]
    relay = Process(command, log=machine.folder / "relay.log")
    try:
        relay.wait_until(lambda: ":3300 " in machine.run("ss", "-ltn"), "The relay")
        yield replace(access, monitors=("127.0.0.1:3300",))
    finally:
        relay.kill()


def assert_no_probe_left(lab):
    for machine in lab.machines:
        assert (connect(machine.uri).listAllDomains(), secrets_on(machine)) == ([], set())


@long
def test_a_check_of_a_directory_says_what_is_missing(in_directory, here, there, lab):
    access, probe = in_directory.access, in_directory.blank(2**20)
    race(*(lambda host=host: host.check_storage(access, probe) for host in (here, there, here, there)))
    with pytest.raises(DriverError, match="Mount the same directory"):
        here.check_storage(replace(access, path="/var/elsewhere"), probe)
    in_directory.file(probe).chmod(0o644)
    with pytest.raises(DriverError, match="may not write"):
        here.check_storage(access, probe)
    with pytest.raises(DriverError, match="simulated"):
        here.check_storage(SimulatedAccess("simulated", 1), probe)
    assert_no_probe_left(lab)


@long
def test_a_check_of_ceph_says_what_is_missing(on_ceph, here, there, lab, set_option):
    access, probe = on_ceph.access, on_ceph.blank(2**20)
    race(*(lambda host=host: host.check_storage(access, probe) for host in (here, there)))
    caps = ("mon", "profile rbd", "osd", "profile rbd-read-only")
    (reader,) = on_ceph.ceph.ceph("auth", "get-or-create", "client.reader", *caps)
    for wrong, words in [
        (replace(access, key="not base64"), "not base64"),
        (replace(access, user="reader", key=reader["key"]), "may not write"),
        (replace(access, pool="other"), "does not find"),
    ]:
        with pytest.raises(DriverError, match=words):
            here.check_storage(wrong, probe)

    with on_the_usual_port(lab.machines[0], access) as usual:
        for wrong in (with_wrong_key(usual), replace(usual, user="nobody")):
            with pytest.raises(DriverError, match="refused the key"):
                here.check_storage(wrong, probe)

    def check_in_vain():
        with pytest.raises(DriverError, match="must reach the monitors"):
            here.check_storage(replace(access, monitors=("127.0.0.1:1",)), probe)  # In the machine's network.

    def guests_meanwhile():
        eventually(connect(lab.machines[0].uri).listAllDomains, "the probe")
        return here.guests(), here.hardware()

    set_option(STORAGE_CHECK_TIMEOUT, 3)
    assert race(check_in_vain, guests_meanwhile)[1] == ([], {})
    assert_no_probe_left(lab)
