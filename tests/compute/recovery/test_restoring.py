"""Bringing a fenced host back."""

from io import StringIO

import pytest
from django.core.management import call_command

from baremetal.states import Power as NodePower
from baremetal.store.simulator import BmcFault
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.execution import after
from cloudsite.core.policy import SYSTEM
from compute.actions import drains
from compute.drivers.simulator import Effect
from compute.models import SimulatedGuest
from compute.store import simulated_faults as faults
from compute.workflows.guest_sync import StartGuestSyncs
from compute.workflows.recovery import FENCE_SECONDS
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.failures import (
    add_host_with_bmc,
    bmc_of,
    cut_off,
    kill,
    lose_the_answer_to_the_restart,
    recover,
    recovery_of,
    running_on,
    state_of,
)
from tests.kit.operations import reconcile, run_operations, run_until, unfinished


def guests_on(host):
    guests = SimulatedGuest.objects.using(host.cell).filter(host=host.name)
    return {str(uuid) for uuid in guests.values_list("uuid", flat=True)}


def host_command(*arguments):
    return call_command("host", *arguments, stdout=StringIO())


def test_a_host_takes_servers_only_once_its_stale_guests_are_gone(admin, cell, boot_on):
    host = cell[0]
    moved, deleted, busy = (boot_on(host) for _ in range(3))
    stays, stays_stopped = boot_on(host, {}), boot_on(host, {})
    act(admin, stays_stopped, "os-stop")
    kill(host)
    recover()
    delete(admin, deleted)

    admin.post(f"/cloudsite/v1/hosts/{host.name}/restore", status=204)
    restore = run_until("clear", host.name)
    assert (bmc_of(host).power_state(), state_of(host), len(guests_on(host))) == (NodePower.ON, "fenced", 5)
    reconcile(StartGuestSyncs, "cell1")
    assert show(admin, boot_on(host, run=False))["status"] == "ERROR"
    act(admin, busy, "pause", run=False)

    run_operations(pk=restore.pk)
    assert (state_of(host), guests_on(host)) == ("up", {stays, stays_stopped})
    run_operations()
    assert [show(admin, each)["status"] for each in (stays, stays_stopped)] == ["ACTIVE", "SHUTOFF"]
    assert (running_on(stays), running_on(moved)) == ([host.name], [record(moved).host])
    assert running_on(boot_on(host)) == [host.name]
    check_books()


def test_a_fenced_host_that_is_switched_on_by_hand_starts_nothing(admin, cell, boot_on):
    host = cell[0]
    moved, stays = boot_on(host), boot_on(host, {})
    kill(host)
    recover()
    bmc_of(host).switch(NodePower.ON)
    recover()
    act(admin, stays, "reboot", {"type": "HARD"})
    assert (state_of(host), running_on(stays)) == ("fenced", [])
    assert "fenced" in show(admin, stays)["fault"]["message"]
    assert running_on(moved) == [record(moved).host]


def test_a_host_that_was_wrongly_forced_down_keeps_the_guests_that_it_runs(admin, cell, boot_on, set_option):
    host, server = cell[0], boot_on(cell[0])
    cut_off(host)
    recover(until=lambda: recovery_of(host))
    compute(admin).put(f"/os-services/{host.service_uuid}", {"forced_down": True}, status=200)
    faults.clear(host)
    recover()
    assert (running_on(server), recovery_of(host).status) == ([host.name], "waiting")
    drains.restore(SYSTEM, host.name)
    run_operations()
    assert (state_of(host), host.forced_down, recovery_of(host).status) == ("up", False, "called off")
    check_books()


def test_servers_that_waited_for_room_start_on_their_restored_host(admin, no_waiting, boot_on):
    host = add_host_with_bmc("host1")
    server = boot_on(host)
    kill(host)
    recover()
    drains.restore(SYSTEM, host.name)
    run_operations()
    assert (running_on(server), recovery_of(host).status) == ([host.name], "called off")
    check_books()


