"""What every driver must do. Each test runs on the simulator and on libvirt."""

from dataclasses import replace
from functools import partial

import pytest

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.db.errors import TransactionCrossed
from cloudsite.images import formats
from cloudsite.volumes.drivers.protocol import GIB, DirectoryAccess, SimulatedAccess
from compute.drivers import DriverError, NoSuchGuest, Observed, Phase, Size
from compute.drivers.errors import NotRunning
from compute.drivers.libvirt.options import MIGRATION_SPEED
from compute.drivers.simulator import MIGRATION_SECONDS
from compute.states import Power
from compute.store.drivers import LIBVIRT, driver_for, spec_of
from tests.kit.hosts import add_host
from tests.kit.waiting import eventually
from tests.libvirt.building import SLOW_MB, give_port, guest_from, migrated
from tests.libvirt.with_volumes import Storage

_REAL = [pytest.mark.libvirt, pytest.mark.long]
_SIMULATED = pytest.param("simulator", None, id="simulator")
_DIRECTORY = pytest.param("libvirt", "directory", id="directory", marks=_REAL)
_CEPH = pytest.param("libvirt", "ceph", id="ceph", marks=_REAL)
on_each_back_end = pytest.mark.parametrize(
    ("pair", "back_end"), [_SIMULATED, _DIRECTORY, _CEPH], indirect=True
)
where_hosts_copy = pytest.mark.parametrize(("pair", "back_end"), [_SIMULATED, _DIRECTORY], indirect=True)


@pytest.fixture(params=["simulator", pytest.param("libvirt", marks=pytest.mark.libvirt)])
def pair(request, cloud, set_option):
    set_option(MIGRATION_SECONDS, 0.1)
    if request.param == "libvirt":
        return request.getfixturevalue("real_hosts")
    return add_host("one"), add_host("two")


@pytest.fixture
def running(here, guest):
    here.spawn(guest)
    return guest


@pytest.fixture
def slow(set_option, here, image):
    """A running guest that migrates slowly enough to be interrupted."""
    set_option(MIGRATION_SECONDS, 3600)
    set_option(MIGRATION_SPEED, 1)
    guest = guest_from(image, memory_mb=SLOW_MB)
    here.spawn(guest)
    return guest


@pytest.fixture
def back_end(request, pair, member):
    if request.param == "ceph":
        ceph = request.getfixturevalue("ceph")
        ceph.serve(*request.getfixturevalue("lab").machines)
        return Storage(member, ceph.access, ceph)
    return Storage(member, request.param and request.getfixturevalue("share"))


def volumes(driver, guest):
    return driver.hardware()[guest.uuid].volume_ids


def power(driver, guest):
    observed = driver.observe(guest.uuid)
    return observed and observed.power


def test_only_a_running_guest_has_consoles(here, running):
    here.check_screen(running.uuid)
    here.open_serial(running.uuid).close()
    with here.open_screen(running.uuid) as screen:
        screen.sendall(b"\x01")  # ClientInit, which is answered with the screen's size.
        assert any(screen.recv(4))
    here.power_off(running.uuid)
    for call in (here.check_screen, here.open_screen, here.open_serial):
        with pytest.raises(NotRunning):
            call(running.uuid)


def test_a_host_describes_itself(here):
    here.ping()
    facts = here.describe()
    assert min(facts.vcpus, facts.memory_mb, facts.disk_gb, facts.hypervisor_version) > 0
    assert facts.enforces_security_groups


def test_a_guest_is_spawned_and_destroyed_and_both_can_be_repeated(here, there, guest):
    here.spawn(guest)
    here.spawn(guest)
    assert here.guests() == [Observed(guest.uuid, Power.RUNNING)]
    assert there.guests() == []
    eventually(lambda: here.console_log(guest.uuid).endswith("\n"), "a line on its console")

    here.destroy(guest.uuid)
    here.destroy(guest.uuid)
    assert here.guests() == []
    assert here.observe(guest.uuid) is None


def test_a_guest_that_is_powered_off_was_not_stopped_for_a_shutdown(here, running):
    here.power_off(running.uuid)
    assert here.stopped_for_shutdown(running.uuid) is False


def test_a_guest_that_is_spawned_paused_waits_to_be_started(here, guest):
    here.spawn(guest, paused=True)
    here.spawn(guest, paused=True)
    assert here.guests() == [Observed(guest.uuid, Power.PAUSED)]
    here.start(guest.uuid)
    here.spawn(guest, paused=True)
    assert power(here, guest) is Power.RUNNING


def test_each_change_of_power_can_be_repeated(here, running):
    for change, expected in [
        (here.pause, Power.PAUSED),
        (here.resume, Power.PAUSED),
        (here.unpause, Power.RUNNING),
        (here.suspend, Power.SUSPENDED),
        (here.unpause, Power.SUSPENDED),
        (here.resume, Power.RUNNING),
        (here.suspend, Power.SUSPENDED),
        (here.power_off, Power.SHUTDOWN),
        (here.shut_down, Power.SHUTDOWN),
        (here.pause, Power.SHUTDOWN),
        (here.start, Power.RUNNING),
    ]:
        change(running.uuid)
        change(running.uuid)
        assert here.observe(running.uuid) == Observed(running.uuid, expected), change.__name__


