"""How to write a kind of work. Importing an app's `workflows` must declare all of its kinds.

    class Stop(Workflow):
        kind = "compute.stop"               # Also its Celery task's name.
        allowed_seconds = 600

        @step
        def ask_guest(self) -> Next:
            self.driver.shut_down(self.subject)
            return self.goto(self.record)

        @step(committed=True)
        def record(self) -> Next:
            if self.driver.is_running(self.subject):
                return self.sleep(1)
            with self.transaction():
                Server.objects.filter(uuid=self.subject).update(state=STOPPED)
                return self.done()

Any step may run twice, and a frozen worker may go on with a step after another has taken over. So
observe before you act, and write inside `self.transaction()`, which commits only for the row's present
holder. A write to another database has no such fence and must be safe to repeat, even late.

A step that raises is retried with back-off. After `max_attempts`, on `Abort`, on a request to cancel or
past the deadline, the engine calls `undo`, unless the step is committed. A database's being down is waited
out, and counts as no attempt. Each step gets a new instance, so keep what later steps need in `self.data`.
"""

import random
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from enum import Enum, StrEnum, auto
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar, overload

from django.db import connections
from django.db.models import QuerySet

from cloudsite.core.context import setting
from cloudsite.core.db import CONTROL
from cloudsite.core.operations.models import Operation, State
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller

LEASE = Option(
    "lease_seconds", 20.0, "Seconds after which an unresponsive worker's operations are taken over."
)

kinds: dict[str, type["Workflow"]] = {}


class Next(Enum):
    """What a step returns: proof that it has recorded what comes next."""

    GO_ON = auto()
    LET_GO = auto()


class Abort(Exception):
    """Raised by a step to give up without retries. The message is kept as the operation's error.

    A committed step cannot give up, so there it is retried like any other error.
    """


class WorkClass(StrEnum):
    """Each class has threads of its own, so that slow work of one never delays another."""

    URGENT = "urgent"
    NORMAL = "normal"
    BULK = "bulk"


class NoDeadline(NamedTuple):
    reason: str


UNSTATED = NoDeadline("Its workflow states none.")

Step = TypeVar("Step", bound=Callable[[Any], Next])


@overload
def step(method: Step, /) -> Step: ...
@overload
def step(*, committed: bool) -> Callable[[Step], Step]: ...
def step(method: Any = None, /, *, committed: bool = False) -> Any:
    """Mark a method as a step. Work starts at the first one defined.

    A `committed` step is past the point of no return: it ignores cancelling and the deadline, and is
    retried for ever.
    """

    def mark(method: Any) -> Any:
        method.step_is_committed = committed
        return method

    return mark(method) if method else mark


class Engine(Protocol):
    """What a step needs of the `Execution` that runs it."""

    operation: Operation
    worker: str

    def move_to(self, step: str) -> Next: ...
    def sleep(self, seconds: float, **changes: Any) -> Next: ...
    def finish(self, state: str) -> Next: ...
    def confirm_lease(self) -> None: ...
    def cancel_children(self) -> None: ...
    def transaction(self) -> AbstractContextManager[None]: ...


current_execution: ContextVar[Engine | None] = ContextVar("execution", default=None)
current_parent: ContextVar[Operation | None] = ContextVar("parent", default=None)
"""Set while a step starts children."""


def confirm_lease() -> None:
    """Stop the running step, if any, if its row is now another's. It is free while the lease is fresh."""
    if execution := current_execution.get():
        execution.confirm_lease()


