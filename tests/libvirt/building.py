import uuid
from dataclasses import replace

from cloudsite.core.db import CONTROL, transaction
from cloudsite.network import service as networking
from compute.drivers import Guest, Phase, Size
from compute.drivers.libvirt.connection import connect
from compute.store.drivers import driver_for, spec_of
from tests.kit.waiting import eventually

SLOW_MB = 2048
"""A guest with this much memory takes over five seconds to migrate at 1 MiB a second, though it uses none."""


def guest_from(image, root_gb=1, memory_mb=16):
    return Guest(uuid.uuid4(), "web", "web", "project", Size(1, memory_mb, root_gb), image)


def give_port(person, guest, network):
    """The guest, with one more port."""
    plan = networking.plan(person.caller, [networking.NetworkRequest(network_id=network)], ["default"])
    with transaction(CONTROL):
        networking.attach(str(guest.uuid), plan, zone="nova", host="")
    return replace(guest, port_ids=tuple(each.port_id for each in networking.interfaces(str(guest.uuid))))


def ending(driver, guest, destination):
    """The first poll that shows a migration to be over."""

    def over():
        progress = driver.poll_migration(guest.uuid, spec_of(destination))
        return progress.phase is not Phase.RUNNING and progress

    return eventually(over, "the migration to be over")


def migrated(driver, guest, destination):
    """Wait for a migration to complete, and return its last figures."""
    progress = ending(driver, guest, destination)
    assert progress.phase is Phase.COMPLETED, progress
    return progress


def migrate(guest, source, destination):
    driver_for(source).start_migration(guest, spec_of(destination))
    migrated(driver_for(source), guest, destination)


def assert_nothing_left(machine, guest):
    connection = connect(machine.uri)
    things = [*connection.listAllDomains(), *connection.listAllStoragePools(), *connection.listAllNWFilters()]
    names = [*(thing.name() for thing in things), *(path.name for path in machine.storage.iterdir())]
    names += [secret.usageID() for secret in connection.listAllSecrets()]
    assert [name for name in names if str(guest) in name] == []
