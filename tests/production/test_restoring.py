"""Restore one database beside the others, after much has happened, and give up a cell."""

import io
from dataclasses import asdict

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from baremetal.store import records
from cloudsite.audit.management.commands.audit import INCOMPLETE
from cloudsite.audit.queries.report import audit
from cloudsite.audit.workflows import WatchForRestores
from cloudsite.backup import actions, contents
from cloudsite.core.db import CONTROL, aliases, cells
from cloudsite.core.db.models import Cell
from cloudsite.core.errors import CloudError
from cloudsite.core.policy import SYSTEM
from cloudsite.images.models import Image
from cloudsite.network import service as networking
from cloudsite.network.models import Address, Port
from compute.actions import cells as cell_actions
from compute.actions.hosts import remove_host
from compute.models import Host, HostMapping, InstanceMapping, Mark, Server, SimulatedGuest
from compute.store import quotas, restore_holds
from compute.store.hosts import sync_records
from compute.workflows.deletion import RECLAIM_INTERVAL
from compute.workflows.guest_sync import SyncGuests
from placement.models import Allocation
from tests.audit.test_restraint import manage as run_audit
from tests.baremetal import building as metal
from tests.kit.compute import act, check_books, compute, delete, lift_quota, record, show
from tests.kit.hosts import add_host
from tests.kit.migrations import migrate
from tests.kit.operations import reconcile, run_operations

HOME = "cell1-host1"


