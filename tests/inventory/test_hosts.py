"""Adding, disabling and removing hosts, across their two databases."""

import pytest

from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.fleet.members import DOWN_AFTER
from compute.models import Host, HostMapping
from compute.store import eligibility
from compute.store import hosts as store
from compute.workflows.hosts import SyncHostRecords
from placement import service as placement
from tests.kit.compute import compute, delete, record, show
from tests.kit.hosts import add_host, enter_worker
from tests.kit.operations import reconcile
from tests.kit.waiting import race


class Crash(BaseException):
    pass


def crash(*args, **kwargs):
    raise Crash


def provider(host):
    return placement.cloud().provider(str(host.uuid))


def change(admin, host, **fields):
    return compute(admin).put(f"/os-services/{host.service_uuid}", fields, status=200).json()


def test_a_host_is_a_provider_with_only_its_cpus_overcommitted(cloud):
    host = add_host("new", vcpus=2, memory_mb=1024, disk_gb=10)
    capacity = {name: stock.capacity for name, stock in provider(host).stock.items()}
    assert capacity == {"VCPU": 8, "MEMORY_MB": 1024, "DISK_GB": 10}
    assert provider(host).aggregates == {eligibility.aggregate_of("cell1")}


def test_racing_to_add_one_host_adds_it_once(cloud):
    added = race(*[lambda: add_host("new")] * 4)
    assert len({host.uuid for host in added}) == len(placement.cloud().tree_of) == 1


def test_a_name_cannot_be_given_to_a_different_host(cloud):
    add_host("new")
    with pytest.raises(Conflict, match="in cell cell1 already"):
        add_host("new", "cell2")
    with pytest.raises(Conflict, match="A different host"):
        add_host("new", vcpus=1)


@pytest.mark.parametrize(
    ("name", "cell", "sizes"), [("a b", "cell1", {}), ("a", "cell0", {}), ("a", "cell1", {"vcpus": 0})]
)
def test_a_bad_host_leaves_nothing_behind(cloud, name, cell, sizes):
    with pytest.raises(BadRequest):
        add_host(name, cell, **sizes)
    assert not HostMapping.objects.exists()


@pytest.mark.parametrize("step", ["_record", "_provide"])
def test_adding_again_finishes_after_a_crash(cloud, step):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, step, crash)
        with pytest.raises(Crash):
            add_host("new")
    assert not placement.cloud().tree_of
    assert provider(add_host("new")).name == "new"


def test_the_reconciler_mends_what_was_left_half_done(cloud):
    unprovided, unpublished, unmapped = (add_host(name) for name in "abc")
    placement.delete_provider(str(unprovided.uuid))
    Host.objects.using("cell1").filter(pk=unpublished.pk).update(disabled=True)
    placement.delete_provider(str(unmapped.uuid))
    HostMapping.objects.filter(pk=unmapped.pk).delete()
    reconcile(SyncHostRecords, "cell1")
    assert provider(unprovided).stock["VCPU"].total == 128
    assert eligibility.DISABLED in provider(unpublished).traits
    assert (provider(unmapped), Host.objects.using("cell1").count()) == (None, 2)


@pytest.mark.parametrize(
    ("closed", "opened"),
    [({"status": "disabled"}, {"status": "enabled"}), ({"forced_down": True}, {"forced_down": False})],
)
def test_a_disabled_or_forced_down_host_takes_no_servers(admin, member, boot_anywhere, closed, opened):
    host = add_host("only")
    change(admin, host, **closed)
    assert show(member, boot_anywhere(member))["status"] == "ERROR"
    change(admin, host, **opened)
    assert show(member, boot_anywhere(member))["status"] == "ACTIVE"


def test_racing_changes_leave_the_provider_agreeing_with_the_host(admin):
    host = add_host("only")
    for _ in range(3):
        race(*(lambda down=down: change(admin, host, forced_down=down) for down in (True, False) * 2))
        host.refresh_from_db()
        assert (eligibility.DOWN in provider(host).traits) == host.forced_down


def test_a_reason_goes_only_with_disabling(admin):
    host = add_host("only")
    path, api = f"/os-services/{host.service_uuid}", compute(admin)
    api.put(path, {"disabled_reason": "Fans."}, status=400)
    api.put(path, {}, status=400)
    assert (
        api.put(path, {"status": "disabled", "disabled_reason": "Fans."}).json()["service"]["disabled_reason"]
        == "Fans."
    )
    assert api.put(path, {"status": "enabled"}).json()["service"]["disabled_reason"] is None


def test_before_2_53_the_path_names_the_change(admin):
    host = add_host("only")
    named = {"host": "only", "binary": "nova-compute"}
    answer = compute(admin, "2.11").put("/os-services/force-down", named | {"forced_down": True}, status=200)
    assert answer.json() == {"service": named | {"forced_down": True}}
    compute(admin, "2.10").put("/os-services/force-down", named, status=404)
    compute(admin, "2.1").put("/os-services/disable-log-reason", named, status=400)
    compute(admin, "2.1").put("/os-services/disable", named, status=200)
    (listed,) = compute(admin, "2.1").get("/os-services").json()["services"]
    assert (listed["id"], listed["status"], "forced_down" in listed) == (host.pk, "disabled", False)


def test_deleting_a_service_is_refused_while_it_has_servers_and_then_orphans_nothing(
    admin, member, hosts, boot
):
    server = boot(member)
    host = hosts[record(server).host]
    compute(admin).delete(f"/os-services/{host.service_uuid}", status=409)
    delete(member, server)
    compute(admin).delete(f"/os-services/{host.service_uuid}", status=204)
    assert provider(host) is None
    assert not Host.objects.using(host.cell).filter(name=host.name).exists()
    assert add_host(host.name, host.cell).uuid != host.uuid


def test_a_claim_alone_keeps_a_host(admin):
    host = add_host("only")
    consumer = "11111111-1111-4111-8111-111111111111"
    placement.claim(
        placement.Claim(consumer, {str(host.uuid): {"VCPU": 1}}, placement.Owner("p", "u", "INSTANCE"))
    )
    assert consumer in compute(admin).delete(f"/os-services/{host.service_uuid}", status=409).content.decode()


def test_a_worker_is_a_conductor_that_can_be_deleted_only_once_dead(admin, set_option):
    enter_worker("w1")
    (worker,) = compute(admin).get("/os-services").json()["services"]
    assert [worker[key] for key in ("binary", "host", "zone", "state")] == [
        "nova-conductor",
        "w1",
        "internal",
        "up",
    ]
    compute(admin).put(f"/os-services/{worker['id']}", {"status": "disabled"}, status=400)
    compute(admin).delete(f"/os-services/{worker['id']}", status=409)
    set_option(DOWN_AFTER, 0.001)
    compute(admin).delete(f"/os-services/{worker['id']}", status=204)
