"""Delete a volume or a snapshot. It cannot fail: it waits for its back end, and for copies that read it."""

from cloudsite.core.operations.workflow import Next, NoDeadline, step
from cloudsite.volumes.models import Snapshot, Volume
from cloudsite.volumes.store import rows, snapshots, volumes
from cloudsite.volumes.workflows.base import DiskWorkflow

POLL = 0.25


class Delete(DiskWorkflow):
    kind = volumes.DELETE
    allowed_seconds = NoDeadline("It waits for its back end however long that is down.")

    @step(committed=True)
    def remove(self) -> Next:
        if rows.is_being_copied(self.row) or (isinstance(self.row, Volume) and self.row.snapshots.exists()):
            return self.sleep(POLL)
        self.driver.delete(self.row.disk)
        with self.transaction():
            volumes.forget(self.row)
            return self.done()


class DeleteSnapshot(Delete):
    kind = snapshots.DELETE
    model = Snapshot
