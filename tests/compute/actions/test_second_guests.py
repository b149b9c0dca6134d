"""A server gets no second running guest while the first is neither known to be gone nor fenced."""

import pytest

from compute.actions.shelving import OFFLOAD_AT_ONCE
from compute.drivers.simulator import Simulator
from compute.models import Host
from compute.states import Power
from compute.workflows.deletion import RECLAIM_INTERVAL
from tests.compute.actions.looking import change_host, guests, heal, host_of, neighbour_of, silence
from tests.crashes.playing import killed_before_it_records, pass_deadline
from tests.kit.compute import act, check_books, delete, record
from tests.kit.hosts import add_host
from tests.kit.operations import run_operations, run_step, unfinished
from tests.network.building import Neutron


@pytest.fixture
def lose_answer(monkeypatch):
    """The next such call takes effect, but its host falls silent. Returns a list that will hold that host."""

    def lose(call):
        real, lost = getattr(Simulator, call), []

        def call_and_fall_silent(driver, *arguments, **options):
            real(driver, *arguments, **options)
            if not lost:
                lost.append(Host.objects.using(driver._host.cell).get(name=driver._host.name))
                silence(lost[0])
                driver.ping()

        monkeypatch.setattr(Simulator, call, call_and_fall_silent)
        return lost

    return lose


def running(server):
    return [host for host, power in guests(server).items() if power == Power.RUNNING]


@pytest.mark.parametrize("ending", ["it answers", "it is forced down"])
def test_a_spawn_that_timed_out_waits_for_its_host_before_trying_another(admin, boot, lose_answer, ending):
    lost = lose_answer("spawn")
    server = boot(admin)
    (first,) = lost
    assert (record(server).status, running(server)) == ("BUILD", [first.name])
    if ending == "it answers":
        heal(first)
        run_operations(within=60)
        check_books()
    else:
        change_host(admin, first, forced_down=True)
        run_operations()
    assert record(server).status == "ACTIVE" and host_of(server) != first


def test_a_worker_that_takes_over_a_spawn_does_not_assume_that_nothing_was_built(admin, boot):
    server = boot(admin, run=False)
    first = host_of(server)
    killed_before_it_records(unfinished(subject=server)[0])
    silence(first)
    run_operations()
    assert running(server) == [first.name]


def test_a_boot_does_not_wait_for_a_host_that_was_down_before_it_was_asked(admin, boot):
    server = boot(admin, run=False)
    silence(host_of(server))
    run_operations()
    assert record(server).status == "ACTIVE"
    check_books()


@pytest.mark.parametrize("ending", ["its deadline", "a delete", "its one host"])
def test_the_address_of_a_boot_that_is_given_up_is_quarantined(admin, boot, lose_answer, ending):
    neutron, lost = Neutron(admin), lose_answer("spawn")
    subnet = neutron.subnet(allocation_pools=[{"start": "192.168.0.5", "end": "192.168.0.5"}])
    named = "cell1-host1" if ending == "its one host" else None
    server = boot(admin, networks=[{"uuid": subnet["network_id"]}], host=named)
    if ending == "a delete":
        delete(admin, server)
    elif ending == "its deadline":
        pass_deadline(operation := unfinished(subject=server)[0])
        run_step(operation)
        run_operations()
    assert record(server).status == ("DELETED" if ending == "a delete" else "ERROR")
    neutron.port(subnet, status=409)
    heal(*lost)
    neutron.port(subnet)
    check_books()


@pytest.mark.parametrize("networks", ["auto", "none"])
def test_a_resize_whose_new_guest_may_be_running_leaves_the_old_one_stopped(
    admin, boot, lose_answer, networks
):
    server = boot(admin, networks=networks)
    other = neighbour_of(server)
    lose_answer("start")
    act(admin, server, "resize", {"flavorRef": "2"}, run=False)
    run_operations(within=60)
    assert (record(server).status, running(server)) == ("SHUTOFF", [other.name])
    act(admin, server, "os-start", status=409)
    heal(other)
    act(admin, server, "os-start")
    check_books()


@pytest.mark.parametrize("networks", ["auto", "none"])
def test_a_revert_from_a_silent_host_leaves_the_old_guest_stopped(admin, boot, networks):
    server = boot(admin, networks=networks)
    act(admin, server, "resize", {"flavorRef": "2"})
    silence(new := host_of(server))
    act(admin, server, "revertResize")
    assert (record(server).status, running(server)) == ("SHUTOFF", [new.name])
    act(admin, server, "reboot", {"type": "HARD"}, status=409)
    change_host(admin, new, forced_down=True)
    act(admin, server, "os-start")
    assert record(server).status == "ACTIVE"


@pytest.mark.parametrize(("action", "body", "status"), [("unshelve", None, 202), ("evacuate", {}, 200)])
def test_a_build_that_timed_out_is_not_repeated_elsewhere(admin, boot, lose_answer, action, body, status):
    server = boot(admin)
    add_host("third", record(server).cell)
    if action == "unshelve":
        act(admin, server, "shelve")
    else:
        change_host(admin, host_of(server), forced_down=True)
    lost = lose_answer("spawn")
    act(admin, server, action, body, status=status, run=False)
    run_operations(within=60)
    assert "may still be running" in act(admin, server, action, body, status=409).text
    change_host(admin, *lost, forced_down=True)
    act(admin, server, action, body, status=status)
    assert record(server).host in guests(server)


def test_a_restore_starts_no_second_guest(admin, boot, set_option):
    set_option(RECLAIM_INTERVAL, 3600)
    server = boot(admin)
    act(admin, server, "resize", {"flavorRef": "2"})
    silence(new := host_of(server))
    act(admin, server, "revertResize")
    delete(admin, server)
    act(admin, server, "restore", status=409)
    heal(new)
    act(admin, server, "restore")
    assert running(server) == [record(server).host]


def test_an_evacuation_excuses_its_source_for_that_outage_only(admin, boot):
    server = boot(admin)
    silence(first := host_of(server))
    act(admin, server, "evacuate", {}, status=200)
    act(admin, server, "reboot", {"type": "HARD"})
    heal(first)
    act(admin, server, "resize", {"flavorRef": "2"})
    silence(first)
    act(admin, server, "revertResize")
    act(admin, server, "os-start", status=409)
    assert running(server) == [first.name]


def test_an_unshelve_in_place_that_timed_out_is_not_repeated_elsewhere(admin, boot, lose_answer, set_option):
    set_option(OFFLOAD_AT_ONCE, False)
    server = boot(admin)
    act(admin, server, "shelve")
    lost = lose_answer("start")
    act(admin, server, "unshelve", run=False)
    run_operations(within=60)
    act(admin, server, "shelveOffload")
    act(admin, server, "unshelve", status=409)
    heal(*lost)
    act(admin, server, "unshelve")
    check_books()
