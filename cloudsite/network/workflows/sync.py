"""Keeps OVN's northbound database in step with ours.

**Changes.** A request commits a `Change` row with what it changes. A round takes a batch of them, reads those
resources and their dependents as they are now, and writes the difference from the worker's cached copy of OVN
in one OVSDB transaction. Only then does it delete the rows.

**An older write never wins.** A worker may freeze after it has read our database, and a copy may be stale. A
revision on each row would not stop a late create after a delete, nor survive a restore. So one row of ours in
OVN is a fence, and holds a random token. A worker reads the token from its copy *before* it reads our
database, and its transaction commits only if the token is still that, and replaces it. Whatever commits was
therefore read after the commit before it. A batch of changes replaces the token even when there is nothing to
write: a port that was created and deleted needs no write, but a frozen worker may be about to create it.

**Drift.** Every worker that has ever run a round hears of every change in OVN, and suspects the resource
whose row it was, whoever wrote it. Comparing the suspects tells drift from a worker's own writes, so an idle
round has nothing to compare, and it does not matter which worker has the next round. Everything is compared
after a worker connects, and once an hour.

**After a restore** our database is older than OVN, until the audit has repaired it. Meanwhile changes are
applied, but nothing is deleted and nothing is taken for drift.
"""

from importlib.util import find_spec

from cloudsite.core.db import CONTROL
from cloudsite.core.operations.workflow import Abort, Reconciler, WorkClass
from cloudsite.network import backend
from cloudsite.network.store import changes, ovn_state


class SyncOvn(Reconciler):
    """Apply changes to OVN, repair its drift, and copy back its chassis and the statuses of ports."""

    kind = changes.SYNC
    work_class = WorkClass.URGENT
    run_every = 5.0
    _has_more = False

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database == CONTROL and backend.uses_ovn()

    def interval(self) -> float:
        return 0 if self._has_more else super().interval()

    def reconcile(self) -> None:
        if not backend.uses_ovn():
            return  # Its row outlives the setting.
        if find_spec("ovsdbapp") is None:
            missing = "A worker lacks ovsdbapp. Install it with: pip install 'cloudsite[ovn]'"
            with self.transaction():
                ovn_state.report(northbound_error=missing)
            raise Abort(missing)
        from cloudsite.network.workflows.rounds import Round

        self._has_more = Round(self.transaction).run()