class Workflow:
    kind: ClassVar[str]
    work_class: ClassVar[WorkClass] = WorkClass.NORMAL
    max_attempts: ClassVar[int] = 5
    aborts_on: ClassVar[tuple[type[Exception], ...]] = ()
    """Errors that another attempt would meet too. Like `Abort`, they are not retried."""
    allowed_seconds: ClassVar[float | Option[float] | NoDeadline] = UNSTATED
    """From its start to its deadline, waiting included, or the reason that it has none."""
    repeatable: ClassVar[bool] = False
    """Whether an operator may start it afresh after a failure: it needs no `data`, and holds no subject."""
    steps: ClassVar[dict[str, bool]] = {}
    """Each step's name, and whether it is committed. A class's own come before those it inherits."""

    def __init_subclass__(cls) -> None:
        own = {n: m.step_is_committed for n, m in vars(cls).items() if hasattr(m, "step_is_committed")}
        cls.steps = own | {name: committed for name, committed in cls.steps.items() if name not in own}
        if "kind" in vars(cls) and kinds.setdefault(cls.kind, cls) is not cls:
            raise ValueError(f"The kind of work {cls.kind} is declared twice.")

    def __init__(self, execution: Engine) -> None:
        self._execution = execution
        self.operation = execution.operation
        self.subject = self.operation.subject
        self.data: dict[str, Any] = self.operation.data
        self.database = self.operation.database
        """Where the row lives. If that is a cell, it is selected while a step runs."""
        self.worker = execution.worker
        self.before_step()

    # What a step ends with. Inside `self.transaction()` these commit with the step's own writes.

    def goto(self, step: Callable[[], Next], *, after: float = 0, lane: str | None = None) -> Next:
        """With a `lane`, the work lets go of its thread and waits for one in that lane."""
        name = step.__name__
        if name not in self.steps:
            raise TypeError(f"{name} is not a step of {self.kind}.")
        if lane is not None:
            return self._execution.sleep(after, step=name, lane=lane)
        return self._execution.sleep(after, step=name) if after else self._execution.move_to(name)

    def sleep(self, seconds: float) -> Next:
        """Give up the worker, and run this step again later, or as soon as someone wakes the operation."""
        return self._execution.sleep(seconds)

    def done(self) -> Next:
        return self._execution.finish(self.operation.undoing or State.DONE)

    def transaction(self) -> AbstractContextManager[None]:
        """A transaction on the row's database that commits only if this worker still holds the row."""
        return self._execution.transaction()

    def fence(self) -> None:
        """Stop here if another worker has taken over. Call it before what would do harm if it came late."""
        with self.transaction():
            pass

    # Children: other operations, in the same database, that this one starts and waits for.

    @contextmanager
    def starting_children(self) -> Iterator[None]:
        """A `transaction` in which every operation that is started becomes a child of this one."""
        with setting(current_parent, self.operation), self.transaction():
            yield

    def children(self) -> QuerySet[Operation]:
        return Operation.objects.using(self.database).filter(parent_id=self.operation.pk)

    def wait_for_children(self, look_every: float = 5.0) -> Next | None:
        """Run this step again when a child ends; None if all have. It also looks, in case a wake is lost."""
        return self.sleep(look_every) if self.children().filter(finished_at=None).exists() else None

    def cancel_children(self) -> Next | None:
        """Ask any that are open to cancel, and `wait_for_children`. Call it inside `self.transaction()`."""
        self._execution.cancel_children()
        return self.wait_for_children()

    # What a kind of work may override.

    def before_step(self) -> None:
        """Read what every step needs. It is called before each step, and before `undo`."""

    def undo(self) -> Next:
        """Put things back, from whichever step was reached (`self.operation.step`, with `.error` for why).

        It is retried until it returns `self.done()`. This one cancels any children, and waits for them.
        """
        with self.transaction():
            return self.cancel_children() or self.done()

    def perform(self, name: str) -> Next:
        """Run one step. Override it to wrap them all."""
        result: Next = getattr(self, name)()
        return result

    @classmethod
    def time_limit(cls) -> float | NoDeadline:
        return cls.allowed_seconds.value if isinstance(cls.allowed_seconds, Option) else cls.allowed_seconds

    @classmethod
    def on_cancel(cls, operation: Operation, caller: Caller) -> None:
        """Record on the subject that an operator is cancelling this, as the app's own action for it would.

        It runs in a transaction, before the operation's row is locked, and is rolled back if too late.
        """

    @classmethod
    def lease_seconds(cls) -> float:
        return LEASE.value

    @classmethod
    def adoptable(cls) -> bool:
        """Whether others take this work over from a dead worker. If not, it waits for that one's restart."""
        return True

    @classmethod
    def left_unserved(cls, database: str) -> None:
        """Called by the last live worker for `database` as it shuts down. It must be quick."""


SCANS_AT_ONCE = 2
_scan_turns = threading.Semaphore(SCANS_AT_ONCE)


class Reconciler(Workflow):
    """Work that repeats for ever. Workers keep one row of it in each database that it `runs_in`.

    The row's subject and key are the kind, so `wake(database, subject=kind)` makes it run now.
    """

    allowed_seconds = NoDeadline("It repeats for ever.")
    run_every: ClassVar[float | Option[float]] = 60.0
    """Seconds between rounds. To compute them, override `interval`."""
    scans: ClassVar[bool] = False
    """Whether a round reads much of its cell. Such rounds take turns in a worker, whichever their cells.

    After a start they are all due together, and 75 at once would make healthy cells miss their deadlines. One
    that finds no turn free comes back a little later, and holds no thread meanwhile.
    """

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database == CONTROL

    def interval(self) -> float:
        return self.run_every.value if isinstance(self.run_every, Option) else self.run_every

    def reconcile(self) -> None:
        raise TypeError(f"{self.kind} must define reconcile().")

    @step(committed=True)
    def run(self) -> Next:
        if self.scans and not _scan_turns.acquire(blocking=False):
            soon = random.uniform(0.1, max(len(connections.settings) / 5, 1))
            return self._execution.sleep(soon, task_id=uuid.uuid4())
        try:
            self.reconcile()
        finally:
            if self.scans:
                _scan_turns.release()
        return self._execution.sleep(self.interval(), task_id=uuid.uuid4())


def class_of(operation: Operation) -> WorkClass:
    """Cancelling is urgent, whatever is being cancelled."""
    if operation.cancel_requested:
        return WorkClass.URGENT
    return kinds.get(operation.kind, Workflow).work_class
