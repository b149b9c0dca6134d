"""Which servers come back, where, and in what state."""

from dataclasses import replace

import pytest

from cloudsite.core.db import transaction
from cloudsite.core.policy import SYSTEM
from cloudsite.network import service as networking
from compute.actions import drains
from compute.drivers.simulator import Effect
from compute.models import Migration, Restart, SimulatedGuest
from compute.store import inspections, protection
from compute.store import simulated_faults as faults
from compute.store.drivers import driver_for
from compute.store.servers import update_server
from compute.workflows import resizing
from compute.workflows.restarts import Restarts
from tests.kit.compute import (
    act,
    attach,
    check_books,
    compute,
    delete,
    lift_quota,
    record,
    root_on_volume,
    show,
)
from tests.kit.failures import (
    PROTECTED,
    add_host_with_bmc,
    cut_off,
    kill,
    lose_the_answer_to_the_restart,
    recover,
    recovery_of,
    running_on,
    state_of,
)
from tests.kit.operations import run_operations, run_until, unfinished
from tests.kit.volumes import make_volume
from tests.network.building import Neutron


def restart_of(server):
    return Restart.objects.using("cell1").filter(server_id=server).order_by("pk").last()


def restore_and_check(*hosts):
    for host in hosts:
        faults.clear(host)
        drains.restore(SYSTEM, host.name)
    run_operations()
    check_books()


def group(person, policy):
    body = {"server_group": {"name": policy, "policy": policy}}
    return {"group": compute(person).post("/os-server-groups", body).json()["server_group"]["id"]}


@pytest.mark.parametrize(
    ("metadata", "meant"),
    [
        ({"HA_Enabled": "True"}, True),
        ({"ha_enabled": " yes "}, True),
        ({"HA_Enabled": "false"}, False),
        ({"HA_Enabled": "True", "HA_ENABLED": "0"}, False),
        ({"HA_Enabled": ""}, None),
        ({"other": "True"}, None),
    ],
)
def test_the_owners_choice_is_read_as_people_type_it(metadata, meant):
    assert protection.chosen(metadata) is meant


def test_only_protected_servers_are_restarted(admin, cell, boot_on, storage, image):
    host = cell[0]
    on_volume, accepts_rebuild = boot_on(host, {}, **root_on_volume(image)), boot_on(host)
    plain, opted_out = boot_on(host, {}), boot_on(host, {"HA_Enabled": "False"}, **root_on_volume(image))
    kill(host)
    recover()
    for server in (on_volume, accepts_rebuild):
        assert running_on(server) == [record(server).host] != [host.name]
        assert (show(admin, server)["status"], restart_of(server).status) == ("ACTIVE", "restarted")
    for server in (plain, opted_out):
        assert (record(server).host, restart_of(server)) == (host.name, None)
    assert recovery_of(host).status == "done"

    compute(admin).post(f"/servers/{plain}/metadata", {"metadata": PROTECTED}, status=200)
    recover()
    assert running_on(plain) == [record(plain).host] != [host.name]
    restore_and_check(host)


def test_a_server_keeps_its_addresses_floating_ip_and_volumes(admin, cell, boot_on, storage, routing):
    neutron = Neutron(admin)
    public, subnet = neutron.external(), neutron.subnet()
    neutron.router(public, subnet)
    server = boot_on(cell[0], networks=[{"uuid": subnet["network_id"]}])
    [port] = networking.port_ids(server)
    neutron.floating_ip(public, {"id": port})
    attach(admin, server, make_volume(admin))
    before = show(admin, server)
    assert [len(each) for each in before["addresses"].values()] == [2]

    cut_off(cell[0])
    recover()
    after = show(admin, server)
    for kept in ("addresses", "os-extended-volumes:volumes_attached", "status"):
        assert after[kept] == before[kept]
    assert [each.host for each in networking.interfaces(server)] == running_on(server) != [cell[0].name]
    restore_and_check(cell[0])


def test_a_stopped_server_stays_stopped_and_a_locked_one_comes_back(admin, cell, boot_on):
    stopped, locked, stopping, starting = (boot_on(cell[0]) for _ in range(4))
    for server, action in ((stopped, "os-stop"), (starting, "os-stop"), (locked, "lock")):
        act(admin, server, action)
    kill(cell[0])
    recover(until=lambda: unfinished(step="restart"))
    act(admin, stopping, "os-stop", run=False)
    act(admin, starting, "os-start", run=False)
    run_operations(kind="compute.recover_host", until=lambda: unfinished(kind="compute.evacuate"))
    run_operations()
    statuses = [show(admin, server)["status"] for server in (stopped, stopping, locked, starting)]
    assert statuses == ["SHUTOFF", "SHUTOFF", "ACTIVE", "ACTIVE"]
    assert cell[0].name not in {record(server).host for server in (stopped, stopping, locked, starting)}
    assert show(admin, locked)["locked"]
    restore_and_check(cell[0])


