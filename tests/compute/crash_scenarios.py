from uuid import UUID

import pytest

from cloudsite.core.db import DatabaseUnavailable
from compute.actions import boot as booting
from compute.actions.deletion import RECLAIM_INTERVAL
from compute.drivers import driver_for
from compute.drivers import simulated_faults as faults
from compute.models import Host
from compute.workflows.inspection import Inspect
from compute.workflows.security import EnforceRules
from compute.workflows.survey import Survey
from tests.kit.compute import act, check_books, delete, record, show
from tests.kit.crashes import invariant, scenario

invariant(check_books)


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
    yield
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
    Survey.start_on(host.cell, host.name)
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
