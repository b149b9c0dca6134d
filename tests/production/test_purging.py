from datetime import timedelta

import pytest
from django.utils import timezone

from cloudsite.core.db import CONTROL
from cloudsite.core.models import Operation, Process
from cloudsite.core.operations import purging
from cloudsite.core.workflows import PurgeOperations
from cloudsite.images.models import Image
from compute.actions import snapshots
from compute.models import Action, Drain, InstanceMapping, Migration, Move, RequestSpec, Server
from compute.workflows.purge import PurgeCell
from tests.compute.actions.looking import images_of
from tests.kit.compute import act, check_books, delete
from tests.kit.hosts import enter_worker
from tests.kit.operations import reconcile

LONG_AGO = timezone.now() - timedelta(days=365)


def test_old_finished_work_and_dead_processes_are_purged_a_chunk_at_a_time(cloud, monkeypatch):
    monkeypatch.setattr(purging, "CHUNK", 2)
    operations = Operation.objects.using(CONTROL).filter(kind="some.work")
    for finished_at in (LONG_AGO, LONG_AGO, LONG_AGO, timezone.now(), None):
        operations.create(kind="some.work", run_at=LONG_AGO, finished_at=finished_at)
    enter_worker("live"), enter_worker("dead")
    Process.objects.filter(name="dead").update(heartbeat_at=LONG_AGO)
    for left in (3, 2, 2):
        reconcile(PurgeOperations)
        assert operations.count() == left
    assert list(Process.objects.values_list("name", flat=True)) == ["live"]


def test_a_server_deleted_long_ago_is_forgotten_everywhere(admin, member, boot):
    old, recent, live = (boot(member) for _ in range(3))
    act(admin, old, "migrate")
    assert Move.objects.exists()
    delete(member, old), delete(member, recent)
    for cell in ("cell1", "cell2"):
        Server.objects.using(cell).filter(pk=old).update(deleted_at=LONG_AGO)
        Server.objects.using(cell).filter(pk=live).update(created_at=LONG_AGO, updated_at=LONG_AGO)
        reconcile(PurgeCell, cell)
    acted_on = {
        each
        for cell in ("cell1", "cell2")
        for each in Action.objects.using(cell).values_list("server", flat=True)
    }
    for kept in (
        acted_on,
        InstanceMapping.objects.values_list("pk", flat=True),
        RequestSpec.objects.values_list("pk", flat=True),
    ):
        assert set(map(str, kept)) == {recent, live}
    assert not Move.objects.exists()
    assert not any(Migration.objects.using(cell).exists() for cell in ("cell1", "cell2"))
    check_books()


def test_only_drains_that_ended_long_ago_are_purged(cloud):
    drains = Drain.objects.using("cell1")
    for host, finished_at in (("old", LONG_AGO), ("recent", timezone.now()), ("running", None)):
        drains.create(host=host, user_id="admin", created_at=LONG_AGO, finished_at=finished_at)
    reconcile(PurgeCell, "cell1")
    assert {drain.host for drain in drains.all()} == {"recent", "running"}


def test_a_snapshot_whose_api_process_died_is_deleted_and_no_other_image(admin, boot, monkeypatch):
    def die(*arguments):
        raise SystemExit

    def die_while_asking_for(name):
        with monkeypatch.context() as patch:
            patch.setattr(snapshots, "begin", die)
            with pytest.raises(SystemExit):
                act(admin, server, "createImage", {"name": name})

    server = boot(admin, host="cell1-host1")
    die_while_asking_for("abandoned")
    die_while_asking_for("recent")
    act(admin, server, "createImage", {"name": "waiting"}, run=False)
    own = {"name": "own", "visibility": "private", "container_format": "bare", "instance_uuid": server}
    admin.post("/image/v2/images", own, status=201)
    Image.objects.exclude(name="recent").update(updated_at=LONG_AGO)
    for cell in ("cell2", "cell1"):
        reconcile(PurgeCell, cell)
    assert [name for name, _ in images_of(server)] == ["recent", "waiting", "own"]