def test_a_reboot_runs_the_guest_from_any_state(here, running):
    for change in (here.pause, here.suspend, here.power_off):
        change(running.uuid)
        here.reboot(running)
        assert power(here, running) is Power.RUNNING, change.__name__


def test_calls_on_a_missing_guest_say_so(here, elsewhere, guest, tmp_path):
    by_id = (here.start, here.shut_down, here.power_off, here.pause, here.unpause, here.suspend, here.resume)
    for call, *arguments in [
        *((call, guest.uuid) for call in (*by_id, here.console_log)),
        *((call, guest) for call in (here.reboot, here.resize, here.apply_security_rules)),
        *((call, guest.uuid, "port") for call in (here.attach_port, here.detach_port)),
        *((call, guest, elsewhere) for call in (here.copy_to, here.start_migration)),
        (here.snapshot, guest.uuid, tmp_path),
        (here.poll_migration, guest.uuid, elsewhere),
    ]:
        with pytest.raises(NoSuchGuest):
            call(*arguments)


def test_no_call_is_made_inside_a_transaction(here):
    with pytest.raises(TransactionCrossed), transaction(CONTROL):
        here.ping()


def test_a_host_tells_each_guests_name_and_size(here, running):
    told = here.hardware()[running.uuid]
    assert (told.vcpus, told.memory_mb) == (running.size.vcpus, running.size.memory_mb)
    assert told.name in (running.name, running.hostname)


def test_ports_come_and_go_and_both_can_be_repeated(here, running, member, network):
    port = give_port(member, running, network).port_ids[0]
    for change in (here.start, here.power_off):
        change(running.uuid)
        before = power(here, running)
        for call in (here.attach_port, here.detach_port):
            call(running.uuid, port)
            call(running.uuid, port)
            assert here.hardware()[running.uuid].port_ids == ({port} if call == here.attach_port else set())
            here.apply_security_rules(replace(running, port_ids=(port,)))
        assert power(here, running) is before


def test_a_snapshot_stands_alone_and_leaves_the_guest_as_it_was(here, running, tmp_path):
    for change, expected in [(here.start, Power.RUNNING), (here.power_off, Power.SHUTDOWN)]:
        change(running.uuid)
        snapshot = here.snapshot(running.uuid, tmp_path)
        assert formats.inspect(snapshot.path, snapshot.disk_format) > 0
        assert power(here, running) is expected


def test_only_a_stopped_guest_is_resized_or_copied(here, there, elsewhere, running):
    larger = replace(running, size=Size(2, 32, 2, ephemeral_gb=1, swap_mb=8))
    for call, *arguments in [(here.resize, larger), (here.copy_to, running, elsewhere)]:
        with pytest.raises(DriverError, match="must be stopped"):
            call(*arguments)

    here.power_off(running.uuid)
    for _ in range(2):
        here.copy_to(running, spec_of(elsewhere))
        there.resize(larger)
    assert (power(here, running), power(there, running)) == (Power.SHUTDOWN, Power.SHUTDOWN)

    here.destroy(running.uuid)
    there.start(running.uuid)
    assert power(there, running) is Power.RUNNING


def test_a_live_migration_moves_the_guest_in_the_state_that_it_had(pair, here, there, elsewhere, running):
    assert here.poll_migration(running.uuid, spec_of(elsewhere)).phase is Phase.IDLE
    here.start_migration(running, spec_of(elsewhere))
    here.start_migration(running, spec_of(elsewhere))
    progress = migrated(here, running, elsewhere)
    assert progress.memory_total >= 16 * 2**20
    assert (here.guests(), power(there, running)) == ([], Power.RUNNING)

    here.start_migration(running, spec_of(elsewhere))
    here.abort_migration(running.uuid)
    assert driver_for(pair[0]).poll_migration(running.uuid, spec_of(elsewhere)).phase is Phase.COMPLETED

    there.pause(running.uuid)
    there.start_migration(running, spec_of(pair[0]))
    migrated(there, running, pair[0])
    assert (power(here, running), there.guests()) == (Power.PAUSED, [])

    here.power_off(running.uuid)
    with pytest.raises(DriverError, match="running or paused"):
        here.start_migration(running, spec_of(elsewhere))


def test_an_aborted_migration_leaves_the_guest_running_where_it_was(here, there, elsewhere, slow):
    here.start_migration(slow, spec_of(elsewhere))
    assert here.poll_migration(slow.uuid, spec_of(elsewhere)).phase is Phase.RUNNING
    here.abort_migration(slow.uuid)
    eventually(lambda: here.poll_migration(slow.uuid, spec_of(elsewhere)).phase is Phase.IDLE)
    there.destroy(slow.uuid)
    assert (power(here, slow), there.guests()) == (Power.RUNNING, [])