def manage(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def load_by_hand(cloud, backup, database):
    """With `pg_restore` alone, in place of what the database holds."""
    dump = contents.dump_of(backup, "control" if database == CONTROL else database)
    url = cloud.new_database()
    if database == CONTROL:
        aliases.point(CONTROL, url)
    else:
        cells.move(database, url)
    actions.dumps.load(database, dump)


def restore_control(cloud, backup, *options, by_hand=False):
    if by_hand:
        return load_by_hand(cloud, backup, CONTROL)
    aliases.point(CONTROL, cloud.new_database())
    return manage("restore", backup, "--only=default", *options)


def restore_cell(cloud, backup, *, guests_outlive_it=True, by_hand=False):
    """A simulated guest is a row in its cell, and goes back in time with it. A real one does not."""
    guests = list(SimulatedGuest.objects.using("cell1"))
    with pytest.MonkeyPatch.context() as patch:
        if guests_outlive_it:

            def load(*arguments, real=actions.dumps.load):
                real(*arguments)
                SimulatedGuest.objects.using("cell1").all().delete()
                for guest in guests:
                    guest.pk = 10**6 + guest.pk
                SimulatedGuest.objects.using("cell1").bulk_create(guests)

            patch.setattr(actions.dumps, "load", load)
        if by_hand:
            return load_by_hand(cloud, backup, "cell1")
        return manage("restore", backup, "--only=cell1", f"--cell=cell1={cloud.new_database()}")


def repair():
    status, said = run_audit("--repair", "--yes")
    assert status == 0, said
    check_books()


def addresses(server):
    return list(Address.objects.filter(port__device_id=server).order_by("ip").values_list("ip", flat=True))


def picture(servers):
    """All that must be as it was before the restore."""
    rows = {name: record(server) for name, server in servers.items()}
    return {
        name: (row.state, row.host, row.flavor_id, row.shelf_image_id, addresses(servers[name]))
        for name, row in rows.items()
    }


def resize(person, server, *, then="confirmResize"):
    act(person, server, "resize", {"flavorRef": "2"})
    if then:
        act(person, server, then, status=204 if then == "confirmResize" else 202)


@pytest.fixture
def eventful(admin, boot, backup, network, set_option):
    """Takes the backup, and then changes each server as its name says."""
    lift_quota(admin)
    names = "kept deleted resized migrated shelved unshelved restored attached detached reverted"
    servers = {name: boot(admin, name=name, host=HOME) for name in names.split()}
    act(admin, servers["unshelved"], "shelve")
    resize(admin, servers["reverted"], then=None)
    set_option(RECLAIM_INTERVAL, 3600)
    delete(admin, servers["restored"])
    set_option(RECLAIM_INTERVAL, 0)
    removed = add_host("removed")
    actions.take(backup)

    remove_host(SYSTEM, HostMapping.objects.get(uuid=removed.uuid))
    add_host("added")
    delete(admin, servers["deleted"])
    servers["new"] = boot(admin, name="new", host="added")  # With the address of the deleted one.
    resize(admin, servers["resized"])
    migrate(admin, servers["migrated"])
    run_operations()
    act(admin, servers["shelved"], "shelve")
    compute(admin).post(f"/servers/{servers['unshelved']}/action", {"unshelve": {"host": HOME}}, status=202)
    act(admin, servers["restored"], "restore")
    act(admin, servers["reverted"], "revertResize")
    interfaces = {name: f"/servers/{servers[name]}/os-interface" for name in ("attached", "detached")}
    compute(admin).post(interfaces["attached"], {"interfaceAttachment": {"net_id": network}}, status=200)
    compute(admin).delete(
        f"{interfaces['detached']}/{networking.port_ids(servers['detached'])[0]}", status=202
    )
    run_operations()
    check_books()
    return servers


def test_a_restored_cell_catches_up_with_its_guests(cloud, admin, backup, eventful):
    before, usage = picture(eventful), quotas.usage(admin.project_id)
    assert "on hold" in restore_cell(cloud, backup)
    guests = SimulatedGuest.objects.using("cell1").count()
    SyncGuests.start_on("cell1", HOME)
    run_operations()
    assert SimulatedGuest.objects.using("cell1").count() == guests, (
        "It took an unshelved guest for an orphan."
    )
    repair()
    assert (picture(eventful), quotas.usage(admin.project_id)) == (before, usage)
    assert show(admin, eventful["new"])["name"] == "new"


@pytest.mark.parametrize(
    ("restore", "marked"), [(restore_control, True), (restore_cell, False)], ids=["control", "unmarked cell"]
)
def test_a_database_that_is_restored_by_hand_is_mended_too(
    cloud, admin, boot, backup, eventful, restore, marked
):
    before, usage = picture(eventful), quotas.usage(admin.project_id)
    restore(cloud, backup, by_hand=True)
    if not marked:
        for each in ("default", *cells.names()):
            Mark.objects.using(each).all().delete()
    status, said = run_audit()
    assert (status, "database_behind" in said) == (3, marked)
    repair()
    assert (picture(eventful), quotas.usage(admin.project_id)) == (before, usage)
    boot(admin)
    resize(admin, eventful["kept"])
    delete(admin, eventful["resized"])
    check_books()
    assert audit(SYSTEM).findings == []


def test_a_worker_holds_a_control_database_that_was_restored_by_hand(cloud, admin, hosts, order, backup):
    node = metal.make_node()
    actions.take(backup)
    reconcile(WatchForRestores)
    assert audit(SYSTEM).findings == []
    add_host("added")
    restore_control(cloud, backup, by_hand=True)
    sync_records("cell1")
    assert Host.objects.using("cell1").filter(name="added").exists()
    reconcile(WatchForRestores)
    compute(admin).post("/servers", order(), status=503)
    assert metal.show(metal.ironic(admin), node)["fault"] == "restored"


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_node_that_was_given_out_since_the_backup_is_not_given_out_again(cloud, admin, backup, by_hand):
    api = metal.ironic(admin)
    node, busy, faulty, broken = (metal.make_node(name) for name in ("node", "busy", "faulty", "broken"))
    records.write(faulty, maintenance=True, fault="power failure")  # Power sync would end that by itself.
    records.write(broken, maintenance=True, maintenance_reason="No fan")
    metal.begin(api, busy, "active")
    actions.take(backup)
    given = metal.allocate(api, candidate_nodes=["node"])
    assert given["state"] == "active"

    restore_control(cloud, backup, by_hand=by_hand)
    assert "since a restore: 3" in run_audit("--repair", "--yes")[1]
    run_operations()
    assert audit(SYSTEM).findings == []
    assert "in maintenance" in metal.allocate(api)["last_error"]
    metal.begin(api, node, "active", status=400)
    held = api.get("/nodes/detail?fault=restored", status=200).json()["nodes"]
    assert {each["name"]: each["provision_state"] for each in held} == {
        "node": "available",
        "busy": "deploy failed",
        "faulty": "available",
    }
    assert "restored from a backup" in held[0]["maintenance_reason"]
    assert metal.show(api, broken)["maintenance_reason"] == "No fan"

    metal.change(api, "/nodes/node", instance_uuid=given["uuid"])  # As the runbook says.
    assert metal.move(api, node, "manage", "adopt")["provision_state"] == "active"
    for name in ("node", "faulty"):
        api.delete(f"/nodes/{name}/maintenance", status=202)
    assert metal.allocate(api)["node_uuid"] == str(faulty.uuid)


def test_a_whole_restore_holds_the_nodes_if_asked_and_no_database(cloud, admin, backup):
    metal.make_node()
    actions.take(backup)
    aliases.point(CONTROL, cloud.new_database())
    moved = [f"--cell={name}={cloud.new_database()}" for name in ("cell0", "cell1", "cell2")]
    assert "since a restore: 1" in manage("restore", backup, "--hold-nodes", *moved)
    assert audit(SYSTEM).findings == []


def test_changes_count_after_a_cell_is_restored_with_its_guests(cloud, admin, backup, eventful):
    taken = addresses(eventful["attached"])
    restore_cell(cloud, backup, guests_outlive_it=False)
    repair()
    assert record(eventful["deleted"]).state == "active" and len(addresses(eventful["deleted"])) == 1
    assert set(addresses(eventful["attached"])) < set(taken)
    resize(admin, eventful["resized"])
    delete(admin, eventful["shelved"])
    check_books()
    assert audit(SYSTEM).findings == []


def test_a_restored_control_database_catches_up_with_the_cells(cloud, admin, order, backup, eventful):
    before, usage = picture(eventful), quotas.usage(admin.project_id)
    assert "on hold" in restore_control(cloud, backup)
    assert "audit --repair" in compute(admin).post("/servers", order(), status=503).content.decode()
    repair()
    assert (picture(eventful), quotas.usage(admin.project_id)) == (before, usage)
    assert sorted(HostMapping.objects.filter(cell="cell1").values_list("name", flat=True)) == [
        *("added", HOME, "cell1-host2")
    ]
    compute(admin).post("/servers", order(), status=202)


def test_a_newer_server_gets_back_its_network_and_can_revert_its_resize(cloud, admin, boot, backup):
    actions.take(backup)
    network = admin.post("/network/v2.0/networks", {"network": {"name": "n"}}, status=201).json()["network"]
    subnet = {"network_id": network["id"], "ip_version": 4, "cidr": "10.9.0.0/24"}
    admin.post("/network/v2.0/subnets", {"subnet": subnet}, status=201)
    server = boot(admin, host=HOME, networks=[{"uuid": network["id"], "fixed_ip": "10.9.0.77"}])
    resize(admin, server, then=None)
    before = show(admin, server)["addresses"]
    restore_control(cloud, backup)
    repair()
    assert show(admin, server)["addresses"] == before
    act(admin, server, "revertResize")
    assert (record(server).host, record(server).state) == (HOME, "active")
    check_books()


def test_a_server_that_its_restored_cell_never_knew_keeps_its_hardware(cloud, admin, boot, image, backup):
    actions.take(backup)
    Image.objects.filter(pk=image).update(properties={"hw_firmware_type": "uefi"})
    server = boot(admin, host=HOME)
    restore_cell(cloud, backup)
    repair()
    resize(admin, server, then=None)
    assert (record(server).state, record(server).machine["firmware"]) == ("resized", "uefi")


def test_an_address_that_another_server_has_since_stays_with_it(cloud, admin, boot, backup, network):
    old = boot(admin, host=HOME)
    (address,) = addresses(old)
    actions.take(backup)
    delete(admin, old)
    new = boot(admin, host="cell2-host1", networks=[{"uuid": network, "fixed_ip": address}])
    restore_cell(cloud, backup, guests_outlive_it=False)
    repair()
    assert addresses(new) == [address] and len(set(addresses(old)) - {address}) == 1


def delete_on_a_silent_host(admin, server):
    Host.objects.using("cell1").filter(name=HOME).update(unreachable_since=timezone.now())
    delete(admin, server)


def test_an_address_that_has_begun_to_rest_since_the_backup_still_rests(cloud, admin, boot, backup):
    actions.take(backup)
    held = addresses(server := boot(admin, host=HOME))
    delete_on_a_silent_host(admin, server)
    restore_control(cloud, backup)
    assert run_audit("--repair", "--yes")[0] == INCOMPLETE
    assert [list(each.ips) for each in networking.quarantined_ports()] == [held]
    assert addresses(boot(admin, host="cell2-host1")) != held


def test_a_guest_that_outlived_its_delete_gets_back_its_resting_address(cloud, admin, boot, backup):
    held = addresses(server := boot(admin, host=HOME))
    actions.take(backup)
    delete_on_a_silent_host(admin, server)
    restore_cell(cloud, backup)
    repair()
    assert (addresses(server), networking.quarantined_ports()) == (held, [])


def test_work_that_was_in_flight_at_the_backup_is_not_done_again(cloud, admin, boot, backup):
    server = boot(admin, host=HOME)
    act(admin, server, "os-stop", run=False)
    actions.take(backup)
    run_operations()
    act(admin, server, "os-start")
    restore_cell(cloud, backup)
    run_operations()
    repair()
    assert record(server).state == "active"


def test_no_address_is_given_out_while_a_cell_cannot_be_checked(fragile_cloud, admin, boot, backup):
    actions.take(backup)
    boot(admin, host="cell2-host1")
    with fragile_cloud.outage("cell2", "stopped"):
        restore_control(fragile_cloud, backup)
        status, said = run_audit("--repair", "--yes")
        assert (status, "Cell cell2 is down" in said, restore_holds.is_on(CONTROL)) == (3, True, True)
        assert all(way in said for way in ("--only cell2", "cell2 --lost", "--without cell2"))
    repair()


def test_the_hold_can_end_without_a_down_cell_which_is_mended_later(fragile_cloud, admin, boot, backup):
    node, api = metal.make_node(), metal.ironic(admin)
    actions.take(backup)
    (address,) = addresses(newer := boot(admin, host="cell2-host1"))
    (kept,) = addresses(shelved := boot(admin, host="cell2-host1"))
    act(admin, shelved, "shelve")
    with fragile_cloud.outage("cell2", "stopped"):
        restore_control(fragile_cloud, backup)
        assert run_audit("--repair", "--yes", "--without=cell1")[0] == 3
        assert run_audit("--repair", "--yes", "--without=cell2")[0] == INCOMPLETE
        assert addresses(rival := boot(admin, host=HOME)) == [address]
        api.delete(f"/nodes/{node}/maintenance", status=202)
    reconcile(WatchForRestores)
    assert not restore_holds.is_on(CONTROL)
    repair()
    assert (addresses(rival), addresses(shelved)) == ([address], [kept])
    assert len(set(addresses(newer)) - {address}) == 1
    assert not metal.show(api, node)["maintenance"]


def test_cell0_is_not_said_to_take_hosts(cloud):
    Cell.objects.filter(name="cell0").delete()
    cells.refresh()
    assert "host add" not in manage("cell", "add", "cell0", cloud.new_database())


def test_a_restore_that_changes_nothing_needs_no_repair(cloud, admin, boot, backup):
    boot(admin, host=HOME)
    actions.take(backup)
    assert "no difference" in restore_cell(cloud, backup)
    moved = cells.find("cell1").sealed_url
    assert "no difference" in restore_control(cloud, backup)
    assert (cells.find("cell1").sealed_url, audit(SYSTEM).findings) == (moved, [])


def test_a_refused_restore_changes_nothing(cloud, hosts, backup):
    actions.take(backup)
    before = cells.find("cell1").sealed_url
    for options, reason in (
        (["--only=cell1"], "not empty"),
        (["--only=default"], "not empty"),
        (["--only=cell9"], "no cell cell9"),
        (["--only="], "no cell"),
        (["--only=cell1", f"--cell=cell1={cloud.urls['cell2']}"], "cannot share"),
        (["--only=cell1", f"--cell=cell2={cloud.urls['cell1']}"], "cell move"),
    ):
        with pytest.raises(CloudError, match=reason):
            manage("restore", backup, *options)
    assert cells.refresh()["cell1"].sealed_url == before
    assert asdict(audit(SYSTEM)) == {
        "findings": [],
        "unchecked": [],
        "servers": 0,
        "in_flight": 0,
        "ovn": None,
    }


def test_a_lost_cell_is_previewed_given_up_and_never_used_again(fragile_cloud, admin, member, boot, backup):
    cloud, kept = fragile_cloud, boot(admin, host=HOME)
    cell_actions.set_disabled(SYSTEM, "cell1", True)
    lost = boot(member)
    resize(member, lost, then=None)
    cell_actions.set_disabled(SYSTEM, "cell1", False)
    (address,) = addresses(lost)
    actions.take(backup)
    with pytest.raises(CloudError, match="answers"):
        manage("cell", "remove", "cell2", "--lost", "--yes")

    with cloud.outage("cell2", "stopped"):
        preview = manage("cell", "remove", "cell2", "--lost")
        assert all(each in preview for each in (lost, address, member.project_id, "cell2-host1"))
        assert kept not in preview and InstanceMapping.objects.filter(pk=lost).exists()
        manage("cell", "remove", "cell2", "--lost", "--yes")
        assert quotas.usage(member.project_id).project == {"instances": 0, "cores": 0, "ram": 0}
        assert {*Allocation.objects.values_list("consumer_uuid"), *Port.objects.values_list("device_id")} == {
            (kept,)
        }
        boot(member, networks=[{"uuid": str(Port.objects.get().network_id), "fixed_ip": address}])
        assert actions.take(backup.with_name("later")).missing == {}

    with pytest.raises(CloudError, match="holds a cell's hosts"):
        manage("cell", "add", "cell2", cloud.urls["cell2"])
    with pytest.raises(CloudError, match="cannot come back"):
        manage("restore", backup, "--only=cell2")
    restore_control(cloud, backup)
    repair()
    assert cells.names() == ["cell0", "cell1"]
    assert Server.objects.using("cell1").count() == 2


def test_cell0_and_an_unknown_cell_cannot_be_given_up(cloud):
    for arguments, reason in ((["cell0", "--lost"], "Restore it"), (["cell9", "--lost"], "no cell")):
        with pytest.raises(CloudError, match=reason):
            manage("cell", "remove", *arguments, "--yes")
    with pytest.raises(CommandError, match="goes with --lost"):
        manage("cell", "remove", "cell1", "--yes")


def test_a_backup_that_lacks_a_cell_restores_the_rest_beside_it(fragile_cloud, admin, boot, backup):
    cloud = fragile_cloud
    with cloud.outage("cell2", "stopped"):
        actions.take(backup)
    held = addresses(server := boot(admin, host="cell2-host1"))
    with pytest.raises(CloudError, match="lacks cell2"):
        manage("restore", backup, "--only=cell2")
    aliases.point(CONTROL, cloud.new_database())
    said = manage(
        "restore", backup, *(f"--cell={name}={cloud.new_database()}" for name in ("cell0", "cell1"))
    )
    assert "lacks cell2" in said and "on hold" in said
    repair()
    assert addresses(server) == held


def test_a_newer_cell_is_found_again_and_an_emptied_one_awaits_its_own_restore(cloud, admin, boot, backup):
    actions.take(backup)
    cell_actions.add(SYSTEM, "cell3", cloud.new_database())
    add_host("newer", "cell3")
    held = addresses(server := boot(admin, host="newer"))
    restore_control(cloud, backup, f"--cell=cell1={cloud.new_database()}")
    assert "Not checked: cell cell1" in run_audit()[1]
    manage("restore", backup, "--only=cell1")
    repair()
    assert (record(server).cell, addresses(server)) == ("cell3", held)
