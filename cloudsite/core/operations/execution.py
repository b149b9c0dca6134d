"""One worker's hold on one operation.

Taking a row raises its epoch by compare-and-swap, and each later write names that epoch. A worker that
was paused past its lease and replaced therefore changes nothing: its write matches no row, and the
transaction around it rolls back. That write comes last in the transaction, so workers lock a subject
before its operation, as actions do, and the two cannot deadlock.

Each write also names the count of wakes that the worker has seen. A wake or a request to cancel that
arrives during a step is thus noticed at its end, and never slept through.

A hypervisor knows nothing of epochs, so drivers call `confirm_lease` before each call to one. That stops a
worker which was paused anywhere but between those two lines.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat, Now
from django.utils import timezone

from cloudsite.core import context
from cloudsite.core.db import CONTROL, DatabaseUnavailable, on_commit, transaction, using_cell, writes
from cloudsite.core.errors import CloudError
from cloudsite.core.operations import outbox, waking
from cloudsite.core.operations.models import Operation, State, after
from cloudsite.core.operations.workflow import Abort, Next, Reconciler, current_execution, kinds

log = logging.getLogger(__name__)

OUTAGE_RETRY = 1.0
LONGEST_BACKOFF = 30.0
CLOCK_SLACK = timedelta(minutes=1)
"""The database decides whether a deadline has passed. It is asked once our own clock is this near."""


class Superseded(BaseException):
    """The row is no longer this worker's. Not an `Exception`, so that no step catches it by accident."""


def available_to(worker: str) -> Q:
    """Rows that nobody holds, that this worker held before it restarted, or whose holder fell silent."""
    kept = [kind for kind, workflow in kinds.items() if not workflow.adoptable()]
    lapsed = Q(lease_until__lt=Now()) & ~Q(kind__in=kept)
    return Q(owner=None) | Q(owner=worker) | lapsed


def due(worker: str) -> QuerySet[Operation]:
    """Rows that this worker may run now, oldest first. Work from a newer release is left alone."""
    known = [f"{kind} {step}" for kind, workflow in kinds.items() for step in workflow.steps]
    return (
        Operation.objects.alias(work=Concat("kind", Value(" "), "step"))
        .filter(available_to(worker), finished_at=None, run_at__lte=Now(), work__in=known)
        .order_by("run_at", "pk")
    )


