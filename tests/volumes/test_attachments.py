"""When a volume that a server had becomes free, or goes with it."""

from uuid import uuid4

import pytest

from cloudsite.core.errors import Conflict, Unavailable
from cloudsite.volumes import service
from cloudsite.volumes.drivers.simulator import Simulator
from cloudsite.volumes.store import volumes
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume
from tests.volumes.looking import causes, status, take_snapshot

SERVER = str(uuid4())


@pytest.fixture
def volume(member, storage):
    return make_volume(member)


def attach(volume, **use):
    service.reserve(SERVER, volume, service.Use(**use), ())
    assert service.begin_use(SERVER)
    service.mark_attached(SERVER)


@pytest.mark.parametrize(("doomed", "ending"), [(False, "available"), (True, None)])
def test_a_volume_stays_in_use_until_its_last_quarantine_ends(volume, doomed, ending):
    attach(volume, delete_on_termination=doomed)
    service.quarantine(SERVER, "host1"), service.quarantine(SERVER, "host2")
    with pytest.raises(Conflict, match="may still be writing"):
        service.require_no_quarantine(SERVER, but_on="host1")
    service.release(SERVER), service.release(SERVER)
    assert service.disks_of(SERVER) == []
    for host in ("host1", "host2"):
        assert status(volume) == "in-use"
        service.end_quarantines([each.quarantine_id for each in service.quarantined([host])])
        run_operations()
    assert status(volume) == ending


def test_a_volume_that_the_guest_never_had_outlives_a_failed_boot(volume):
    service.reserve(SERVER, volume, service.Use(delete_on_termination=True), ())
    service.begin_use(SERVER)
    service.release(SERVER)
    run_operations()
    assert status(volume) == "available"


def test_a_volume_with_a_snapshot_outlives_its_server_and_says_why(volume):
    take_snapshot(volume)
    attach(volume, delete_on_termination=True)
    service.release(SERVER)
    assert (status(volume), "has snapshots" in causes(volume)[0]) == ("available", True)


def test_a_volume_whose_server_goes_while_it_grows_is_deleted_afterwards(volume):
    attach(volume, delete_on_termination=True)
    volumes.extend(volume, 2)
    service.release(SERVER)
    assert status(volume) == "extending"
    run_operations()
    assert status(volume) is None


def test_no_guest_gets_a_volume_while_a_back_end_copies_it(volume, monkeypatch):
    monkeypatch.setattr(Simulator, "shares_blocks", False)
    take_snapshot(volume, run=False)
    service.reserve(SERVER, volume, service.Use(), ())
    assert not service.begin_use(SERVER)
    run_operations()
    assert service.begin_use(SERVER)


def test_after_a_restore_no_volume_is_given_away_or_deleted(volume, member):
    free = make_volume(member)
    attach(volume, delete_on_termination=True)
    service.hold_volumes(True)
    for refused in (lambda: attach(free), lambda: volumes.delete(free)):
        with pytest.raises(Unavailable, match="restored from a backup"):
            refused()
    service.release(SERVER)
    run_operations()
    assert (status(volume), status(free)) == ("available", "available")