TASKS = {
    "reboot": ("reboot", {"type": "HARD"}, "reboot"),
    "snapshot": ("createImage", {"name": "copy"}, "copy"),
    "resize": ("resize", {"flavorRef": "2"}, "copy"),
    "shelve": ("shelve", None, "stop"),
    "rescue": ("rescue", {}, None),
    "queued migration": ("os-migrateLive", {"host": None, "block_migration": "auto"}, "prepare"),
    "running migration": ("os-migrateLive", {"host": None, "block_migration": "auto"}, "watch"),
}


@pytest.mark.parametrize("task", TASKS)
def test_a_server_in_mid_task_comes_back(admin, cell, boot_on, task):
    name, arguments, step = TASKS[task]
    server = boot_on(cell[0])
    act(admin, server, name, arguments, run=False, status=None)
    assert record(server).task
    if step:
        run_until(step, server)
    kill(cell[0])
    recover()
    recover()
    assert show(admin, server)["status"] == "ACTIVE"
    assert running_on(server) == [record(server).host] != [cell[0].name]
    restore_and_check(cell[0])


def test_a_server_that_was_being_built_is_built_elsewhere(admin, cell, boot_anywhere):
    server = boot_anywhere(admin, metadata=PROTECTED, run=False)
    [host] = [each for each in cell if each.name == record(server).host]
    cut_off(host)
    run_operations()
    assert (record(server).state, record(server).host) == ("building", host.name)
    recover()
    assert running_on(server) == [record(server).host] != [host.name]


def test_a_resize_in_place_that_awaits_confirming_is_confirmed_and_restarted(admin, no_waiting, boot_on):
    host = add_host_with_bmc("host1")
    server = boot_on(host)
    act(admin, server, "resize", {"flavorRef": "2"})
    add_host_with_bmc("host2")
    kill(host)
    recover()
    assert (running_on(server), record(server).flavor_id, record(server).status) == (["host2"], "2", "ACTIVE")
    restore_and_check(host)


def test_a_resize_that_its_owner_reverts_just_before_the_recovery_would(admin, cell, boot_on, monkeypatch):
    server = boot_on(cell[0])
    act(admin, server, "resize", {"flavorRef": "2"})
    [new] = [each for each in cell if each.name == record(server).host]
    advance = Restarts.advance

    def advance_late(restarts):
        monkeypatch.setattr(Restarts, "advance", advance)
        resized = record(server)
        with transaction("cell1"):
            resizing.begin_reverting(SYSTEM, resized)
        return advance(restarts)

    monkeypatch.setattr(Restarts, "advance", advance_late)
    kill(new)
    recover()
    assert Restarts.advance is advance
    assert (running_on(server), record(server).flavor_id) == ([cell[0].name], "1")


def test_a_resize_whose_new_host_died_goes_back_to_the_old_one(admin, cell, boot_on):
    server = boot_on(cell[0])
    act(admin, server, "resize", {"flavorRef": "2"})
    [new] = [each for each in cell if each.name == record(server).host]
    cut_off(new)
    recover()
    assert (running_on(server), record(server).flavor_id) == ([cell[0].name], "1")
    assert restart_of(server).destination == cell[0].name
    restore_and_check(new)


@pytest.mark.parametrize("loss", ["old host", "old guest"])
def test_a_resize_with_no_way_back_is_confirmed_and_restarted(admin, cell, boot_on, storage, image, loss):
    hosts = cell + [add_host_with_bmc(f"host{number}") for number in (4, 5, 6)]
    server = boot_on(cell[0], {}, **root_on_volume(image))
    act(admin, server, "resize", {"flavorRef": "2"})
    [new] = [each for each in hosts if each.name == record(server).host]
    kill(cell[0]) if loss == "old host" else SimulatedGuest.objects.using("cell1").filter(
        host="host1"
    ).delete()
    kill(new)
    recover()
    assert (record(server).flavor_id, record(server).status) == ("2", "ACTIVE")
    assert running_on(server) == [record(server).host] != [new.name]


