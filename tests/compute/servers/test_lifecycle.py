import pytest

from compute.drivers.simulator import Effect
from compute.models import Host, InstanceMapping, SimulatedGuest
from compute.states import Power
from compute.store import simulated_faults as faults
from compute.store.servers import update_server
from placement import service as placement
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.operations import run_operations


def guest(server):
    return SimulatedGuest.objects.using(record(server).cell).get(uuid=server)


def test_a_server_boots_is_listed_and_is_deleted(member, boot):
    api = compute(member)
    server = boot(member, run=False)
    assert show(member, server)["status"] == "BUILD"
    assert [each["id"] for each in api.get("/servers", status=200).json()["servers"]] == [server]

    run_operations()
    [listed] = api.get("/servers/detail", status=200).json()["servers"]
    assert listed["status"] == "ACTIVE"
    assert listed["addresses"]["private"][0]["addr"].startswith("10.0.")
    assert listed | {"server_groups": []} == show(member, server)
    check_books()

    delete(member, server)
    api.get(f"/servers/{server}", status=404)
    api.delete(f"/servers/{server}", status=404)
    assert api.get("/servers").json() == {"servers": []}
    check_books()


def test_stop_start_and_reboot_reach_the_guest(member, boot):
    server = boot(member)
    act(member, server, "os-stop")
    assert (show(member, server)["status"], guest(server).power) == ("SHUTOFF", Power.SHUTDOWN)
    act(member, server, "os-start")
    assert (show(member, server)["status"], guest(server).power) == ("ACTIVE", Power.RUNNING)
    for kind, status in (("SOFT", "REBOOT"), ("hard", "HARD_REBOOT")):
        act(member, server, "reboot", {"type": kind}, run=False)
        assert show(member, server)["status"] == status
        run_operations()
        assert (show(member, server)["status"], guest(server).power) == ("ACTIVE", Power.RUNNING)


def test_an_action_in_the_wrong_state_is_a_409_that_names_the_state(member, boot):
    server = boot(member, run=False)
    assert "vm_state building" in act(member, server, "os-stop", status=409).text
    assert "vm_state active" in act(member, server, "os-start", status=409).text
    act(member, server, "os-stop", run=False)
    assert "task_state powering-off" in act(member, server, "os-stop", status=409).text


@pytest.mark.parametrize(
    "body", [[], {}, {"dance": None}, {"os-stop": None, "os-start": None}, {"reboot": {}}]
)
def test_a_malformed_action_is_a_400(member, body):
    compute(member).post("/servers/any/action", body, status=400)


def test_a_guest_that_will_not_shut_down_has_its_power_cut(member, boot, hosts, monkeypatch):
    monkeypatch.setenv("CLOUDSITE_SHUTDOWN_SECONDS", "1")
    server = boot(member)
    faults.inject(hosts[record(server).host], "shut_down", Effect.IGNORE)
    act(member, server, "os-stop")
    assert (show(member, server)["status"], guest(server).power) == ("SHUTOFF", Power.SHUTDOWN)


def test_a_hard_reboot_cuts_a_soft_one_short(member, boot, hosts):
    server = boot(member)
    faults.inject(hosts[record(server).host], "shut_down", Effect.IGNORE)
    act(member, server, "reboot", {"type": "SOFT"}, run=False)
    run_operations(within=0)
    act(member, server, "reboot", {"type": "HARD"})
    assert show(member, server)["status"] == "ACTIVE"
    log = compute(member).get(f"/servers/{server}/os-instance-actions").json()["instanceActions"]
    assert [(each["action"], each["message"]) for each in log[:2]] == [("reboot", None), ("reboot", "Error")]


def test_a_failed_stop_leaves_the_server_active_and_a_failed_hard_reboot_in_error(member, boot, hosts):
    server = boot(member)
    faults.inject(hosts[record(server).host], faults.EVERY_CALL)
    act(member, server, "os-stop")
    assert (show(member, server)["status"], record(server).task) == ("ACTIVE", None)
    act(member, server, "reboot", {"type": "HARD"})
    assert "failed to reboot" in show(member, server)["fault"]["message"]


def test_a_server_on_a_down_host_is_deleted_without_it(member, boot, hosts):
    server = boot(member)
    host = hosts[record(server).host]
    faults.inject(host, faults.EVERY_CALL, Effect.UNREACHABLE)
    delete(member, server, run=False)
    run_operations(within=0)
    assert placement.holding(server).allocations, "The guest may still run, and the host is not yet down."

    Host.objects.using(host.cell).filter(pk=host.pk).update(forced_down=True)
    run_operations()
    compute(member).get(f"/servers/{server}", status=404)
    assert InstanceMapping.objects.get(uuid=server).queued_for_delete is True
    assert not placement.holding(server).allocations


def test_a_locked_server_obeys_only_an_admin(member, admin, boot):
    server = boot(member)
    update_server(record(server), locked_by="owner")
    assert "locked" in compute(member).delete(f"/servers/{server}", status=409).text
    delete(admin, server)
    check_books()