class Execution:
    def __init__(self, operation: Operation, worker: str) -> None:
        self.operation = operation
        self.worker = worker
        self.workflow = kinds[operation.kind]
        self.sleeping_for: float | None = None
        self.sure_until = 0.0
        """The monotonic time at which half of the lease is over."""
        self._woken = False
        self._fenced = False

    def run(self, stopping: Callable[[], bool] = lambda: False) -> bool:
        """Take the row, and run its steps until it sleeps or ends. False if another worker was quicker."""
        if not self.take():
            return False
        while self.advance() is Next.GO_ON:
            if stopping():
                self.hand_back()
                break
        return True

    def announce_return(self) -> None:
        """After `run`: if the work sleeps, see that it is taken up again on time."""
        if self.sleeping_for is None:
            return
        if not issubclass(self.workflow, Reconciler):
            outbox.announce(self.operation, self.sleeping_for)
        elif sweep := outbox.sweepers.get(self.operation.database):
            sweep(self.sleeping_for)  # A message for each round would be most of an idle cloud's work.

    def take(self) -> bool:
        """Become the row's holder, unless it has changed hands since it was read."""
        free = self.operation.owner in (None, self.worker)
        swap = self._update if free else self._row().filter(lease_until__lt=Now()).update
        epoch = self.operation.epoch + 1
        if not self._lease(partial(swap, epoch=epoch, owner=self.worker)):
            return False
        self.operation.epoch, self.operation.owner = epoch, self.worker
        return True

    def renew_lease(self) -> bool:
        return self._lease(partial(self._update, {"owner": self.worker}))

    def confirm_lease(self) -> None:
        if time.monotonic() > self.sure_until and not self.renew_lease():
            raise Superseded

    def hand_back(self) -> None:
        """Let go between two steps, for any worker to go on at once."""
        self._update(owner=None, lease_until=None, epoch=self.operation.epoch + 1)
        self.sleeping_for = 0

    def advance(self) -> Next:
        """Run one step, or `undo`, and record the outcome."""
        operation = self.operation
        request = context.RequestContext(operation.request_id, operation.user_id, operation.project_id)
        cell = nullcontext() if operation.database == CONTROL else using_cell(operation.database)
        try:
            with context.setting(current_execution, self), context.serving(request), cell:
                try:
                    return self._attempt()
                except Exception as error:
                    return self._recover(error)
        except Superseded:
            log.info("%s %s is no longer %s's", operation.kind, operation.subject, self.worker)
            self.sleeping_for = None
            return Next.LET_GO

    def move_to(self, step: str) -> Next:
        self._record(step=step, attempts=0, error="")
        return Next.GO_ON

    def sleep(self, seconds: float, **changes: Any) -> Next:
        """Let go of the row until later."""
        settled = {"attempts": 0} if self.operation.undoing else {"attempts": 0, "error": ""}
        self._record(sleep_for=seconds, **(settled | changes))
        return Next.LET_GO

    def finish(self, state: str) -> Next:
        cleared: dict[str, Any] = {"error": ""} if state == State.DONE else {}
        self._record(state=state, finished_at=Now(), owner=None, lease_until=None, **cleared)
        if parent := self.operation.parent_id:
            database = self.operation.database
            on_commit(database, lambda: waking.wake(database, pk=parent))
        fields = {"kind": self.operation.kind, "subject": self.operation.subject, "state": state}
        log.info("%(kind)s %(subject)s: %(state)s", fields, extra={"fields": fields})
        return Next.LET_GO

    def cancel_children(self) -> None:
        waking.request_cancel(self.operation.database, parent_id=self.operation.pk, cancel_requested=False)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._fenced = False
        with transaction(self.operation.database):
            yield
            if not self._fenced:
                self._record()

    def _lease(self, write: Callable[..., int]) -> bool:
        seconds, asked_at = self.workflow.lease_seconds(), time.monotonic()
        if not write(lease_until=after(seconds)):
            return False
        self.sure_until = asked_at + seconds / 2
        return True

    def _attempt(self) -> Next:
        operation = self.operation
        if operation.undoing:
            outcome = self.workflow(self).undo()
        elif not self._committed() and operation.cancel_requested:
            outcome = self._turn_back(State.CANCELLED, "It was cancelled.")
        elif not self._committed() and self._overdue():
            outcome = self._turn_back(State.FAILED, "It did not finish in time.")
        else:
            outcome = self.workflow(self).perform(operation.step)
        if not isinstance(outcome, Next):
            raise TypeError(f"{operation.kind} {operation.step} must end with goto, sleep or done.")
        return outcome

    def _recover(self, error: Exception) -> Next:
        # What the step recorded may have been rolled back, or committed despite the error.
        fresh = self._row().first()
        if fresh is None or fresh.owner != self.worker:
            raise Superseded
        self._woken |= fresh.wakes != self.operation.wakes
        operation = self.operation = fresh
        if isinstance(error, DatabaseUnavailable):
            return self._retry(OUTAGE_RETRY, error.message, operation.attempts)
        may_turn_back = not (operation.undoing or self._committed())
        if isinstance(error, (Abort, *self.workflow.aborts_on)) and may_turn_back:
            return self._turn_back(State.FAILED, str(error))
        expected = isinstance(error, (CloudError, Abort))
        message = str(error) if expected else f"Unexpected {type(error).__name__}; see the worker's log."
        trace = None if expected else error
        log.warning(
            "%s %s failed at %s: %s", operation.kind, operation.subject, operation.step, error, exc_info=trace
        )
        attempts = operation.attempts + 1
        if attempts >= self.workflow.max_attempts and may_turn_back:
            return self._turn_back(State.FAILED, message)
        return self._retry(min(0.1 * 2 ** min(attempts, 10), LONGEST_BACKOFF), message, attempts)

    def _retry(self, seconds: float, error: str, attempts: int) -> Next:
        # While undoing, the error stays the one that turned the work back.
        return self.sleep(
            seconds, attempts=attempts, error=self.operation.error if self.operation.undoing else error
        )

    def _turn_back(self, ending: State, error: str) -> Next:
        self._record(undoing=ending, error=error, attempts=0)
        return Next.GO_ON

    def _committed(self) -> bool:
        return self.workflow.steps[self.operation.step]

    def _overdue(self) -> bool:
        deadline = self.operation.deadline
        if deadline is None or timezone.now() < deadline - CLOCK_SLACK:
            return False
        return self._row().filter(deadline__lt=Now()).exists()

    def _row(self) -> QuerySet[Operation]:
        operation = self.operation
        return Operation.objects.using(operation.database).filter(pk=operation.pk, epoch=operation.epoch)

    def _update(self, only_if: Mapping[str, Any] | None = None, **changes: Any) -> int:
        ours = {"id": self.operation.pk, "epoch": self.operation.epoch, **(only_if or {})}
        return writes.update(Operation, ours, self.operation.database, **changes)

    def _record(self, sleep_for: float | None = None, **changes: Any) -> None:
        operation = self.operation
        while True:
            if sleep_for is not None:
                self.sleeping_for = 0 if self._woken else sleep_for
                # A new epoch, or a worker that read the row earlier could take it as it then was.
                changes |= {"run_at": after(self.sleeping_for), "epoch": operation.epoch + 1}
                changes |= {"owner": None, "lease_until": None}
            elif "finished_at" in changes:
                changes["epoch"] = operation.epoch + 1
            if self._update({"wakes": operation.wakes}, data=operation.data, **changes):
                break
            news = self._row().values_list("wakes", "cancel_requested", "task_id").first()
            if news is None:
                raise Superseded
            operation.wakes, operation.cancel_requested, operation.task_id = news
            self._woken = True
        self._fenced = True
        for name in changes.keys() & {"step", "state", "attempts", "error", "undoing", "lane", "task_id"}:
            setattr(operation, name, changes[name])
