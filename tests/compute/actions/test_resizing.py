import pytest

from cloudsite.audit.actions.repairs import repair
from cloudsite.audit.queries.report import audit
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from cloudsite.core.policy import SYSTEM
from compute.models import Move, Quota, RequestSpec
from compute.states import Power
from compute.store import simulated_faults as faults
from placement import service as placement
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
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.hosts import add_host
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


@pytest.fixture
def cramped(admin, boot_anywhere):
    """A server, on a host with room for the larger of its size and any other flavor's, and no more."""
    host = add_host("cramped", vcpus=4, memory_mb=4096, disk_gb=30)
    for name, ram, disk in (("old", 3072, 20), ("grown", 4096, 30), ("mixed", 1024, 30), ("over", 3072, 31)):
        flavor = {"id": name, "name": name, "vcpus": 1, "ram": ram, "disk": disk}
        compute(admin).post("/flavors", {"flavor": flavor}, status=200)
    return boot_anywhere(admin, flavorRef="old"), host


def used_on(host):
    stock = placement.cloud().provider(str(host.uuid)).stock
    return stock["VCPU"].used, stock["MEMORY_MB"].used, stock["DISK_GB"].used


@pytest.mark.parametrize(("flavor", "ram", "larger_ram"), [("grown", 4096, 4096), ("mixed", 1024, 3072)])
def test_a_resize_in_place_counts_the_larger_size_and_not_the_sum(admin, cramped, flavor, ram, larger_ram):
    server, host = cramped
    act(admin, server, "resize", {"flavorRef": "over"}, status=400)
    faults.inject(host, "resize", times=5)
    act(admin, server, "resize", {"flavorRef": flavor})
    assert (migration_statuses(server), used_on(host), claimed_ram(server)) == (
        ["error"],
        (1, 3072, 20),
        3072,
    )

    act(admin, server, "resize", {"flavorRef": flavor})
    assert (record(server).status, used_on(host)) == ("VERIFY_RESIZE", (1, larger_ram, 30))
    assert audit(SYSTEM).findings == []
    check_books()
    act(admin, server, "confirmResize", status=204)
    assert used_on(host) == (1, ram, 30)
    check_books()


def test_an_audit_reopens_a_resize_in_place_in_the_room_that_it_had(admin, cramped):
    server, host = cramped
    act(admin, server, "resize", {"flavorRef": "mixed"})
    move = Move.objects.get()
    placement.release(str(move.pk))
    move.delete()
    repair(SYSTEM, [finding.id for finding in audit(SYSTEM).findings])
    run_operations()
    assert (audit(SYSTEM).findings, used_on(host)) == ([], (1, 3072, 30))


def test_a_resize_in_place_counts_the_sum_while_release_2_may_have_to_undo_it(admin, cramped):
    CloudRelease.objects.update(finalized=2, converted=2)
    members.refresh()
    act(admin, cramped[0], "resize", {"flavorRef": "grown"}, status=400)
