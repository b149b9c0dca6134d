"""The audit's background work: the repair of a living server, and the watch for restored databases."""

from cloudsite.audit.diagnosis import diagnose
from cloudsite.audit.store import restores
from cloudsite.audit.store.server_records import scan
from cloudsite.audit.store.servers import mend
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import CloudError
from cloudsite.core.operations.workflow import Abort, Next, Reconciler, step
from compute.states import State, Task, Transition
from compute.workflows.server import ServerWorkflow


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
    """Exchange marks with each cell, and put on hold a database that has gone back in time."""

    kind = "audit.watch_for_restores"
    run_every = 5.0

    def reconcile(self) -> None:
        restores.watch()