def test_a_resize_is_not_reverted_while_a_host_that_was_forced_down_runs_it(admin, cell, boot_on):
    server = boot_on(cell[0])
    act(admin, server, "resize", {"flavorRef": "2"})
    [new] = [each for each in cell if each.name == record(server).host]
    cut_off(new)
    recover(until=lambda: recovery_of(new))
    compute(admin).put(f"/os-services/{new.service_uuid}", {"forced_down": True}, status=200)
    faults.clear(new)
    recover()
    assert (running_on(server), recovery_of(new).status) == ([new.name], "waiting")


def test_a_new_host_that_fell_silent_before_it_was_asked_is_not_waited_for(cell, boot_on):
    server = boot_on(cell[0])
    kill(cell[0])
    recover(until=lambda: unfinished(subject=server, step="clear"))
    [second] = [each for each in cell if each.name == Migration.objects.using("cell1").get().destination]
    cut_off(second)
    recover()
    assert running_on(server) == [record(server).host] != [second.name]
    assert recovery_of(second) is None


def test_members_of_an_anti_affinity_group_on_two_lost_hosts_land_apart(admin, cell, boot_on):
    hosts = cell + [add_host_with_bmc(f"host{number}") for number in (4, 5, 6)]
    hints = group(admin, "anti-affinity")
    servers = [boot_on(host, hints=hints) for host in hosts[:4]]
    kill(*hosts[:2])
    recover()
    assert sorted(running_on(server) for server in servers) == [["host3"], ["host4"], ["host5"], ["host6"]]
    restore_and_check(*hosts[:2])


def test_members_of_an_affinity_group_land_together(admin, cell, boot_on):
    hints = group(admin, "affinity")
    servers = [boot_on(cell[0], hints=hints) for _ in range(3)]
    servers.append(boot_on(cell[0], hints={"same_host": servers[:1]}))
    kill(cell[0])
    recover()
    [[host]] = {tuple(running_on(server)) for server in servers}
    assert host != cell[0].name


def test_servers_wait_visibly_for_room_and_start_when_there_is_some(admin, no_waiting, boot_on):
    host = add_host_with_bmc("host1")
    first, second, unwanted = (boot_on(host) for _ in range(3))
    kill(host)
    recover()
    recover()
    assert (recovery_of(host).status, state_of(host)) == ("waiting", "fenced")
    assert restart_of(first).status == "waiting"
    assert "No valid host" in restart_of(first).detail
    assert not Migration.objects.using("cell1").exists()

    delete(admin, unwanted)
    add_host_with_bmc("small", memory_mb=512)
    recover()
    assert (running_on(first), running_on(second), recovery_of(host).status) == (["small"], [], "waiting")
    assert (restart_of(unwanted).status, restart_of(unwanted).detail) == ("dropped", "It was deleted.")

    act(admin, second, "os-stop")
    add_host_with_bmc("large")
    recover()
    assert (record(second).host, record(second).status, recovery_of(host).status) == (
        "large",
        "SHUTOFF",
        "done",
    )
    restore_and_check(host)


def test_more_servers_than_one_round_begins_all_come_back(admin, cell, boot_on, monkeypatch):
    monkeypatch.setattr("compute.workflows.restarts.BATCH", 2)
    lift_quota(admin)
    servers = [boot_on(cell[0]) for _ in range(5)]
    kill(cell[0])
    recover()
    assert {host for server in servers for host in running_on(server)} == {"host2", "host3"}
    assert {restart_of(server).status for server in servers} == {"restarted"}


def test_a_restart_that_fails_is_tried_on_another_host(cell, boot_on):
    server = boot_on(cell[0])
    kill(cell[0])
    recover(until=lambda: unfinished(subject=server, step="spawn"))
    first = Migration.objects.using("cell1").get().destination
    faults.inject(next(each for each in cell if each.name == first), "spawn")
    run_operations()
    assert running_on(server) == [record(server).host]
    assert record(server).host not in (cell[0].name, first)
    assert restart_of(server).failed_on == [first]


@pytest.mark.parametrize("networks", [None, "none"], ids=["with a port", "with nothing to quarantine"])
def test_a_new_host_that_falls_silent_in_the_restart_is_fenced_before_the_next_try(cell, boot_on, networks):
    hosts = cell + [add_host_with_bmc(f"host{number}") for number in (4, 5, 6)]
    server = boot_on(cell[0], **{"networks": networks} if networks else {})
    kill(cell[0])
    second = lose_the_answer_to_the_restart(server, hosts)
    run_operations()
    assert (restart_of(server).awaited_host, running_on(server)) == (second.name, [second.name])

    recover()
    recover()
    assert state_of(second) == "fenced"
    assert running_on(server) == [record(server).host] != [second.name]
    restore_and_check(cell[0], second)


