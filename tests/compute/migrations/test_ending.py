"""Migrations that do not converge, and post-copy. tests/libvirt/test_converging.py has the real thing."""

import pytest

from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.network import service as network
from compute.actions import drains
from compute.drivers.simulator import Effect
from compute.models import SimulatedGuest
from compute.states import Power
from compute.store import simulated_faults as faults
from compute.workflows.live_migration import PERMIT_POST_COPY, STALL_LIMIT, TIMEOUT_ACTION
from tests.compute.actions.looking import change_host, guests, heal, silence
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.migrations import abort, latest, migrate, path_of, statuses
from tests.kit.operations import run_operations, run_step, run_until, unfinished

SOURCE, DESTINATION = "cell1-host1", "cell1-host2"


def where(server):
    return record(server).status, record(server).host


def look(server, times=2):
    for _ in range(times):
        for operation in unfinished(subject=server):
            run_step(operation)


def force(admin, migration):
    compute(admin).post(f"{path_of(migration)}/action", {"force_complete": None}, status=202)
    look(str(migration.server_id))


@pytest.fixture
def held(source, set_option):
    """Migrations do not converge, and stand still once they have switched."""
    set_option(PERMIT_POST_COPY, True)
    for call in ("converge", "post_copy"):
        faults.inject(source, call, Effect.IGNORE)


@pytest.fixture
def running(admin, server, held):
    migration = migrate(admin, server)
    run_step(run_until("watch", server))
    return migration


@pytest.fixture
def switched(admin, server, running):
    force(admin, running)
    assert guests(server) == {SOURCE: Power.PAUSED, DESTINATION: Power.RUNNING}
    return running


@pytest.mark.parametrize(
    ("fault", "action", "permitted", "ending"),
    [
        ("converge", "abort", False, ("cancelled", SOURCE, None)),
        ("converge", "force_complete", False, ("completed", DESTINATION, None)),
        ("converge", "abort", True, ("completed", DESTINATION, True)),
        pytest.param("migration", "force_complete", True, ("cancelled", SOURCE, None), id="nothing is sent"),
    ],
)
def test_a_migration_that_makes_no_progress_ends(
    admin, server, source, set_option, fault, action, permitted, ending
):
    set_option(STALL_LIMIT, 0.1)
    set_option(TIMEOUT_ACTION, action)
    set_option(PERMIT_POST_COPY, permitted)
    faults.inject(source, fault, Effect.IGNORE)
    migrate(admin, server)
    run_operations()
    migration = latest(server)
    assert (migration.status, record(server).host, migration.post_copy) == ending
    assert migration.error == ("It made no progress for 0.1 s." if migration.status == "cancelled" else "")
    assert record(server).status == "ACTIVE"
    check_books()


def test_post_copy_waits_for_the_upgrade_to_be_final(admin, server, held):
    CloudRelease.objects.update(finalized=2)
    members.refresh()
    migration = migrate(admin, server)
    run_step(run_until("watch", server))
    force(admin, migration)
    assert (statuses(migration), migration.post_copy) == (["completed"], None)


def test_one_that_may_switch_can_be_aborted_until_it_does(admin, server, running):
    compute(admin).post(f"{path_of(running)}/action", {"force_complete": None}, status=202)
    abort(admin, running)
    run_operations()
    assert (statuses(running), running.post_copy, where(server)) == (["cancelled"], None, ("ACTIVE", SOURCE))
    check_books()


def test_one_that_has_switched_refuses_an_abort_and_those_behind_it_do_not(
    admin, server, switched, boot, source
):
    behind = boot(admin, host=SOURCE, run=False)
    run_operations(subject=behind)
    queued = migrate(admin, behind)
    run_step(run_until("wait", behind))
    abort(admin, queued)
    assert statuses(queued) == ["cancelled"]
    assert "switched to post-copy" in abort(admin, switched, status=409).content.decode()
    faults.clear(source)
    run_operations()
    assert (statuses(switched), where(server)) == (["completed"], ("ACTIVE", DESTINATION))
    assert "live_migration_cancel" not in record(server).actions.values_list("name", flat=True)
    check_books()


def test_a_drain_that_is_cancelled_lets_its_post_copy_end(admin, server, source, held):
    drains.drain(admin.caller, SOURCE)
    run_step(run_until("watch", server))
    force(admin, migration := latest(server))
    drains.cancel(admin.caller, SOURCE)
    look(SOURCE)
    faults.clear(source)
    run_operations()
    assert (statuses(migration), migration.error) == (["completed"], "")
    check_books()


def assert_crashed_on(admin, server, host):
    assert (where(server), latest(server).status) == (("ERROR", host), "error")
    assert "lost its memory" in show(admin, server)["fault"]["message"]
    assert guests(server)[host] == Power.SHUTDOWN


def test_a_post_copy_that_stands_still_ends_with_the_disks_on_the_destination(
    admin, server, switched, set_option
):
    set_option(STALL_LIMIT, 0.05)
    run_operations()
    assert_crashed_on(admin, server, DESTINATION)
    act(admin, server, "reboot", {"type": "HARD"})
    assert where(server) == ("ACTIVE", DESTINATION)
    check_books()


@pytest.mark.parametrize(("lost", "kept"), [(SOURCE, DESTINATION), (DESTINATION, SOURCE)])
def test_a_host_that_dies_in_post_copy_costs_no_disks(admin, server, switched, hosts, lost, kept):
    silence(hosts[lost])
    look(server)
    assert (statuses(switched), len(guests(server))) == (["running"], 2)  # It may come back.
    change_host(admin, hosts[lost], forced_down=True)
    run_operations()
    assert_crashed_on(admin, server, kept)
    change_host(admin, hosts[lost], forced_down=False)
    heal(hosts[lost])
    check_books()


def test_a_guest_that_the_destination_has_lost_keeps_its_disks_on_the_source(admin, server, switched):
    SimulatedGuest.objects.using("cell1").filter(host=DESTINATION).delete()
    run_operations()
    assert_crashed_on(admin, server, SOURCE)
    check_books()


def test_a_delete_does_not_wait_for_a_destination_that_died_in_post_copy(admin, server, switched, hosts):
    silence(hosts[DESTINATION])
    delete(admin, server)
    assert record(server).state == "deleted"
    assert network.hosts_with_quarantines(server) == {DESTINATION}  # Its guest there may still run.
    heal(hosts[DESTINATION])
    check_books()
