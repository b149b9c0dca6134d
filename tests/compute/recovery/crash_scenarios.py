import itertools

from baremetal.models import Node
from baremetal.store.simulator import BmcFault
from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import SYSTEM
from compute.actions import drains
from compute.actions.hosts import change_host, remove_host
from compute.models import HostMapping
from compute.store import bmcs
from compute.store import simulated_faults as faults
from compute.workflows.bmc_checks import CheckBmcs
from compute.workflows.hosts import CheckHosts
from tests.baremetal.building import make_node
from tests.kit.compute import record, root_on_volume
from tests.kit.crashes import OutOfTime, scenario
from tests.kit.failures import (
    add_host_with_bmc,
    bmc_of,
    cut_off,
    kill,
    recover,
    recovery_of,
    running_on,
    state_of,
)
from tests.kit.hosts import add_host
from tests.kit.operations import reconcile, run_operations, start_round

_names = (f"spare{number}" for number in itertools.count())


def mend(host):
    recover()
    faults.clear(host)
    drains.restore(SYSTEM, host.name)
    recover()


@scenario("compute.recover_host", "baremetal.fence_host")
def recover_a_host_that_is_cut_off(cell, boot_on, storage, image):
    host, server = cell[0], boot_on(cell[0], {}, **root_on_volume(image))
    cut_off(host)
    reconcile(CheckHosts, "cell1")
    try:
        yield
        assert (state_of(host), recovery_of(host).status) == ("fenced", "done")
        assert running_on(server) == [record(server).host] != [host.name]
        assert record(server).migrations.count() == 1
    except OutOfTime:
        assert (state_of(host), recovery_of(host).hold, record(server).host) == (
            "unreachable",
            "bmc",
            host.name,
        )
    mend(host)


@scenario("compute.restore_host", "baremetal.power_host_on")
def restore_a_fenced_host(cell, boot_on):
    host, moved, stays = cell[0], boot_on(cell[0]), boot_on(cell[0], {})
    kill(host)
    recover()
    drains.restore(SYSTEM, host.name)
    try:
        yield
    except OutOfTime:
        mend(host)
        return
    assert (state_of(host), running_on(stays), running_on(moved)) == ("up", [host.name], [record(moved).host])


@scenario("baremetal.link_host")
def link_a_host_whose_command_died():
    host, node = add_host(next(_names)), make_node()
    data = {"name": host.name, "node": str(node.uuid), "is_real": False}
    operations.start("baremetal.link_host", host.uuid, database=CONTROL, data=data)
    yield
    assert Node.objects.get(host=host.name) == node
    assert change_host(SYSTEM, host.name, {"node": str(node.uuid)}).node_uuid == node.uuid


@scenario("baremetal.simulate_host_bmcs")
def give_a_simulated_host_a_bmc_though_its_command_died():
    host = add_host(next(_names))
    data = {"hosts": {str(host.uuid): host.name}}
    operations.start("baremetal.simulate_host_bmcs", host.uuid, database=CONTROL, data=data)
    yield
    node = Node.objects.get(host=host.name)
    assert (node.name, node.instance_uuid, node.power_state) == (f"{host.name}-bmc", host.uuid, "power on")


@scenario("baremetal.unlink_hosts")
def free_the_node_of_a_removed_host():
    host = add_host_with_bmc(next(_names))
    remove_host(SYSTEM, HostMapping.objects.get(name=host.name))
    yield
    assert Node.objects.values_list("host", "instance_uuid").get(uuid=host.node_uuid) == (None, None)


@scenario("compute.check_bmcs", "baremetal.read_host_bmcs")
def find_a_dead_bmc():
    host = add_host_with_bmc(next(_names))
    bmc_of(host).inject(BmcFault.DEAD)
    bmcs.write(host, bmc_checked_at=None)
    start_round(CheckBmcs, "cell1")
    yield
    for _ in range(3):
        reconcile(CheckBmcs, "cell1")
        run_operations()
    host.refresh_from_db()
    assert "does not answer" in host.bmc_problem
    change_host(SYSTEM, host.name, {"node": None})
    reconcile(CheckBmcs, "cell1")  # It takes in the last reading.
