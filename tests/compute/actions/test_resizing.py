import pytest

from compute.drivers import simulated_faults as faults
from compute.models import Quota, RequestSpec
from compute.states import Power
from placement.models import ResourceProvider
from tests.compute.actions.looking import (
    bring_back,
    change_host,
    claimed_ram,
    guest,
    host_of,
    migration_statuses,
    neighbour_of,
    used_ram,
)
from tests.kit.compute import act, check_books, delete, record, show
from tests.kit.operations import run_operations

SMALL = {"flavorRef": "2"}


def ram_everywhere(person, server):
    """As the record, the guest, the claim, the quota and the request spec have it."""
    return {
        record(server).size.memory_mb,
        guest(server).size["memory_mb"],
        claimed_ram(server),
        used_ram(person),
        RequestSpec.objects.get(pk=server).size.memory_mb,
    }


@pytest.mark.parametrize("status", ["ACTIVE", "SHUTOFF"])
@pytest.mark.parametrize("ending", ["confirmResize", "revertResize"])
def test_a_resize_ends_wholly_in_one_size_and_in_the_state_it_began_in(member, boot, flavors, status, ending):
    server = boot(member)
    source, other = host_of(server), neighbour_of(server)
    if status == "SHUTOFF":
        act(member, server, "os-stop")
    act(member, server, "resize", SMALL, run=False)
    assert show(member, server)["status"] == "RESIZE"
    run_operations()
    assert (record(server).status, record(server).host) == ("VERIFY_RESIZE", other.name)
    check_books()

    confirmed = ending == "confirmResize"
    act(member, server, ending, status=204 if confirmed else 202)
    assert (record(server).status, host_of(server)) == (status, other if confirmed else source)
    assert guest(server).power == (Power.RUNNING if status == "ACTIVE" else Power.SHUTDOWN)
    assert ram_everywhere(member, server) == {flavors["m1.small" if confirmed else "m1.tiny"].memory_mb}
    check_books()


@pytest.mark.parametrize("call", ["receive", "resize", "start"])
def test_a_failed_resize_leaves_the_server_running_as_it_was(member, boot, flavors, call):
    server = boot(member)
    source = host_of(server)
    faults.inject(neighbour_of(server), call)
    act(member, server, "resize", SMALL)
    assert (record(server).status, host_of(server), guest(server).power) == ("ACTIVE", source, Power.RUNNING)
    assert ram_everywhere(member, server) == {flavors["m1.tiny"].memory_mb}
    assert migration_statuses(server) == ["error"]
    check_books()


def test_two_resizes_cannot_share_the_last_of_the_quota(member, boot, flavors):
    servers = boot(member), boot(member)
    room = flavors["m1.tiny"].memory_mb + flavors["m1.small"].memory_mb
    Quota.objects.create(project_id=member.project_id, resource="ram", limit=room)
    for server in servers:
        act(member, server, "resize", SMALL, run=False)
    run_operations()
    [loser] = [server for server in servers if record(server).status == "ACTIVE"]
    assert used_ram(member) == room
    act(member, loser, "resize", SMALL, status=403)
    check_books()


def test_a_resize_needs_another_flavor_with_no_smaller_disk(member, boot):
    server = boot(member, **SMALL)
    for flavor, reason in (("2", "change flavor"), ("1", "cannot shrink"), ("none", "could not be found")):
        assert reason in act(member, server, "resize", {"flavorRef": flavor}, status=400).text
    assert "vm_state active" in act(member, server, "confirmResize", status=409).text


def test_with_no_other_host_a_resize_is_made_in_place_and_a_migration_is_refused(
    member, admin, boot, flavors
):
    server = boot(member)
    source = host_of(server)
    change_host(admin, neighbour_of(server), status="disabled")
    assert "No valid host" in act(admin, server, "migrate", status=400).text
    act(member, server, "resize", SMALL)
    assert "cannot shrink" in act(member, server, "revertResize", status=409).text
    act(member, server, "confirmResize", status=204)
    assert (record(server).status, host_of(server)) == ("ACTIVE", source)
    assert ram_everywhere(member, server) == {flavors["m1.small"].memory_mb}
    check_books()


def test_a_migration_to_a_host_that_then_dies_can_only_be_reverted(member, admin, boot):
    server = boot(member)
    source, other = host_of(server), neighbour_of(server)
    act(admin, server, "migrate", {"host": source.name}, status=400)
    act(admin, server, "migrate", {"host": other.name}, version="2.55", status=400)
    act(admin, server, "migrate", {"host": other.name})
    change_host(admin, other, forced_down=True)
    act(member, server, "confirmResize", status=409)
    act(member, server, "revertResize")
    assert (record(server).status, host_of(server)) == ("ACTIVE", source)
    bring_back(admin, other)
    check_books()


def test_deleting_an_unconfirmed_server_frees_both_hosts_and_never_locks_both(member, boot):
    server = boot(member)
    both = ResourceProvider.objects.filter(name__in=[host_of(server).name, neighbour_of(server).name])
    act(member, server, "resize", SMALL)
    delete(member, server)
    assert used_ram(member) == 0
    check_books()
    # A revision names the last transaction. One that took the two in turn could deadlock with a move.
    assert len(set(both.values_list("revision"))) == 2
