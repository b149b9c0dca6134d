"""Live migrations for the in-process cloud.

stall(hosts["cell1-host1"])                 # Migrations that leave it never converge.
first, second = (migrate(admin, server) for server in servers)
advance()                                   # The first is running, and the second queued.
abort(admin, second)
"""

from compute.models import Migration
from compute.store import simulated_faults as faults
from tests.kit.compute import act, compute, record
from tests.kit.operations import run_operations, unfinished


def migrate(admin, server, host=None, *, version="2.96", status=202, **arguments):
    """Ask for a live migration, and run nothing. Returns its row, or the response if it is refused."""
    arguments = {"host": host, "block_migration": "auto"} | arguments
    response = act(admin, server, "os-migrateLive", arguments, version=version, status=status, run=False)
    return latest(server) if status == 202 else response


def latest(server):
    return Migration.objects.using(record(server).cell).filter(server_id=server).latest("pk")


def path_of(migration):
    return f"/servers/{migration.server_id}/migrations/{migration.pk}"


def abort(person, migration, *, version="2.96", status=202):
    return compute(person, version).delete(path_of(migration), status=status)


def statuses(*migrations):
    for migration in migrations:
        migration.refresh_from_db()
    return [migration.status for migration in migrations]


def stall(host):
    faults.inject(host, "migration", faults.Effect.IGNORE)


def advance():
    """Run the work until all that is left of it is asleep: running, or waiting its turn."""
    while True:
        run_operations(within=0.05)
        if not [each for each in unfinished() if each.step == "prepare" and not each.attempts]:
            return
