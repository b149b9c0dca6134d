"""The Image service's background work."""

from cloudsite.core.operations.workflow import Reconciler, WorkClass
from cloudsite.images.store import images


class Sweep(Reconciler):
    """Remove the files that a crash left behind, in a delete or when one upload replaced another."""

    kind = "images.sweep"
    work_class = WorkClass.BULK
    run_every = 3600.0

    def reconcile(self) -> None:
        images.remove_unused_files()
