"""Run the engine by hand, in the test's thread, to set a scene or to stop between two steps.

This is the real engine on the real rows. Races and faults between processes need `workers`.
"""

import logging
import time
from contextlib import contextmanager

from django.db.models.functions import Now

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells
from cloudsite.core.operations import actions
from cloudsite.core.operations.execution import Execution, after
from cloudsite.core.operations.workflow import Next, Reconciler, kinds

WORKER = "test-worker"


def unfinished(*, reconcilers=False, **which):
    """The open operations of every database that answers, without the reconcilers unless asked."""
    periodic = [] if reconcilers else [kind for kind, each in kinds.items() if issubclass(each, Reconciler)]
    found = []
    for database in (CONTROL, *cells.names()):
        try:
            found += actions.unfinished(database, **which).exclude(kind__in=periodic).order_by("pk")
        except DatabaseUnavailable:
            continue
    return found


def run_step(operation, worker=WORKER):
    """Take an operation, due or not, as a worker taking over would, and run one step of it."""
    actions.unfinished(operation.database, pk=operation.pk).update(lease_until=after(-1), run_at=Now())
    operation.refresh_from_db()
    execution = Execution(operation, worker)
    if operation.finished_at is None and execution.take():
        execution.advance()
    operation.refresh_from_db()


def run_operations(*, within=5.0, until=None, **which):
    """Run matching work until none is due `within` that many seconds, or `until()` holds.

    Sleeps are cut short. A step that fails unexpectedly fails the test.
    """
    gives_up_at = time.monotonic() + 60
    with failing_on_surprises():
        while due := unfinished(run_at__lte=after(within), **which):
            assert time.monotonic() < gives_up_at, f"Never ended: {[(o.kind, o.step, o.error) for o in due]}"
            for operation in due:
                if until and until():
                    return
                _run(operation, until)


def run_until(step, subject):
    """Run work until the subject's operation is about to take that step, and return it."""
    run_operations(until=lambda: unfinished(subject=subject, step=step))
    (operation,) = unfinished(subject=subject, step=step)
    return operation


def start_round(workflow, database=CONTROL):
    """Make a reconciler due now, and run nothing."""
    actions.start(workflow, workflow.kind, database=database, key=workflow.kind)
    actions.wake(database, subject=workflow.kind)


def reconcile(workflow, database=CONTROL):
    """One round of a reconciler."""
    with failing_on_surprises():
        run_step(actions.start(workflow, workflow.kind, database=database, key=workflow.kind))


def _run(operation, until):
    execution = Execution(operation, operation.owner or WORKER)
    if execution.take():
        while execution.advance() is Next.GO_ON:
            if until and until():
                return
        if execution.sleeping_for:
            time.sleep(0.01)


@contextmanager
def failing_on_surprises():
    class Surprises(logging.Handler):
        def emit(self, record):
            if record.exc_info and record.exc_info[1]:
                raise Surprise(record.getMessage()) from record.exc_info[1]

    log, handler = logging.getLogger("cloudsite.core.operations.execution"), Surprises()
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


class Surprise(AssertionError):
    """A step raised something other than `Abort` or a `CloudError`."""
