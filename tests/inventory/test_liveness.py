from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.db.models import Cell
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import Process
from compute.drivers.simulator import Effect
from compute.store import eligibility
from compute.store import simulated_faults as faults
from compute.store.simulated_faults import EVERY_CALL
from compute.workflows.hosts import CHECK_INTERVAL, CheckHosts
from compute.workflows.pings import CHECK_TIMEOUT
from placement import service as placement
from tests.kit.cloud import FROZEN_CELL_TIMEOUT
from tests.kit.compute import compute, show
from tests.kit.hosts import add_host, enter_worker
from tests.kit.operations import reconcile
from tests.kit.waiting import eventually


def down(admin):
    members.refresh()
    services = compute(admin).get("/os-services?binary=nova-compute", status=200).json()["services"]
    return {service["host"] for service in services if service["state"] == "down"}


def test_a_host_that_stops_answering_goes_down_and_comes_back(admin, hosts):
    enter_worker()
    host = hosts["cell1-host1"]
    faults.inject(host, EVERY_CALL, Effect.UNREACHABLE)
    reconcile(CheckHosts, "cell1")
    assert down(admin) == {host.name}
    assert eligibility.DOWN in placement.cloud().provider(str(host.uuid)).traits
    faults.clear(host)
    reconcile(CheckHosts, "cell1")
    assert down(admin) == set()
    assert eligibility.DOWN not in placement.cloud().provider(str(host.uuid)).traits


def test_one_lost_ping_does_not_take_a_host_down(admin, hosts):
    enter_worker()
    faults.inject(hosts["cell1-host1"], "ping", Effect.UNREACHABLE, times=1)
    reconcile(CheckHosts, "cell1")
    assert down(admin) == set()


def test_hung_hosts_go_down_together_and_hold_up_no_other(admin, set_option):
    set_option(CHECK_TIMEOUT, 1)
    enter_worker()
    *hung, recovering = (add_host(name) for name in "abcd")
    faults.inject(recovering, EVERY_CALL, Effect.UNREACHABLE)
    reconcile(CheckHosts, "cell1")
    faults.clear(recovering)
    for host in hung:
        faults.inject(host, EVERY_CALL, Effect.HANG)
    reconcile(CheckHosts, "cell1")
    assert down(admin) == set("abc")
    for host in hung:
        faults.clear(host)


def test_a_check_of_healthy_simulated_hosts_costs_the_same_however_many(cloud):
    def cost():
        with cloud.queries() as queries:
            reconcile(CheckHosts, "cell1")
        return len(queries)

    add_host("first")
    cost()
    one = cost()
    for number in range(10):
        add_host(f"host{number}")
    assert cost() == one


def test_a_host_whose_cell_has_no_worker_is_not_up(admin, hosts):
    assert down(admin) == hosts.keys()
    enter_worker(databases=[CONTROL, "cell1"])
    assert down(admin) == {"cell2-host1", "cell2-host2"}
    assert eligibility.closed_cells() == {"cell2": "has no worker"}


def test_a_cell_that_its_workers_have_lost_is_closed_to_every_process(cloud):
    enter_worker()
    Process.objects.update(started_at=F("started_at") - timedelta(minutes=1))
    Cell.objects.filter(name="cell2").update(last_contact=F("created_at") - timedelta(minutes=1))
    members.refresh()
    cells.refresh()
    assert eligibility.closed_cells() == {"cell2": "is down"}


def test_boots_succeed_when_the_control_database_returns_with_every_contact_stale(member, boot):
    enter_worker()
    Process.objects.update(started_at=F("started_at") - timedelta(minutes=1))
    Cell.objects.update(last_contact=F("created_at") - timedelta(minutes=1))
    members.refresh()
    cells.refresh()
    assert show(member, boot(member))["status"] == "ACTIVE"


@pytest.mark.live
def test_a_real_worker_goes_on_checking_hosts_beside_a_frozen_cell(
    fragile_cloud, admin, hosts, workers, set_option
):
    set_option(CHECK_INTERVAL, 0.2)
    workers.start("worker", cell_timeout=FROZEN_CELL_TIMEOUT)
    with fragile_cloud.outage("cell2", "frozen"):
        faults.inject(hosts["cell1-host2"], EVERY_CALL, Effect.UNREACHABLE)
        eventually(lambda: down(admin) == {"cell1-host2"}, "only the dead host to be down")
    assert down(admin) == {"cell1-host2"}
    back = timezone.now()
    eventually(Cell.objects.filter(name="cell2", last_contact__gt=back).exists, "the worker to note it")
