import pytest

from cloudsite.network import service as networking
from compute.actions import networking as plugging
from compute.actions.shelving import OFFLOAD_AT_ONCE
from compute.states import Power
from compute.store import simulated_faults as faults
from tests.compute.actions.looking import (
    bring_back,
    change_host,
    claimed_ram,
    guest,
    host_of,
    images_of,
    neighbour_of,
)
from tests.kit.compute import act, compute, delete, record
from tests.kit.crashes import OutOfTime, scenario

SMALL = {"flavorRef": "2"}


def replug(person, method, path, status):
    """As when the API dies before it does the work itself."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plugging, "run_now", lambda operation: None)
        compute(person).request(method, path, json={} if method == "POST" else None, status=status)


def deleted_meanwhile(person, server):
    yield lambda: delete(person, server, run=False)
    assert record(server).state == "deleted"


@scenario("compute.attach_interface", "compute.detach_interface", "compute.refresh_network")
def change_interfaces(member, admin, boot):
    growing, shrinking, refreshed = (boot(member) for _ in range(3))
    replug(member, "POST", f"/servers/{growing}/os-interface", 503)
    replug(member, "DELETE", f"/servers/{shrinking}/os-interface/{guest(shrinking).port_ids[0]}", 202)
    act(admin, refreshed, "injectNetworkInfo", run=False)
    yield
    for server, count in ((growing, 2), (shrinking, 0)):
        assert guest(server).port_ids == networking.port_ids(server)
        assert len(guest(server).port_ids) == count


@scenario("compute.attach_interface", "compute.delete")
def delete_in_mid_attach(member, boot):
    server = boot(member)
    replug(member, "POST", f"/servers/{server}/os-interface", 503)
    yield from deleted_meanwhile(member, server)


@scenario("compute.rebuild", "compute.snapshot", "compute.backup")
def rebuild_and_take_images(member, boot, images):
    rebuilt, copied, saved = (boot(member) for _ in range(3))
    act(member, rebuilt, "rebuild", {"imageRef": images[1]}, run=False)
    act(member, copied, "createImage", {"name": "copy"}, run=False)
    act(member, saved, "createBackup", {"name": "daily", "backup_type": "daily", "rotation": 1}, run=False)
    yield
    assert guest(rebuilt).image_id == images[1]
    assert images_of(copied) + images_of(saved) == [("copy", "active"), ("daily", "active")]


@scenario("compute.rebuild", "compute.delete")
def delete_in_mid_rebuild(member, boot, image):
    server = boot(member)
    act(member, server, "rebuild", {"imageRef": image}, run=False)
    yield from deleted_meanwhile(member, server)


@scenario("compute.resize", "compute.cold_migrate", "compute.confirm_resize", "compute.revert_resize")
def resize_confirm_and_revert(member, admin, boot):
    resized, moved, confirmed, reverted = servers = [boot(member) for _ in range(4)]
    for server in (confirmed, reverted):
        act(member, server, "resize", SMALL)
    act(member, resized, "resize", SMALL, run=False)
    act(admin, moved, "migrate", run=False)
    act(member, confirmed, "confirmResize", status=204, run=False)
    act(member, reverted, "revertResize", run=False)
    yield
    assert [(record(server).state, record(server).flavor_id) for server in servers] == [
        ("resized", "2"),
        ("resized", "1"),
        ("active", "2"),
        ("active", "1"),
    ]


@scenario("compute.resize", "compute.revert_resize")
def resize_in_place_and_revert(admin, boot):
    resized, reverted = servers = [boot(admin, host="cell1-host1") for _ in range(2)]
    change_host(admin, neighbour_of(resized), status="disabled")
    more_ram = {"name": f"for-{resized}", "vcpus": 1, "ram": 1024, "disk": record(resized).size.root_gb}
    flavor = compute(admin).post("/flavors", {"flavor": more_ram}, status=200).json()["flavor"]["id"]
    act(admin, reverted, "resize", {"flavorRef": flavor})
    act(admin, resized, "resize", {"flavorRef": flavor}, run=False)
    act(admin, reverted, "revertResize", run=False)
    yield
    assert [(record(each).state, claimed_ram(each)) for each in servers] == [
        ("resized", 1024),
        ("active", 512),
    ]


@scenario("compute.resize")
def resize_fails_on_its_destination(member, boot):
    server = boot(member)
    faults.inject(destination := neighbour_of(server), "start")
    act(member, server, "resize", SMALL, run=False)
    try:
        yield
    finally:
        faults.clear(destination)
    assert (record(server).status, record(server).flavor_id) == ("ACTIVE", "1")


@scenario("compute.resize", "compute.delete")
def delete_in_mid_resize(member, boot):
    server = boot(member)
    act(member, server, "resize", SMALL, run=False)
    yield from deleted_meanwhile(member, server)


@scenario("compute.revert_resize", "compute.delete")
def delete_in_mid_revert(member, boot):
    server = boot(member)
    act(member, server, "resize", SMALL)
    act(member, server, "revertResize", run=False)
    yield from deleted_meanwhile(member, server)


@scenario("compute.evacuate")
def evacuate(member, admin, boot):
    server = boot(member)
    dead, other = host_of(server), neighbour_of(server)
    change_host(admin, dead, forced_down=True)
    act(admin, server, "evacuate", {}, status=200, run=False)
    try:
        yield
    except OutOfTime:
        assert host_of(server) == dead
        change_host(admin, dead, forced_down=False)  # With no survey, which would clear up after the undo.
        raise
    assert host_of(server) == other
    bring_back(admin, dead)


@scenario("compute.stop", "compute.evacuate")
def evacuate_in_mid_stop(member, admin, boot):
    server = boot(member)
    dead, other = host_of(server), neighbour_of(server)
    act(member, server, "os-stop", run=False)

    def evacuate():
        change_host(admin, dead, forced_down=True)
        act(admin, server, "evacuate", {}, version="2.94", status=200, run=False)

    try:
        yield evacuate
        assert (host_of(server), record(server).status) == (other, "SHUTOFF")
    finally:
        bring_back(admin, dead)


@scenario("compute.evacuate", "compute.delete")
def delete_in_mid_evacuation(member, admin, boot):
    server = boot(member)
    dead = host_of(server)
    change_host(admin, dead, forced_down=True)
    act(admin, server, "evacuate", {}, status=200, run=False)
    try:
        yield from deleted_meanwhile(member, server)
    finally:
        bring_back(admin, dead)


@scenario("compute.shelve", "compute.offload", "compute.unshelve")
def shelve_offload_and_unshelve(member, admin, boot, set_option):
    shelved, offloaded, returning = servers = [boot(member) for _ in range(3)]
    set_option(OFFLOAD_AT_ONCE, True)
    act(member, returning, "shelve")
    set_option(OFFLOAD_AT_ONCE, False)
    act(member, offloaded, "shelve")
    act(member, shelved, "shelve", run=False)
    act(admin, offloaded, "shelveOffload", run=False)
    act(member, returning, "unshelve", run=False)
    yield
    assert [record(server).status for server in servers] == ["SHELVED", "SHELVED_OFFLOADED", "ACTIVE"]


@scenario("compute.shelve", "compute.unshelve")
def shelve_and_offload_at_once_and_unshelve_in_place(member, boot, set_option):
    leaving, returning = boot(member), boot(member)
    set_option(OFFLOAD_AT_ONCE, False)
    act(member, returning, "shelve")
    set_option(OFFLOAD_AT_ONCE, True)
    act(member, leaving, "shelve", run=False)
    act(member, returning, "unshelve", run=False)
    yield
    assert [record(leaving).status, record(returning).status] == ["SHELVED_OFFLOADED", "ACTIVE"]


@scenario("compute.shelve", "compute.delete")
def delete_in_mid_shelve(member, boot):
    server = boot(member)
    act(member, server, "shelve", run=False)
    yield from deleted_meanwhile(member, server)
    assert images_of(server) == []


@scenario("compute.unshelve", "compute.delete")
def delete_in_mid_unshelve(member, boot):
    server = boot(member)
    act(member, server, "shelve")
    act(member, server, "unshelve", run=False)
    yield from deleted_meanwhile(member, server)
    assert images_of(server) == []


@scenario("compute.rescue", "compute.unrescue")
def rescue_and_unrescue(member, boot, images):
    entering, leaving = servers = boot(member), boot(member)
    act(member, leaving, "rescue", status=200)
    act(member, entering, "rescue", {"rescue_image_ref": images[1]}, status=200, run=False)
    act(member, leaving, "unrescue", run=False)
    try:
        yield
    except OutOfTime:
        for server in servers:
            assert (record(server).status == "RESCUE") == bool(guest(server).rescue_image_id)
            assert guest(server).power == record(server).power == Power.RUNNING
        raise
    assert [(record(each).status, guest(each).rescue_image_id, guest(each).power) for each in servers] == [
        ("RESCUE", images[1], Power.RUNNING),
        ("ACTIVE", None, Power.RUNNING),
    ]


@scenario("compute.rescue")
def rescue_fails_on_its_host(member, boot):
    server = boot(member)
    faults.inject(host := host_of(server), "rescue")
    act(member, server, "rescue", status=200, run=False)
    try:
        yield
    finally:
        faults.clear(host)
    assert (record(server).status, guest(server).power) == ("ACTIVE", Power.RUNNING)


@scenario("compute.rescue", "compute.unrescue", "compute.delete", extended=True)
def delete_in_mid_rescue_and_unrescue(member, boot):
    entering, leaving = servers = boot(member), boot(member)
    act(member, leaving, "rescue", status=200)
    act(member, entering, "rescue", status=200, run=False)
    act(member, leaving, "unrescue", run=False)
    yield lambda: [delete(member, server, run=False) for server in servers]
    assert [record(server).state for server in servers] == ["deleted"] * 2
