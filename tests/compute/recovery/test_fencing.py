"""When a silent host is fenced, and when it is not."""

import itertools
from types import SimpleNamespace

import pytest

from baremetal.states import Power as NodePower
from baremetal.store.simulator import BmcFault
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.policy import SYSTEM
from cloudsite.volumes import service as volumes
from compute.actions import recoveries
from compute.actions.hosts import change_host, set_status
from compute.host_states import TRANSITIONS, HostEvent, HostState
from compute.models import Host, HostMapping, Recovery
from compute.store import bmcs, host_states, restore_counters, restore_holds
from compute.store import simulated_faults as faults
from compute.workflows import pings
from compute.workflows.guest_sync import StartGuestSyncs
from compute.workflows.hosts import CheckHosts
from compute.workflows.recovery import CONFIRM_SECONDS, FENCE_SECONDS, RecoverHost
from tests.kit.compute import act, compute, delete, record, root_on_volume, show
from tests.kit.failures import (
    add_host_with_bmc,
    bmc_of,
    cut_off,
    kill,
    recover,
    recovery_of,
    running_on,
    state_of,
)
from tests.kit.hosts import enter_worker
from tests.kit.operations import reconcile, run_operations, run_step, run_until, start_round, unfinished


def force_down(host, forced=True):
    set_status(SYSTEM, HostMapping.objects.get(name=host.name), forced_down=forced)


def assert_held(host, server, cause):
    assert (recovery_of(host).status, recovery_of(host).hold) == ("held", cause)
    assert (state_of(host), record(server).host) == ("unreachable", host.name)
    assert running_on(server) == [host.name]


def fail_to_fence(host, fault, set_option):
    set_option(FENCE_SECONDS, 0.3)
    bmc_of(host).inject(fault)
    recover(until=lambda: recovery_of(host).hold)


def test_a_host_that_is_cut_off_has_no_second_copy_before_off_is_read(admin, cell, boot_on):
    enter_worker()
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    reconcile(CheckHosts, "cell1")
    assert (state_of(host), show(admin, server)["host_status"]) == ("unreachable", "UNKNOWN")

    run_until("read_off", host.name)
    assert (state_of(host), running_on(server)) == ("fencing", [host.name])
    run_until("restart", host.name)
    assert (state_of(host), running_on(server)) == ("fenced", [])
    assert show(admin, server)["host_status"] == "DOWN"

    faults.clear(host)
    recover()
    assert running_on(server) == [record(server).host] != [host.name]
    assert (recovery_of(host).status, state_of(host)) == ("done", "fenced")
    services = compute(admin).get(f"/os-services?host={host.name}").json()["services"]
    assert [(each["state"], each["forced_down"]) for each in services] == [("down", False)]


def test_a_host_that_answers_again_in_time_is_left_alone(cell, boot_on, set_option):
    set_option(CONFIRM_SECONDS, 300)
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    recover()
    assert (recovery_of(host).status, state_of(host)) == ("confirming", "unreachable")
    faults.clear(host)
    recover()
    assert (recovery_of(host).status, state_of(host), running_on(server)) == ("called off", "up", [host.name])


