from contextlib import suppress

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from cloudsite.volumes import service
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.drivers.simulator import Fault, Simulator
from cloudsite.volumes.store import backends, simulator, snapshots, volumes
from cloudsite.volumes.workflows.backends import StartChecks, StartSweeps
from tests.kit.crashes import OutOfTime, closing_check, invariant, scenario
from tests.kit.operations import start_round
from tests.kit.volumes import make_volume
from tests.volumes.looking import causes, check_disks, check_volumes, disks, remove, status, take_snapshot

invariant(check_volumes)
closing_check(check_disks)


def order(person, size=1, **fields):
    return volumes.create(service.resolve(person.caller, service.Order(size=size, **fields)))


def ending(row, backend, size=1):
    """It is made, or else in error with the cause."""
    try:
        yield
    except OutOfTime:
        assert (status(row), causes(row)) == ("error", ["It did not finish in time."])
    else:
        assert (status(row), disks(backend)[row.disk]) == ("available", size * GIB)


@scenario("volumes.create")
def create_a_blank_volume(member, storage):
    volume = order(member, 2)
    yield from ending(volume, storage, 2)
    remove(volume)


@scenario("volumes.copy")
def create_a_volume_from_an_image(member, storage, image):
    volume = order(member, image_id=image)
    yield from ending(volume, storage)
    remove(volume)


@scenario("volumes.snapshot")
def take_a_snapshot(member, storage):
    volume = make_volume(member)
    yield from ending(take_snapshot(volume, run=False), storage)
    remove(volume)


@scenario("volumes.copy_snapshot")
def copy_a_volume_as_its_snapshot(member, storage, monkeypatch):
    monkeypatch.setattr(Simulator, "shares_blocks", False)
    volume = make_volume(member)
    yield from ending(take_snapshot(volume, run=False), storage)
    remove(volume)


@scenario("volumes.create", "volumes.delete_snapshot")
def delete_a_snapshot_while_it_is_cloned(member, storage):
    volume = make_volume(member)
    snapshot = take_snapshot(volume)
    clone = order(member, 2, snapshot_id=str(snapshot.id))
    snapshots.delete(snapshot)
    yield from ending(clone, storage, 2)
    assert status(snapshot) is None
    remove(volume, clone)


@scenario("volumes.extend")
def extend_a_volume(member, storage):
    volume = make_volume(member)
    volumes.extend(volume, 3)
    try:
        yield
    except OutOfTime:
        assert (status(volume), causes(volume)) == ("available", ["It did not finish in time."])
    else:
        volume.refresh_from_db()
        assert (volume.status, volume.size, disks(storage)[volume.disk]) == ("available", 3, 3 * GIB)
    remove(volume)


@scenario("volumes.replace")
def revert_a_volume(member, storage):
    volume = make_volume(member)
    old = volume.disk
    volumes.revert(volume, take_snapshot(volume).id)
    reverted = False
    with suppress(OutOfTime):
        yield
        reverted = True
    volume.refresh_from_db()
    assert (volume.status, volume.disk != old, old not in disks(storage)) == ("available", reverted, reverted)
    assert volume.disk in disks(storage)
    remove(volume)


@scenario("volumes.upload")
def upload_a_volume(member, storage):
    volume = make_volume(member)
    with transaction(CONTROL):
        image_id = images.create_snapshot(member.caller, "uploaded", {})
        volumes.upload(volume, image_id, "qcow2")
    with suppress(OutOfTime):
        yield
        assert images.bootable(SYSTEM, image_id).disk_format == "qcow2"
    assert status(volume) == "available"
    images.discard(image_id)
    remove(volume)


@scenario("volumes.delete", "volumes.delete_snapshot")
def delete_a_volume_with_its_snapshot(member, storage):
    volume = make_volume(member)
    snapshot = take_snapshot(volume)
    volumes.delete(volume, cascade=True)
    yield
    assert (status(volume), status(snapshot), disks(storage)) == (None, None, {})


@scenario("volumes.check_backends", "volumes.check_backend")
def notice_that_a_back_end_is_full(storage):
    simulator.set_fault(storage, Fault.FULL)
    start_round(StartChecks)
    with suppress(OutOfTime):
        yield
        storage.refresh_from_db()
        assert storage.free_bytes == 0
    simulator.set_fault(storage, None)
    backends.record_check(storage, backends.driver_for(storage).capacity())


@scenario("volumes.sweep_backends", "volumes.sweep_backend")
def sweep_a_disk_that_a_late_worker_made(member, storage):
    kept, deleted = make_volume(member), make_volume(member)
    remove(deleted)
    backends.driver_for(storage).create(deleted.disk, GIB)
    start_round(StartSweeps)
    with suppress(OutOfTime):
        yield
        assert disks(storage).keys() == {kept.disk}
    remove(kept)