def test_only_a_guest_that_is_still_on_its_way_is_not_whole(here, there, elsewhere, slow):
    here.start_migration(slow, spec_of(elsewhere))
    if elsewhere.driver == LIBVIRT:  # The simulator shows nothing until the end.
        assert not eventually(lambda: there.observe(slow.uuid)).is_whole
    assert here.observe(slow.uuid).is_whole
    here.force_migration(slow.uuid)
    migrated(here, slow, elsewhere)
    there.pause(slow.uuid)
    assert there.observe(slow.uuid).is_whole
    there.power_off(slow.uuid)
    assert there.observe(slow.uuid).is_whole


def test_a_forced_migration_ends_with_the_guest_running(here, there, elsewhere, slow):
    here.start_migration(slow, spec_of(elsewhere))
    here.force_migration(slow.uuid)
    migrated(here, slow, elsewhere)
    assert power(there, slow) is Power.RUNNING


def test_a_guest_cannot_move_to_another_kind_of_host(here, elsewhere, running):
    with pytest.raises(DriverError, match=r"A \w+ guest cannot move to a (real|simulated) host"):
        here.start_migration(running, replace(spec_of(elsewhere), driver="another"))


@on_each_back_end
def test_a_host_checks_that_it_can_use_a_back_end(here, guest, back_end):
    disk = back_end.disk_for(guest)
    here.check_storage(disk.access, disk.name)
    assert here.guests() == []
    unusable = DirectoryAccess("/var/nowhere") if back_end.access is None else SimulatedAccess("other", 1)
    with pytest.raises(DriverError, match="simulated"):
        here.check_storage(unusable, disk.name)


@on_each_back_end
def test_volumes_come_and_go_and_both_can_be_repeated(here, running, back_end):
    disks = []
    for change in (here.start, here.pause, here.power_off):
        change(running.uuid)
        before = power(here, running)
        disks.append(back_end.disk_for(running))
        here.attach_volume(running.uuid, disks[-1])
        here.attach_volume(running.uuid, disks[-1])
        assert volumes(here, running) == {disk.volume_id for disk in disks}
        assert power(here, running) is before

    gone = disks.pop()
    assert here.detach_volume(running.uuid, gone) and here.detach_volume(running.uuid, gone)
    here.start(running.uuid)
    assert here.detach_volume(running.uuid, gone)
    assert volumes(here, running) == {disk.volume_id for disk in disks}

    here.destroy(running.uuid)
    assert here.detach_volume(running.uuid, disks[0])
    here.abort_volume_copy(running.uuid)
    for call, *more in [(here.attach_volume,), (here.grow_volume,), (here.copy_volume, "target")]:
        with pytest.raises(NoSuchGuest):
            call(running.uuid, disks[0], *more)


@on_each_back_end
def test_a_guest_keeps_its_volumes_wherever_it_goes(pair, here, there, elsewhere, guest, back_end):
    guest = back_end.give(back_end.boot(replace(guest, size=Size(1, 16, 0))))
    ids = {disk.volume_id for disk in guest.volumes}
    here.spawn(guest)
    eventually(lambda: here.console_log(guest.uuid).endswith("\n"), "it to boot")
    here.reboot(guest)
    assert volumes(here, guest) == ids

    here.start_migration(guest, spec_of(elsewhere))
    assert migrated(here, guest, elsewhere).disk_total == 0
    assert volumes(there, guest) == ids

    there.power_off(guest.uuid)
    there.copy_to(guest, spec_of(pair[0]))
    here.resize(replace(guest, size=Size(1, 32, 2, ephemeral_gb=1, swap_mb=8)))
    here.start(guest.uuid)
    there.destroy(guest.uuid)
    assert (power(here, guest), volumes(here, guest)) == (Power.RUNNING, ids)

    here.destroy(guest.uuid)
    assert back_end.driver.disks().keys() >= {disk.name for disk in guest.volumes}


@on_each_back_end
def test_a_volume_grows_under_a_running_guest(here, guest, back_end):
    here.spawn(guest := back_end.give(guest))
    disk = replace(guest.volumes[0], size=2 * GIB)
    back_end.driver.grow(disk.name, disk.size)
    here.grow_volume(guest.uuid, disk)
    here.grow_volume(guest.uuid, disk)
    assert (power(here, guest), back_end.driver.disks()[disk.name]) == (Power.RUNNING, 2 * GIB)


@where_hosts_copy
def test_a_volume_is_copied_only_while_its_guest_runs_or_is_paused(here, guest, back_end):
    here.spawn(guest := back_end.give(guest))
    for change in (here.start, here.pause):
        change(guest.uuid)
        copy = partial(here.copy_volume, guest.uuid, guest.volumes[0], back_end.blank())
        eventually(copy, "the copy")
        assert copy()
    with pytest.raises(DriverError, match="does not have volume"):
        here.copy_volume(guest.uuid, back_end.disk_for(guest), back_end.blank())
    here.power_off(guest.uuid)
    here.abort_volume_copy(guest.uuid)
    with pytest.raises(DriverError, match="stopped"):
        copy()
