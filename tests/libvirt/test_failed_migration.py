"""A workflow acts on the first poll that shows a migration to be over, so that poll must say why."""

import threading

import pytest

from compute.drivers import DriverError, Phase
from compute.drivers.libvirt import migration, migration_report
from compute.drivers.libvirt.options import MIGRATION_SPEED
from compute.states import Power
from compute.store.drivers import driver_for, spec_of
from tests.kit.waiting import eventually
from tests.libvirt.building import SLOW_MB, assert_nothing_left, ending, give_port, guest_from, migrated
from tests.network.building import Neutron

pytestmark = pytest.mark.libvirt


@pytest.fixture
def destination(real_hosts):
    return real_hosts[1]


@pytest.fixture
def slow(here, destination, image, set_option):
    """A guest that migrates slowly enough to be interrupted."""
    set_option(MIGRATION_SPEED, 1)
    guest = guest_from(image, memory_mb=SLOW_MB)
    here.spawn(guest)
    yield guest
    driver_for(destination).destroy(guest.uuid)


def test_a_migration_that_the_destination_cannot_take_says_why(here, destination, lab, member, image):
    guest = give_port(member, guest_from(image), Neutron(member).subnet()["network_id"])
    here.spawn(guest)
    machine = lab.machine(destination.name)
    machine.run("ip", "link", "delete", "br0v100")
    try:
        try:
            here.start_migration(guest, spec_of(destination))
        except DriverError as error:
            cause = error.message
        else:
            cause = ending(here, guest, destination).error
    finally:
        machine.run("ip", "link", "add", "br0v100", "up", "type", "bridge")
    assert "br0v100" in cause
    driver_for(destination).destroy(guest.uuid)
    assert_nothing_left(machine, guest.uuid)
    assert [each.power for each in here.guests()] == [Power.RUNNING]

    here.start_migration(guest, spec_of(destination))
    migrated(here, guest, destination)


def test_a_poll_that_comes_before_the_report_waits_for_it(here, destination, slow, lab, monkeypatch):
    looked, give, read = threading.Event(), migration_report.give, migration_report.read

    def give_late(domain, cause):
        if cause:
            looked.wait(60)
        give(domain, cause)

    def read_and_tell(domain):
        try:
            return read(domain)
        finally:
            looked.set()

    monkeypatch.setattr(migration, "REPORT_SECONDS", 60)
    monkeypatch.setattr(migration_report, "give", give_late)
    monkeypatch.setattr(migration_report, "read", read_and_tell)
    here.start_migration(slow, spec_of(destination))
    eventually(lambda: lab.machine(destination.name).crash(slow.uuid), "the destination's QEMU")
    progress = ending(here, slow, destination)
    assert progress.phase is Phase.FAILED
    assert progress.error.startswith("The hypervisor failed: ")


def test_a_poll_does_not_wait_for_ever_on_a_dead_worker(here, destination, slow, monkeypatch):
    monkeypatch.setattr(migration, "REPORT_SECONDS", 0.2)
    monkeypatch.setattr(migration, "_report", lambda *_: None)
    here.start_migration(slow, spec_of(destination))
    here.abort_migration(slow.uuid)
    assert ending(here, slow, destination).phase is Phase.IDLE
    assert here.observe(slow.uuid).power is Power.RUNNING


def test_a_guest_that_stops_on_the_way_is_named_as_the_cause(here, destination, slow):
    here.start_migration(slow, spec_of(destination))
    here.power_off(slow.uuid)
    assert ending(here, slow, destination).error == "The guest stopped before it had moved."
