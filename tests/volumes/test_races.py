"""Races on one volume and on a quota, and workers that die, on real PostgreSQL and Celery."""

from contextlib import suppress
from functools import partial
from threading import Barrier, BrokenBarrierError, Event
from uuid import uuid4

import pytest
from django.db import connections

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import CloudError
from cloudsite.core.operations import actions as operations
from cloudsite.volumes import service
from cloudsite.volumes.actions.volumes import upload
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.models import Attachment, Snapshot, Volume, VolumeType
from cloudsite.volumes.store import quotas, simulator, snapshots, volumes
from compute.actions.snapshots import snapshot as snapshot_server
from tests.kit.compute import root_on_volume
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume
from tests.kit.waiting import eventually, race
from tests.volumes.looking import check_disks, check_volumes, disks, status, take_snapshot

pytestmark = pytest.mark.usefixtures("storage")


def winners(*jobs):
    """Whether each job succeeded. A refusal must be a 4xx."""

    def attempt(job):
        try:
            job()
        except CloudError as refusal:
            if refusal.status >= 500:
                raise
            return False
        return True

    return race(*(partial(attempt, job) for job in jobs))


def reserving(volume):
    return partial(service.reserve, str(uuid4()), volume, service.Use(), ())


def creating(person, **order):
    return lambda: volumes.create(service.resolve(person.caller, service.Order(**order)))


def test_one_of_ten_servers_gets_a_volume(member):
    volume = make_volume(member)
    assert sum(winners(*(reserving(volume) for _ in range(10)))) == Attachment.objects.count() == 1


def test_volumes_that_one_server_takes_at_once_get_a_device_each(member):
    server = str(uuid4())
    jobs = [
        partial(service.reserve, server, make_volume(member), service.Use(), ["/dev/vdb"]) for _ in range(3)
    ]
    assert all(winners(*jobs))
    assert [disk.device for disk in service.disks_of(server)] == ["/dev/vdc", "/dev/vdd", "/dev/vde"]


def test_only_one_of_an_attach_a_delete_and_a_revert_begins(member):
    for _ in range(5):
        volume = make_volume(member)
        revert = partial(volumes.revert, volume, take_snapshot(volume).id)
        assert sum(winners(reserving(volume), partial(volumes.delete, volume, cascade=True), revert)) == 1
        run_operations()
    check_volumes(), check_disks()


def test_a_clone_that_races_the_delete_of_its_source_is_whole_or_refused(member):
    for _ in range(4):
        volume = make_volume(member)
        snapshot = take_snapshot(volume)
        won = winners(
            creating(member, snapshot_id=str(snapshot.id)),
            creating(member, source_volume_id=str(volume.id)),
            partial(volumes.delete, volume, cascade=True),
        )
        run_operations()
        assert won[2] and list(Volume.objects.values_list("status", flat=True)) == ["available"] * sum(
            won[:2]
        )
        for clone in Volume.objects.all():
            volumes.delete(clone)
        run_operations()
    check_disks()


def test_creates_snapshots_and_extends_together_stay_within_the_quota(member):
    held = [make_volume(member) for _ in range(6)]
    quotas.QUOTAS.update(member.project_id, {"gigabytes": 10})
    jobs = [creating(member, size=1) for _ in range(3)]
    jobs += [partial(snapshots.create, each, member.user_id, force=False) for each in held[:3]]
    jobs += [partial(volumes.extend, each, 2) for each in held[3:]]
    assert sum(winners(*jobs)) == 4
    run_operations()
    assert sum(row.size for model in (Volume, Snapshot) for row in model.objects.all()) == 10


def test_boots_that_name_two_types_in_opposite_orders_do_not_deadlock(member, stranger, monkeypatch):
    names = [VolumeType.objects.create(name=name).name for name in ("fast", "slow")]
    plain, both = volumes.create, Barrier(2)

    def paused(new):
        volume = plain(new)
        with suppress(BrokenBarrierError):
            both.wait(0.3)  # In vain, if a lock keeps the other away.
        return volume

    def booting(person, names):
        wanted = [service.Wanted(service.Order(size=1, volume_type=name), service.Use()) for name in names]
        return partial(service.reserve_for_boot, str(uuid4()), service.plan_boot(person.caller, wanted, ()))

    monkeypatch.setattr(volumes, "create", paused)
    assert all(winners(booting(member, names), booting(stranger, names[::-1])))


def test_an_upload_and_an_image_of_the_volumes_server_do_not_deadlock(member, boot, image, monkeypatch):
    server = boot(member, **root_on_volume(image))
    root, plain, has_locked = str(Volume.objects.get().id), snapshots.create, Event()

    def paused(*arguments, **options):
        snapshot = plain(*arguments, **options)
        has_locked.set()
        eventually(is_anyone_waiting, "the upload to wait for the volume")
        return snapshot

    def uploading():
        has_locked.wait(10)
        upload(member.caller, root, "copy", "raw", visibility="private", protected=False)

    monkeypatch.setattr(snapshots, "create", paused)
    assert winners(partial(snapshot_server, member.caller, server, "copy", {}), uploading) == [True, False]


def is_anyone_waiting():
    with connections[CONTROL].cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.fetchone()


def test_another_worker_finishes_a_create_and_a_delete_whose_worker_was_killed(member, storage, workers):
    doomed = make_volume(member)
    first = workers.start("first", lease_seconds=1)
    simulator.set_fault(storage, Fault.HUNG)
    volume = volumes.create(service.resolve(member.caller, service.Order(size=1)))
    volumes.delete(doomed)
    taken = operations.unfinished(CONTROL, subject__in=[str(volume.id), str(doomed.id)], owner__isnull=False)
    eventually(lambda: taken.count() == 2, "the worker to take both")
    first.kill()
    simulator.set_fault(storage, None)
    workers.start("second", lease_seconds=1)
    eventually(lambda: (status(volume), status(doomed)) == ("available", None), "both to end")
    assert disks(storage).keys() == {volume.disk}
