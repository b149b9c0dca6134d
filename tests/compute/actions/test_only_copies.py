"""No copy of a server's disks is destroyed until another is known to exist."""

from uuid import UUID

import pytest

from cloudsite.audit.queries.report import audit
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from compute.actions.shelving import OFFLOAD_AT_ONCE
from compute.models import SimulatedGuest
from compute.states import Power
from compute.store.drivers import driver_for
from compute.workflows.server import guest_of
from tests.compute.actions.looking import change_host, guests, heal, images_of, migration_statuses, silence
from tests.crashes.playing import killed_before_it_records, pass_deadline
from tests.kit.compute import act, check_books, record
from tests.kit.migrations import advance, migrate, stall
from tests.kit.operations import run_operations, run_step, run_until, unfinished


@pytest.fixture
def source(hosts):
    return hosts["cell1-host1"]


@pytest.fixture
def destination(hosts):
    return hosts["cell1-host2"]


@pytest.fixture
def server(admin, boot, source):
    return boot(admin, host=source.name)


def lose(server, host):
    driver_for(host).destroy(UUID(server))


def arrive(admin, server, source, destination, power):
    """The hosts complete a live migration before a worker has looked."""
    stall(source)
    migrate(admin, server)
    advance()
    SimulatedGuest.objects.using("cell1").update(
        host=destination.name, migration_started_at=None, power=power
    )


@pytest.mark.parametrize("power", [Power.SHUTDOWN, Power.CRASHED, Power.PAUSED])
def test_a_guest_that_arrived_and_stopped_is_kept_when_its_source_is_silent(
    admin, server, source, destination, power
):
    arrive(admin, server, source, destination, power)
    silence(source)
    if power == Power.PAUSED:
        change_host(admin, source, forced_down=True)
    run_operations()
    assert guests(server) == {destination.name: power}
    assert (migration_statuses(server), record(server).host) == (["completed"], destination.name)
    check_books()


def test_half_a_paused_guest_is_not_taken_for_the_whole(admin, server, source, destination):
    act(admin, server, "pause")
    stall(source)
    migrate(admin, server)
    advance()
    driver_for(destination).spawn(guest_of(record(server)))
    driver_for(destination).pause(UUID(server))
    change_host(admin, source, forced_down=True)
    run_operations()
    assert (migration_statuses(server), record(server).host) == (["error"], source.name)
    change_host(admin, source, forced_down=False)
    heal(source)
    assert guests(server) == {source.name: Power.PAUSED}


def test_a_live_migration_that_was_given_up_keeps_a_guest_that_did_arrive(admin, server, source, destination):
    arrive(admin, server, source, destination, Power.RUNNING)
    silence(destination)
    change_host(admin, source, forced_down=True)
    run_step(unfinished(step="watch")[0])
    heal(destination)
    assert guests(server).keys() == {destination.name}


@pytest.mark.parametrize("loss", ["its host is silent", "it is gone"])
def test_a_cold_migration_that_repeats_its_copy_keeps_it_if_the_original_is_lost(
    admin, server, source, destination, loss
):
    act(admin, server, "migrate", run=False)
    killed_before_it_records(operation := run_until("copy", server))
    silence(source) if loss == "its host is silent" else lose(server, source)
    run_step(operation)
    run_operations(within=60)
    assert migration_statuses(server) == ["error"]
    assert guests(server)[destination.name] == Power.SHUTDOWN


def test_a_cold_migration_spares_an_only_guest_that_is_on_its_destination(admin, server, destination):
    SimulatedGuest.objects.using("cell1").update(host=destination.name)
    act(admin, server, "migrate", run=False)
    run_operations(within=60)
    assert guests(server).keys() == {destination.name}


@pytest.mark.parametrize("loss", ["its host is silent", "it is gone"])
def test_a_resize_is_not_confirmed_without_its_new_guest(admin, server, source, destination, loss):
    act(admin, server, "resize", {"flavorRef": "2"})
    act(admin, server, "confirmResize", status=204, run=False)
    silence(destination) if loss == "its host is silent" else lose(server, destination)
    run_operations()
    assert source.name in guests(server)
    assert (record(server).status, migration_statuses(server)) == ("VERIFY_RESIZE", ["finished"])
    heal(destination)
    act(admin, server, "revertResize")
    assert guests(server).keys() == {source.name}
    check_books()


def test_a_revert_keeps_the_new_guest_if_the_old_one_is_lost_meanwhile(admin, server, source, destination):
    act(admin, server, "resize", {"flavorRef": "2"})
    act(admin, server, "revertResize", run=False)
    run_until("clear", server)
    lose(server, source)
    run_operations()
    assert guests(server) == {destination.name: Power.RUNNING}
    act(admin, server, "confirmResize", status=204)
    check_books()


def test_an_offload_keeps_the_guest_if_the_image_is_deleted_meanwhile(admin, server, source):
    act(admin, server, "shelve", run=False)
    run_until("leave_host", server)
    images.discard(record(server).shelf_image_id)
    run_operations()
    assert (record(server).host, guests(server).keys()) == (source.name, {source.name})


def test_a_returning_host_keeps_an_offloaded_guest_whose_image_is_gone(admin, server, source, set_option):
    set_option(OFFLOAD_AT_ONCE, False)
    act(admin, server, "shelve")
    silence(source)
    act(admin, server, "shelveOffload")
    images.discard(record(server).shelf_image_id)
    heal(source)
    assert guests(server).keys() == {source.name}
    assert [finding.repair for finding in audit(SYSTEM).findings] == [None]


def test_an_unshelve_keeps_the_image_if_the_new_guest_is_lost(admin, server, hosts):
    act(admin, server, "shelve")
    act(admin, server, "unshelve", run=False)
    run_until("finish", server)
    lose(server, hosts[record(server).host])
    run_operations()
    assert images_of(server) == [("web-shelved", "active")]


@pytest.mark.parametrize("how", ["its host is silent", "it is gone"])
def test_a_shelve_that_is_given_up_keeps_its_image_unless_the_guest_is_seen(admin, server, source, how):
    act(admin, server, "shelve", run=False)
    run_until("check_image", server)
    if how == "it is gone":
        lose(server, source)
    else:
        silence(source, noticed=False)
    pass_deadline(operation := unfinished(subject=server)[0])
    run_step(operation)
    run_operations()
    assert (record(server).task, images_of(server)) == (None, [("web-shelved", "active")])
