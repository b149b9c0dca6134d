"""A worker freezes in mid-step, is replaced, and wakes after the server has moved on."""

from cloudsite.core.operations.execution import Execution
from cloudsite.core.operations.workflow import LEASE
from compute.drivers.simulator import MIGRATION_SECONDS
from compute.models import SimulatedGuest
from compute.states import Power
from compute.store import simulated_faults as faults
from tests.kit.compute import act, check_books, record
from tests.kit.migrations import migrate
from tests.kit.operations import run_operations, run_step, unfinished


def fall_asleep(set_option):
    """Take the one open operation as it stands, and let others finish it."""
    set_option(LEASE, 0.001)
    (operation,) = unfinished()
    sleeper = Execution(operation, "sleeper")
    assert sleeper.take()
    set_option(LEASE, 20)
    run_step(*unfinished())
    run_operations()
    return sleeper


def test_a_late_rollback_spares_the_guest_that_a_later_migration_brought(admin, boot, hosts, set_option):
    set_option(MIGRATION_SECONDS, 0)
    server = boot(admin, host="cell1-host1")
    faults.inject(hosts["cell1-host1"], "migration", times=1)
    migrate(admin, server)
    while not (work := unfinished()[0]).undoing:
        run_step(work, "sleeper")
    sleeper = fall_asleep(set_option)
    migrate(admin, server)
    run_operations()
    sleeper.advance()
    assert record(server).host == "cell1-host2"
    check_books()


def test_a_late_stop_spares_a_guest_that_was_started_since(admin, boot, set_option):
    server = boot(admin)
    act(admin, server, "os-stop", run=False)
    sleeper = fall_asleep(set_option)
    act(admin, server, "os-start")
    sleeper.advance()
    assert SimulatedGuest.objects.using(record(server).cell).get().power == Power.RUNNING
