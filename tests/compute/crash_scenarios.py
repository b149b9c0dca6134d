import itertools
import sys
from collections import defaultdict
from dataclasses import asdict
from datetime import timedelta
from uuid import UUID

import pytest
from django.utils import timezone

from cloudsite.core.db import DatabaseUnavailable, cells
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import after
from cloudsite.images.models import Image, Status
from cloudsite.network import service as networking
from compute.actions import boot as booting
from compute.actions import snapshots
from compute.models import Drain, Host, InstanceMapping, Server, SimulatedGuest
from compute.states import Power, State
from compute.store import simulated_faults as faults
from compute.store.drivers import BACKENDS, driver_for
from compute.store.servers import update_server
from compute.workflows.deletion import RECLAIM_INTERVAL, Reclaim
from compute.workflows.guest_sync import StartGuestSyncs, SyncGuests
from compute.workflows.hosts import Inspect
from compute.workflows.purge import PurgeCell
from compute.workflows.security import AnnounceRules, EnforceRules, WatchRules
from compute.workflows.server import guest_of, size_of
from tests.compute.actions.looking import images_of
from tests.kit.chassis import StandIn
from tests.kit.compute import act, check_books, delete, record, show
from tests.kit.crashes import OutOfTime, closing_check, invariant, scenario, upkeep, watch
from tests.kit.operations import reconcile, run_operations, start_round, unfinished
from tests.network.building import Neutron

_ports = itertools.count(1000)

invariant(check_books)


def servers_and_guests():
    """Each server that is not deleted, with its guests by host."""
    for cell in cells.names():
        guests = defaultdict(dict)
        for guest in SimulatedGuest.objects.using(cell):
            guests[guest.uuid][guest.host] = guest
        for server in Server.objects.using(cell).exclude(state=State.DELETED):
            yield server, guests[server.uuid]


@closing_check
def guests_are_as_their_servers_say():
    for server, guests in servers_and_guests():
        if guest := guests.get(server.host):
            assert guest.size == asdict(size_of(server.local_size))
            assert sorted(guest.port_ids) == sorted(networking.port_ids(str(server.uuid)))
            if server.state in (State.SHELVED, State.SOFT_DELETED):
                assert guest.power == Power.SHUTDOWN, f"{server.uuid} is {server.state}, and runs."


@watch
def no_disk_is_lost():
    """`check_books` lets a server in ERROR have no guest. Only a rebuild was asked to discard one."""

    def with_a_disk():
        shelves = {str(image.pk) for image in Image.objects.filter(status=Status.ACTIVE)}
        return {
            str(server.uuid): bool(guests) or str(server.shelf_image_id) in shelves
            for server, guests in servers_and_guests()
        }

    rebuilding = {operation.subject for operation in unfinished(kind="compute.rebuild")}
    had = {server for server, has in with_a_disk().items() if has} - rebuilding

    def check():
        assert {server for server, has in with_a_disk().items() if not has} & had == set()

    return check


@upkeep
def survey_the_hosts():
    """An undo does not ask whether its guest did stop or start. The host is right about power."""
    for cell in ("cell1", "cell2"):
        reconcile(StartGuestSyncs, cell)
    run_operations()


def treat_as_real(host, monkeypatch):
    """Some reconcilers pass over simulated hosts. This one is the simulator under another name."""
    monkeypatch.setitem(BACKENDS, "stand-in", StandIn())
    Host.objects.using(host.cell).filter(pk=host.pk).update(driver="stand-in")


