"""Kill and recover the simulated hosts of the in-process cloud.

def test_comes_back(member, cell, boot_on):
    server = boot_on(cell[0])       # Protected. `cell` is three hosts of cell1, each with a simulated BMC.
    kill(cell[0])                   # Or `cut_off`, under which its guests run on.
    recover()                       # Checks the hosts, and runs the work until it ends or waits.
    assert record(server).host != cell[0].name
"""

import pytest

from baremetal.actions import nodes
from baremetal.models import Node
from baremetal.states import Power as NodePower
from baremetal.store import drivers
from baremetal.store.simulator import FakeMachine
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import SYSTEM
from compute.actions.hosts import change_host
from compute.drivers.simulator import Effect
from compute.models import Recovery, SimulatedGuest
from compute.states import Power
from compute.store import recoveries
from compute.store import simulated_faults as faults
from compute.workflows.hosts import CheckHosts
from compute.workflows.recovery import CONFIRM_SECONDS, LOOK_SECONDS
from tests.kit.hosts import add_host
from tests.kit.operations import reconcile, run_operations, unfinished

PROTECTED = {"HA_Enabled": "True"}


def add_host_with_bmc(name, cell="cell1", **fields):
    host = add_host(name, cell, **fields)
    node = nodes.enrol(SYSTEM, {"name": f"{name}-bmc", "driver": "fake-hardware"})
    FakeMachine(drivers.describe(node)).switch(NodePower.ON)
    return change_host(SYSTEM, host.name, {"node": node.name})


def bmc_of(host):
    return FakeMachine(drivers.describe(Node.objects.get(host=host.name)))


def kill(*hosts):
    for host in hosts:
        bmc_of(host).switch(NodePower.OFF)


def cut_off(*hosts):
    for host in hosts:
        faults.inject(host, faults.EVERY_CALL, Effect.UNREACHABLE)


def recover(cell="cell1", **options):
    """A recovery that is held, or waits, is looked at once more."""
    reconcile(CheckHosts, cell)
    operations.wake(cell, kind=recoveries.KIND)
    run_operations(**options)


def lose_the_answer_to_the_restart(server, hosts):
    """Its new host, which this returns, runs the guest and is cut off before it can say so."""
    recover(until=lambda: unfinished(subject=server, step="arrive"))
    operations.unfinished("cell1", subject=server).update(step="spawn")
    [second] = [each for each in hosts if [each.name] == running_on(server)]
    cut_off(second)
    return second


def recovery_of(host):
    return Recovery.objects.using(host.cell).filter(host=host.name).order_by("pk").last()


def state_of(host):
    host.refresh_from_db()
    return host.state


def running_on(server, cell="cell1"):
    """The names of the hosts that run a guest of it."""
    guests = SimulatedGuest.objects.using(cell).filter(uuid=server, power__in=(Power.RUNNING, Power.PAUSED))
    return sorted(guests.values_list("host", flat=True))


@pytest.fixture
def no_waiting(set_option):
    """A host is fenced at its first look, and one that is held is looked at only when a test says."""
    set_option(CONFIRM_SECONDS, 0)
    set_option(LOOK_SECONDS, 600)


@pytest.fixture
def cell(cloud, no_waiting):
    return [add_host_with_bmc(f"host{number}") for number in (1, 2, 3)]


@pytest.fixture
def boot_on(admin, boot_anywhere):
    """The admin's server, protected by its metadata unless that is given."""
    return lambda host, metadata=PROTECTED, **fields: boot_anywhere(
        admin, host=host.name, metadata=metadata, **fields
    )