def test_a_server_whose_image_is_gone_waits_until_another_is_named(admin, cell, boot_on, images):
    server = boot_on(cell[0])
    admin.delete(f"/image/v2/images/{images[0]}", status=204)
    kill(cell[0])
    recover()
    assert "--image" in restart_of(server).detail
    assert "imageRef" in act(admin, server, "evacuate", {}, status=409).content.decode()
    act(admin, server, "evacuate", {"imageRef": images[0]}, status=400)

    act(admin, server, "evacuate", {"imageRef": images[1]}, version="2.94", status=200)
    recover()
    assert (show(admin, server)["image"]["id"], recovery_of(cell[0]).status) == (images[1], "done")
    guest = SimulatedGuest.objects.using("cell1").get(uuid=server, host=record(server).host)
    assert (guest.image_id, running_on(server)) == (images[1], [guest.host])
    restore_and_check(cell[0])


class TestSharedStorage:
    @pytest.fixture
    def cell(self, cloud, no_waiting):
        """The emptiest host is the one that does not share."""
        sharing = [add_host_with_bmc(f"host{number}", storage_id="nfs", memory_mb=4096) for number in (1, 2)]
        return [*sharing, add_host_with_bmc("apart")]

    def test_a_server_is_protected_and_needs_no_image(self, admin, cell, boot_on, image):
        server = boot_on(cell[0], {})
        admin.delete(f"/image/v2/images/{image}", status=204)
        cut_off(cell[0])
        recover()
        assert running_on(server) == ["host2"]
        restore_and_check(cell[0])

    def test_a_restart_that_fails_never_gives_the_disk_up(self, cell, boot_on):
        server = boot_on(cell[0])
        faults.inject(cell[1], "spawn", Effect.FAIL)
        kill(cell[0])
        recover(until=lambda: restart_of(server) and len(restart_of(server).failed_on) == 2)
        assert (restart_of(server).failed_on, record(server).host) == (["host2", "host2"], "host1")
        assert [each.host for each in SimulatedGuest.objects.using("cell1")] == ["host1"]

    def test_disks_that_are_missing_are_not_replaced_by_the_image(self, cell, boot_on):
        server = boot_on(cell[0])
        kill(cell[0])
        SimulatedGuest.objects.using("cell1").delete()
        recover(until=lambda: restart_of(server) and restart_of(server).failed_on)
        assert "not on the storage" in restart_of(server).detail
        assert running_on(server) == []

    @pytest.mark.parametrize("step", ["clear", "spawn"])
    def test_a_server_that_was_being_rebuilt_comes_back_from_its_new_image(
        self, admin, cell, boot_on, images, step
    ):
        server = boot_on(cell[0], {})
        act(admin, server, "rebuild", {"imageRef": images[1]}, run=False)
        run_until(step, server)
        kill(cell[0])
        recover()
        [host] = running_on(server)
        assert SimulatedGuest.objects.using("cell1").get(host=host).image_id == images[1]

    def test_a_host_whose_mount_is_late_still_counts_as_sharing(self, cell, boot_on):
        host, driver = cell[1], driver_for(cell[1])
        unmounted = replace(driver.describe(), storage_id="bare")
        server = boot_on(cell[0], {})
        inspections.inspect(host, driver, unmounted)
        assert (host.storage_id, host.warnings) == ("nfs", [inspections.LOST_STORAGE])
        update_server(record(server), state="deleted")
        inspections.inspect(host, driver, unmounted)
        assert (host.storage_id, host.warnings) == ("bare", [])

    def test_an_evacuation_needs_a_fence_and_a_host_that_shares(self, admin, cell, boot_on):
        server = boot_on(cell[0], {"HA_Enabled": "False"})
        faults.switch_power("host1", on=False)
        recover()
        act(admin, server, "evacuate", {}, status=409)
        compute(admin).put(f"/os-services/{cell[0].service_uuid}", {"forced_down": True}, status=200)
        act(admin, server, "evacuate", {"host": "apart"}, status=400)
        act(admin, server, "evacuate", {"onSharedStorage": True}, version="2.13", status=200)
        assert running_on(server) == ["host2"]

    def test_a_host_that_shares_with_none_protects_nothing(self, admin, boot_on, no_waiting):
        host = add_host_with_bmc("alone", storage_id="own")
        server = boot_on(host, {})
        kill(host)
        recover()
        assert recovery_of(host) is None
        act(admin, server, "evacuate", {"onSharedStorage": True}, version="2.13", status=400)