def test_a_host_is_asked_once_more_before_it_is_fenced(cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    reconcile(CheckHosts, "cell1")
    faults.clear(host)
    run_operations()
    assert running_on(server) == [host.name]


@pytest.mark.parametrize("metadata", [{}, {"HA_Enabled": "False"}, {"HA_Enabled": "perhaps"}])
def test_a_host_with_no_protected_server_is_never_fenced(cell, boot_on, metadata):
    host, server = cell[0], boot_on(cell[0], metadata)
    cut_off(host)
    recover()
    assert (recovery_of(host), state_of(host), running_on(server)) == (None, "unreachable", [host.name])


@pytest.mark.parametrize("fault", [BmcFault.DEAD, BmcFault.STUCK])
def test_nothing_is_restarted_until_the_bmc_says_off(cell, boot_on, set_option, fault):
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    fail_to_fence(host, fault, set_option)
    assert_held(host, server, "bmc")
    assert ("does not answer" if fault == BmcFault.DEAD else "does not read") in recovery_of(host).detail

    set_option(FENCE_SECONDS, 30)
    bmc_of(host).inject(None)
    recover()
    assert running_on(server) == [record(server).host] != [host.name]


def test_a_host_that_died_with_its_bmc_waits_for_the_operators_word(cell, boot_on, set_option):
    host, server = cell[0], boot_on(cell[0])
    kill(host)
    fail_to_fence(host, BmcFault.DEAD, set_option)
    assert (recovery_of(host).hold, running_on(server)) == ("bmc", [])
    assert "force it down" in recovery_of(host).detail
    force_down(host)
    run_operations()
    assert running_on(server) == [record(server).host] != [host.name]
    assert (recovery_of(host).status, recovery_of(host).hold) == ("done", None)


def test_a_force_down_need_not_wait_for_a_fence_that_is_under_way(cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    kill(host)
    bmc_of(host).inject(BmcFault.DEAD)
    recover(until=lambda: unfinished(step="read_off"))
    force_down(host)
    run_operations(until=lambda: recovery_of(host).finished_at)
    assert running_on(server) == [record(server).host] != [host.name]


def test_a_host_with_no_bmc_waits_for_the_operators_word(cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    change_host(SYSTEM, host.name, {"node": None})
    cut_off(host)
    recover()
    assert_held(host, server, "no_bmc")
    faults.switch_power(host.name, on=False)
    force_down(host)
    run_operations()
    assert running_on(server) == [record(server).host] != [host.name]


@pytest.mark.parametrize("has_bmc", [True, False])
def test_a_host_that_has_answered_since_it_was_forced_down_is_not_taken_to_be_off(cell, boot_on, has_bmc):
    host, server = cell[0], boot_on(cell[0])
    force_down(host)
    recover()
    assert (recovery_of(host), running_on(server)) == (None, [host.name])
    cut_off(host)
    if not has_bmc:
        change_host(SYSTEM, host.name, {"node": None})
        recover()
        assert (recovery_of(host).hold, running_on(server)) == ("no_bmc", [host.name])
        faults.switch_power(host.name, on=False)
        force_down(host)
    recover()
    assert running_on(server) == [record(server).host] != [host.name]


def test_a_force_down_that_its_host_has_belied_gives_no_volume_a_second_writer(
    admin, cell, boot_on, storage, image
):
    host = cell[0]
    first, second = (boot_on(host, {"HA_Enabled": "False"}, **root_on_volume(image)) for _ in range(2))
    force_down(host)
    recover()
    act(admin, first, "evacuate", {}, version="2.94", status=200)
    assert running_on(first) == [record(first).host] != [host.name]

    cut_off(host)
    recover()
    act(admin, second, "evacuate", {}, status=409)
    delete(admin, second)
    reconcile(StartGuestSyncs, "cell1")
    assert volumes.hosts_with_quarantines() == {host.name}


def test_a_chassis_gets_its_whole_time_from_when_the_mark_has_reached_it(cell, boot_on, monkeypatch):
    """tests/ovn shows what the real OVN answers."""
    host, server, said = cell[0], boot_on(cell[0]), [None]
    Host.objects.using("cell1").filter(pk=host.pk).update(chassis="chassis1")
    ovn = SimpleNamespace(uses_ovn=lambda: True, mark_ovn=lambda: 7, hears_from=lambda *_: said[0])
    monkeypatch.setattr("compute.workflows.recovery.network", ovn)
    cut_off(host)
    for said[0], seconds in ((None, 0), (False, 600), (True, 0)):
        monkeypatch.setattr("compute.workflows.recovery.CHASSIS_SECONDS", seconds)
        recover()
        assert_held(host, server, "witness")
    said[0] = False
    recover()
    assert state_of(host) == "fenced"


def test_a_host_that_answers_again_before_a_delayed_fence_keeps_its_power(cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    recover(until=lambda: unfinished(step="cut_power"))
    faults.clear(host)
    recover()
    assert (state_of(host), running_on(server)) == ("up", [host.name])


def test_an_old_reading_of_off_is_not_believed(cell, boot_on, monkeypatch):
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    recover(until=lambda: not running_on(server))
    monkeypatch.setattr("compute.workflows.recovery.STALE_SECONDS", -3600)
    run_until("confirm", host.name)
    assert state_of(host) == "unreachable"


def test_the_last_two_hosts_of_a_cell_are_not_fenced_together(cell, boot_on):
    server = boot_on(cell[0])
    for host in (cell[2], *(add_host_with_bmc(f"host{number}") for number in (4, 5, 6))):
        kill(host)
        force_down(host)
    cut_off(*cell[:2])
    recover()
    assert_held(cell[0], server, "many_silent")


def test_half_the_hosts_are_not_fenced_even_as_they_return_one_by_one(cell, boot_on, set_option):
    hosts = cell + [add_host_with_bmc(f"host{number}") for number in (4, 5, 6)]
    servers = {host: boot_on(host) for host in hosts[:3]}
    set_option(CONFIRM_SECONDS, 300)
    for host in hosts[:3]:  # Each is found by a round of its own.
        cut_off(host)
        recover()
    set_option(CONFIRM_SECONDS, 0)
    set_option(host_states.TOGETHER, 0)
    for returning in range(3):
        recover()
        for host in hosts[returning:3]:
            assert_held(host, servers[host], "many_silent")
        faults.clear(hosts[returning])
    recover()
    assert {(state_of(host), recovery_of(host).status) for host in servers} == {("up", "called off")}

    cut_off(hosts[0])
    recover()
    assert state_of(hosts[0]) == "fenced"


def test_a_host_that_has_long_been_silent_does_not_shield_the_next(cell, boot_on, set_option):
    server = boot_on(cell[1])
    cut_off(cell[0])
    recover()
    set_option(host_states.TOGETHER, 0)
    cut_off(cell[1])
    recover()
    assert running_on(server) == [cell[2].name]


def test_no_host_is_switched_off_while_the_storage_stalls(cell, boot_on, storage, image):
    host, server = cell[0], boot_on(cell[0], {}, **root_on_volume(image))
    volumes.set_backend_fault(SYSTEM, storage, volumes.Fault.DOWN)
    recover()
    assert not Recovery.objects.using("cell1").exists()
    cut_off(host)
    recover()
    assert_held(host, server, "witness")
    volumes.set_backend_fault(SYSTEM, storage, None)
    recover()
    assert running_on(server) == [record(server).host] != [host.name]


def test_a_failure_that_is_reported_twice_gives_one_fence_and_one_restart(admin, cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    recover(until=lambda: unfinished(step="read_off"))
    with transaction("cell1"):
        recoveries.store.begin(host)  # As a second worker that has seen the same would.
    assert len(unfinished(kind=RecoverHost.kind)) == len(unfinished(kind=bmcs.FENCE)) == 1
    recover()
    recover()
    assert Recovery.objects.using("cell1").count() == 1
    actions = compute(admin).get(f"/servers/{server}/os-instance-actions").json()["instanceActions"]
    assert [each["action"] for each in actions] == ["evacuate", "create"]


def test_a_fence_that_a_frozen_worker_starts_late_cuts_no_power(cell, boot_on):
    server = boot_on(cell[0])
    bmcs.begin_switching(bmcs.FENCE, cell[0], until=0)
    run_operations()
    assert (bmc_of(cell[0]).power_state(), running_on(server)) == (NodePower.ON, [cell[0].name])


def test_the_next_round_of_monitoring_runs_after_one_that_raised(cell, boot_on, monkeypatch):
    server = boot_on(cell[0])
    kill(cell[0])
    start_round(CheckHosts, "cell1")
    [check] = unfinished(reconcilers=True, kind=CheckHosts.kind)
    with monkeypatch.context() as broken:
        broken.setattr(pings, "silent_among", lambda _: 1 / 0)
        for _ in range(CheckHosts.max_attempts + 1):
            run_step(check)
    assert "ZeroDivisionError" in check.error
    run_step(check)
    run_operations()
    assert running_on(server) == [record(server).host] != [cell[0].name]


@pytest.mark.parametrize("scope", [{"cell": "cell1"}, {"host": "host1"}])
def test_a_paused_recovery_fences_nothing_until_it_is_resumed(cell, boot_on, scope):
    host, server = cell[0], boot_on(cell[0])
    recoveries.pause(SYSTEM, reason="New switches", **scope)
    cut_off(host)
    recover()
    assert_held(host, server, "paused")
    assert "New switches" in recovery_of(host).detail
    recoveries.resume(SYSTEM, **scope)
    run_operations()
    assert running_on(server) == [record(server).host] != [host.name]
    with pytest.raises(Conflict, match="not paused"):
        recoveries.resume(SYSTEM, **scope)


def test_a_pause_after_the_fence_restarts_nothing_more(cell, boot_on):
    server = boot_on(cell[0])
    cut_off(cell[0])
    recover(until=lambda: unfinished(step="restart"))
    recoveries.pause(SYSTEM, cell="cell1")
    run_operations()
    assert (recovery_of(cell[0]).hold, running_on(server)) == ("paused", [])


@pytest.mark.parametrize("database", ["cell1", CONTROL])
def test_a_database_that_was_restored_from_a_backup_fences_nothing(cell, boot_on, database):
    host, server = cell[0], boot_on(cell[0])
    restore_holds.begin(database)
    cut_off(host)
    recover()
    assert_held(host, server, "restored_database")


def test_a_cell_that_is_slow_to_answer_is_not_said_to_be_restored(cell, boot_on, monkeypatch):
    host = cell[0]
    server = boot_on(host)
    cut_off(host)
    with monkeypatch.context() as patch:
        patch.setattr(restore_counters, "compare", lambda cells: [])
        reconcile(CheckHosts, "cell1")
        run_step(*unfinished(kind=RecoverHost.kind))
    assert (recovery_of(host).hold, running_on(server)) == (None, [host.name])
    recover()
    assert recovery_of(host).status == "done"


def test_only_a_restore_or_the_operator_ends_a_fence(cell):
    """Every pair of events, against the table and the rule that it stands for."""
    host, rows = cell[0], Host.objects.filter(pk=cell[0].pk)
    with transaction("cell1"):
        for events in itertools.product(HostEvent, repeat=2):
            for start in (None, HostState.FENCING, HostState.FENCED):
                rows.update(forced_down=False, fence=start, unreachable_since=start and host.created_at)
                for event in events:
                    before = state_of(host)
                    happened = host_states.record(event, [host])
                    assert state_of(host) in (TRANSITIONS[event][before] if happened else {before})
                    if before is HostState.FENCED and host.state is not before:
                        assert event in (HostEvent.RESTORED, HostEvent.FORCED_UP)