def boot_undelivered(person, boot, **fields):
    """As when the API loses the cell just after the boot has committed."""

    def lose_cell(delivery):
        raise DatabaseUnavailable(delivery.data["cell"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(booting, "deliver_now", lose_cell)
        return boot(person, run=False, **fields)


@scenario("compute.deliver", "compute.spawn")
def boot_a_server(member, boot):
    server = boot_undelivered(member, boot)
    yield
    assert show(member, server)["status"] == "ACTIVE"
    assert record(server).actions.count() == 1


@scenario("compute.spawn")
def boot_on_a_second_host(member, boot, hosts):
    server = boot(member, run=False)
    first = record(server).host
    faults.inject(hosts[first], "spawn")
    try:
        yield
    finally:
        faults.clear(hosts[first])
    assert show(member, server)["status"] == "ACTIVE"
    assert record(server).host != first


@scenario("compute.spawn")
def boot_fails_on_every_host(member, boot, hosts):
    for host in hosts.values():
        faults.inject(host, "spawn")
    server = boot(member, run=False)
    yield
    assert show(member, server)["status"] == "ERROR"


@scenario("compute.deliver", "compute.spawn", "compute.delete")
def delete_in_mid_boot(member, boot, hosts):
    server = boot_undelivered(member, boot)
    for name in ("cell1-host1", "cell2-host1"):
        faults.inject(hosts[name], "spawn")
    yield lambda: delete(member, server, run=False)
    assert record(server).state == "deleted"


@scenario("compute.stop", "compute.start", "compute.soft_reboot", "compute.hard_reboot")
def change_power(member, boot):
    stopping, starting, soft, hard = servers = [boot(member) for _ in range(4)]
    act(member, starting, "os-stop")
    act(member, stopping, "os-stop", run=False)
    act(member, starting, "os-start", run=False)
    act(member, soft, "reboot", {"type": "SOFT"}, run=False)
    act(member, hard, "reboot", {"type": "HARD"}, run=False)
    yield
    assert [record(server).status for server in servers] == ["SHUTOFF", "ACTIVE", "ACTIVE", "ACTIVE"]


@scenario("compute.suspend", "compute.resume")
def suspend_and_resume(member, boot):
    going, returning = boot(member), boot(member)
    act(member, returning, "suspend")
    act(member, going, "suspend", run=False)
    act(member, returning, "resume", run=False)
    yield
    assert [record(going).status, record(returning).status] == ["SUSPENDED", "ACTIVE"]


@scenario("compute.soft_delete", "compute.restore")
def soft_delete_and_restore(member, boot, set_option):
    set_option(RECLAIM_INTERVAL, 3600)
    going, returning = boot(member), boot(member)
    delete(member, returning)
    delete(member, going, run=False)
    act(member, returning, "restore", run=False)
    yield
    assert [record(going).status, record(returning).status] == ["SOFT_DELETED", "ACTIVE"]


@scenario("compute.restore", "compute.delete")
def force_delete_in_mid_restore(member, boot, set_option):
    set_option(RECLAIM_INTERVAL, 3600)
    server = boot(member)
    delete(member, server)
    act(member, server, "restore", run=False)
    yield lambda: act(member, server, "forceDelete", run=False)
    assert record(server).state == "deleted"


@scenario("compute.survey")
def survey_a_host(member, boot, hosts):
    server = boot(member)
    host = hosts[record(server).host]
    driver_for(host).power_off(UUID(server))
    SyncGuests.start_on(host.cell, host.name)
    yield
    assert record(server).status == "SHUTOFF"
    assert record(server).actions.filter(name="stop").count() == 1


@scenario("compute.enforce_rules", "compute.inspect_host")
def look_after_a_host(member, boot, hosts):
    server = boot(member)
    host = hosts[record(server).host]
    Host.objects.using(host.cell).update(warnings=["Something was wrong."])
    EnforceRules.start_on(host.cell, host.name)
    Inspect.start_on(host.cell, host.name)
    yield
    host.refresh_from_db()
    assert record(server).enforced_rules
    assert host.warnings == []


@scenario("compute.survey_hosts", "compute.survey")
def survey_the_hosts_that_are_out_of_step(admin, boot, hosts):
    stopped, deleted = boot(admin, host="cell1-host1"), boot(admin, host="cell1-host2")
    driver_for(hosts["cell1-host1"]).power_off(UUID(stopped))
    orphan = guest_of(record(deleted))
    delete(admin, deleted)
    driver_for(hosts["cell1-host2"]).spawn(orphan)
    start_round(StartGuestSyncs, "cell1")
    try:
        yield
    except OutOfTime:
        survey_the_hosts()  # The next round makes up for it.
    assert record(stopped).status == "SHUTOFF"
    assert record(stopped).actions.filter(name="stop").count() == 1
    assert driver_for(hosts["cell1-host2"]).observe(orphan.uuid) is None


def change_a_rule(admin, boot, host, monkeypatch):
    """Returns a server, and the digest of the rules that its host was given before the change."""
    treat_as_real(host, monkeypatch)
    neutron, server = Neutron(admin), boot(admin, host=host.name)
    reconcile(WatchRules, host.cell)
    operations.unfinished(host.cell, kind=WatchRules.kind).update(run_at=after(3600))
    run_operations()
    (group,) = neutron.list("security_group", f"project_id={admin.project_id}")
    neutron.create(
        "security_group_rule",
        security_group_id=group["id"],
        direction="ingress",
        protocol="tcp",
        port_range_min=(port := next(_ports)),
        port_range_max=port,
    )
    return server, record(server).enforced_rules


def check_rules_are_enforced(admin, server, earlier):
    assert earlier and record(server).enforced_rules not in (earlier, "", None)
    reconcile(WatchRules, record(server).cell)
    assert unfinished(kind=EnforceRules.kind) == []
    delete(admin, server)


@scenario("compute.watch_rules", "compute.enforce_rules")
def notice_a_changed_rule(admin, boot, hosts, monkeypatch):
    server, earlier = change_a_rule(admin, boot, hosts["cell1-host1"], monkeypatch)
    start_round(WatchRules, "cell1")
    yield
    check_rules_are_enforced(admin, server, earlier)


@scenario("compute.announce_rules", "compute.watch_rules", "compute.enforce_rules")
def announce_a_changed_rule(admin, boot, hosts, monkeypatch):
    """Both reconcilers rest for an hour, so only the change can wake them."""
    reconcile(AnnounceRules)
    server, earlier = change_a_rule(admin, boot, hosts["cell1-host1"], monkeypatch)
    yield
    check_rules_are_enforced(admin, server, earlier)


@scenario("compute.reclaim", "compute.delete")
def reclaim_servers_that_are_due(admin, boot, set_option):
    """The owner of the second asks for it back meanwhile, and either has it or is refused."""
    set_option(RECLAIM_INTERVAL, 3600)
    due, wanted, _ = servers = [boot(admin, host="cell1-host1", run=False) for _ in range(3)]
    run_operations()
    for server in servers:
        delete(admin, server, run=False)
    run_operations()
    for server in (due, wanted):
        update_server(record(server), deleted_at=timezone.now() - timedelta(hours=2))
    start_round(Reclaim, "cell1")
    answers = []
    yield lambda: answers.append(act(admin, wanted, "restore", status=None, run=False).status_code)
    ending = {202: "ACTIVE", 404: "DELETED", 409: "DELETED"}[answers[0]]
    assert [record(server).status for server in servers] == ["DELETED", ending, "SOFT_DELETED"]
    assert record(due).actions.filter(name="delete").count() == 2, "Its owner's, and one to reclaim it."


@scenario("compute.purge")
def purge_a_cell(admin, boot):
    old, recent = boot(admin, host="cell1-host1", run=False), boot(admin, host="cell1-host1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(snapshots, "begin", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            act(admin, recent, "createImage", {"name": "abandoned"})
    delete(admin, old, run=False), delete(admin, recent)
    long_ago = timezone.now() - timedelta(days=365)
    update_server(record(old), deleted_at=long_ago)
    Drain.objects.using("cell1").create(host="old", user_id="admin", finished_at=long_ago)
    Image.objects.filter(name="abandoned").update(updated_at=long_ago)
    start_round(PurgeCell, "cell1")
    yield
    for rows in (Server.objects.using("cell1"), InstanceMapping.objects):
        assert [str(row.pk) for row in rows.filter(pk__in=(old, recent))] == [recent]
    assert not Drain.objects.using("cell1").exists()
    assert images_of(recent) == []