def test_a_restore_waits_for_the_evacuations_that_rest_on_the_fence(cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    kill(host)
    recover(until=lambda: unfinished(subject=server, step="spawn"))
    restore = drains.restore(SYSTEM, host.name)
    others = {"subject__in": [host.name, str(host.uuid)]}
    run_operations(until=lambda: unfinished(pk=restore.pk, step="clear"), **others)
    run_operations(within=0, pk=restore.pk)
    assert (state_of(host), guests_on(host)) == ("fenced", {server})
    run_operations()
    assert (state_of(host), guests_on(host)) == ("up", set())
    check_books()


def test_a_server_that_another_host_may_run_starts_at_home_only_once_that_is_fenced(cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    kill(host)
    second = lose_the_answer_to_the_restart(server, cell)
    run_operations(subject=server)
    drains.restore(SYSTEM, host.name)
    run_operations(kind__in=["compute.restore_host", "baremetal.power_host_on"])
    run_operations()
    assert (state_of(host), running_on(server)) == ("up", [second.name])

    recover()
    reconcile(StartGuestSyncs, "cell1")
    recover()
    assert (state_of(second), running_on(server)) == ("fenced", [host.name])
    assert recovery_of(host).status == "called off"


def test_the_original_of_a_resize_that_awaits_confirming_is_not_stale(admin, cell, boot_on):
    host, resized = cell[0], boot_on(cell[0])
    boot_on(host)
    act(admin, resized, "resize", {"flavorRef": "2"})
    kill(host)
    recover()
    drains.restore(SYSTEM, host.name)
    run_operations()
    act(admin, resized, "revertResize")
    assert running_on(resized) == [host.name]


@pytest.mark.parametrize("obstacle", ["bmc", "guest"])
def test_a_restore_that_fails_leaves_the_host_fenced(cell, boot_on, set_option, obstacle):
    host = cell[0]
    boot_on(host)
    kill(host)
    recover()
    set_option(FENCE_SECONDS, 0.3)
    bmc_of(host).inject(BmcFault.DEAD) if obstacle == "bmc" else faults.inject(host, "destroy", Effect.FAIL)
    restore = drains.restore(SYSTEM, host.name)
    run_operations()
    restore.refresh_from_db()
    assert (restore.state, state_of(host)) == ("failed", "fenced")
    assert ("Switch it on yourself" if obstacle == "bmc" else "failed to destroy") in restore.error


def test_a_host_cannot_be_restored_while_it_is_being_fenced(admin, cell, boot_on):
    boot_on(cell[0])
    cut_off(cell[0])
    recover(until=lambda: unfinished(step="read_off"))
    admin.post(f"/cloudsite/v1/hosts/{cell[0].name}/restore", status=409)
    with pytest.raises(Conflict, match="being fenced"):
        host_command("set", cell[0].name, "--no-node")


def test_an_operator_gives_the_word_for_the_servers_that_stayed(admin, cell, boot_on, images):
    host, lost_image, plain = cell[0], boot_on(cell[0], {}), boot_on(cell[0], {}, imageRef=images[1])
    admin.delete(f"/image/v2/images/{images[0]}", status=204)
    kill(host)
    recover()
    with pytest.raises(Conflict, match="1 of 2 servers stay"):
        host_command("evacuate", host.name, "--all")
    with pytest.raises(Conflict, match="has no server"):
        host_command("evacuate", host.name, "--server", "web")
    with pytest.raises(Conflict, match="Name each server"):
        host_command("evacuate", host.name, "--all", "--image", images[1])
    host_command("evacuate", host.name, "--server", lost_image, "--image", images[1])
    run_operations()
    for server in (lost_image, plain):
        assert running_on(server) == [record(server).host] != [host.name]


def test_a_host_that_is_back_before_it_is_fenced_starts_its_protected_servers(admin, cell, boot_on):
    host = cell[0]
    protected, stopped, unprotected = boot_on(host), boot_on(host), boot_on(host, {})
    act(admin, stopped, "os-stop")
    kill(host)
    bmc_of(host).switch(NodePower.ON)
    reconcile(StartGuestSyncs, "cell1")
    run_operations()
    assert (show(admin, protected)["status"], running_on(protected)) == ("ACTIVE", [host.name])
    for server in (stopped, unprotected):
        assert (show(admin, server)["status"], running_on(server)) == ("SHUTOFF", [])


@pytest.mark.parametrize("is_back_soon", [True, False])
def test_a_server_still_comes_back_if_its_host_dies_again_before_starting_it(
    admin, cell, boot_on, is_back_soon
):
    host, server = cell[0], boot_on(cell[0])
    kill(host)
    bmc_of(host).switch(NodePower.ON)
    reconcile(StartGuestSyncs, "cell1")
    run_until("start", server)
    kill(host)
    run_operations()
    if is_back_soon:
        bmc_of(host).switch(NodePower.ON)
        reconcile(StartGuestSyncs, "cell1")
    recover()
    assert (show(admin, server)["status"], running_on(server)) == ("ACTIVE", [record(server).host])
    assert (record(server).host == host.name) is is_back_soon


def kill_and_cancel_the_evacuation(host, server):
    kill(host)
    recover(until=lambda: unfinished(subject=server, step="clear"))
    [evacuation] = unfinished(subject=server, step="clear")
    operations.request_cancel("cell1", pk=evacuation.pk)
    run_operations(subject=server)


def test_a_start_that_was_cut_short_by_a_restart_that_failed_is_still_owed(admin, cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    kill(host)
    bmc_of(host).switch(NodePower.ON)
    reconcile(StartGuestSyncs, "cell1")
    start = run_until("start", server)
    operations.unfinished("cell1", pk=start.pk).update(run_at=after(3600))  # Its worker is busy.
    kill_and_cancel_the_evacuation(host, server)
    assert (record(server).host, record(server).status) == (host.name, "ACTIVE")
    recover()
    assert running_on(server) == [record(server).host] != [host.name]


def test_a_stop_that_was_cut_short_by_a_restart_that_failed_still_holds(admin, cell, boot_on):
    host, server = cell[0], boot_on(cell[0])
    act(admin, server, "os-stop", run=False)
    operations.unfinished("cell1", subject=server).update(run_at=after(3600))  # Its worker is busy.
    kill_and_cancel_the_evacuation(host, server)
    assert (record(server).host, record(server).status) == (host.name, "SHUTOFF")
    recover()
    assert record(server).host != host.name
    assert (record(server).status, running_on(server)) == ("SHUTOFF", [])
