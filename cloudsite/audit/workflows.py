"""The audit's background work: the repair of a living server, and the watch for restored databases."""

import logging

from baremetal.store.restoring import hold_nodes
from cloudsite.audit.diagnosis import diagnose
from cloudsite.audit.store.server_records import scan
from cloudsite.audit.store.servers import mend
from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells
from cloudsite.core.errors import CloudError
from cloudsite.core.operations.workflow import Abort, Next, Reconciler, step
from compute.states import State, Task, Transition
from compute.store import restore_counters, restoring
from compute.workflows.server import ServerWorkflow

log = logging.getLogger(__name__)


class Repair(ServerWorkflow):
    """A server's lock across databases is its task, so a repair holds that like any other action.

    Its data holds the `finding`'s id, the `hosts` to ask and the server's `action_before` this one.
    It sets `repaired` if the finding still held.
    """

    kind = "audit.repair"
    transition = Transition("repair", frozenset(State) - {State.DELETED}, Task.REPAIRING, needs_host=False)
    event = "audit_repair_instance"

    @step
    def mend(self) -> Next:
        seen = scan([self.subject], on_hosts=self.data["hosts"])
        records = seen.of(self.subject)
        before = self.data.get("action_before", self.action_id)
        records.rows = [row._replace(task=None, action_id=before) for row in records.rows]
        for finding in diagnose(records, seen):
            if finding.id == self.data["finding"]:
                self.fence()
                try:
                    mend(finding.kind, self.server, records, seen)
                except DatabaseUnavailable:
                    raise
                except CloudError as refusal:
                    raise Abort(refusal.message) from refusal
                self.data["repaired"] = True
        return self.conclude()

    def undo(self) -> Next:
        # The reason may name hosts, so the owner's log gets none.
        with self.transaction():
            self.change_server(task=None)
            self.log_event("The repair failed.")
            return self.done()


class WatchForRestores(Reconciler):
    """Exchange counters with each cell, and put on hold a database that has gone back in time."""

    kind = "audit.watch_for_restores"
    run_every = 5.0

    def reconcile(self) -> None:
        """A cell that was awaited is left to the audit, so that its return does not stop everyone's boots."""
        comparisons = restore_counters.compare(cells.refresh())
        restore_counters.exchange(comparisons)
        for database in {
            name for each in comparisons for name in each.behind if name != CONTROL or not each.ours.awaited
        }:
            if put_on_hold(database):
                log.error(
                    "Database %s has gone back in time, and is on hold. Run `audit --repair`.", database
                )


def put_on_hold(database: str) -> bool:
    """For a database that is behind the others, though `restore` did not put it there. False if it is not."""
    lagging = [each for each in restore_counters.compare(cells.refresh()) if database in each.behind]
    if not lagging:
        return False
    if database != CONTROL:
        restoring.prepare_cell(database)
        return True
    if not all(each.ours.awaited for each in lagging):  # Or else this restore is known already.
        hold_nodes()
    restoring.prepare_control(located=())
    return True
