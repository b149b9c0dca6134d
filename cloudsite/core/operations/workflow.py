"""How to write a kind of work. Importing an app's `workflows` must declare all of its kinds.

    class Stop(Workflow):
        kind = "compute.stop"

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
past the deadline, the engine calls `undo`. A database's being down is waited out and never counted.
Each step gets a new instance, so keep what later steps need in `self.data`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, overload

from cloudsite.core.db import CONTROL
from cloudsite.core.operations.models import State
from cloudsite.core.options import Option

if TYPE_CHECKING:
    from cloudsite.core.operations.execution import Execution

LEASE = Option("lease_seconds", 20.0, "Seconds after which a silent worker's operations are taken over.")

kinds: dict[str, type["Workflow"]] = {}


class Next(Enum):
    """What a step returns: proof that it has recorded what comes next."""

    GO_ON = auto()
    LET_GO = auto()


class Abort(Exception):
    """Raised by a step to give up without retries. The message is kept as the operation's error."""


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


class Workflow:
    kind: ClassVar[str]
    max_attempts: ClassVar[int] = 5
    repeatable: ClassVar[bool] = False
    """Whether an operator may start it afresh after a failure: it needs no `data`, and holds no subject."""
    steps: ClassVar[dict[str, bool]] = {}
    """Each step's name, and whether it is committed. A class's own come before those it inherits."""

    def __init_subclass__(cls) -> None:
        own = {n: m.step_is_committed for n, m in vars(cls).items() if hasattr(m, "step_is_committed")}
        cls.steps = own | {name: committed for name, committed in cls.steps.items() if name not in own}
        if "kind" in vars(cls) and kinds.setdefault(cls.kind, cls) is not cls:
            raise ValueError(f"The kind of work {cls.kind} is declared twice.")

    def __init__(self, execution: "Execution") -> None:
        self._execution = execution
        self.operation = execution.operation
        self.subject = self.operation.subject
        self.data: dict[str, Any] = self.operation.data
        self.database = self.operation.database
        """Where the row lives. If that is a cell, it is selected while a step runs."""
        self.worker = execution.worker

    # What a step ends with. Inside `self.transaction()` these commit with the step's own writes.

    def goto(self, step: Callable[[], Next], *, after: float = 0) -> Next:
        name = step.__name__
        if name not in self.steps:
            raise TypeError(f"{name} is not a step of {self.kind}.")
        return self._execution.rest(after, step=name) if after else self._execution.move_to(name)

    def sleep(self, seconds: float) -> Next:
        """Give up the worker, and run this step again later, or as soon as someone wakes the operation."""
        return self._execution.rest(seconds)

    def done(self) -> Next:
        return self._execution.finish(self.operation.undoing or State.DONE)

    def transaction(self) -> AbstractContextManager[None]:
        """A transaction on the row's database that commits only if this worker still holds the row."""
        return self._execution.transaction()

    # What a kind of work may override.

    def undo(self) -> Next:
        """Put things back, from whichever step was reached (`self.operation.step`, with `.error` for why).

        It is retried until it returns `self.done()`.
        """
        return self.done()

    def perform(self, name: str) -> Next:
        """Run one step. Override it to wrap them all."""
        result: Next = getattr(self, name)()
        return result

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


class Reconciler(Workflow):
    """Work that repeats for ever. Workers keep one row of it in each database that it `runs_in`.

    The row's subject and key are the kind, so `wake(database, subject=kind)` makes it run now.
    """

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database == CONTROL

    def interval(self) -> float:
        return 60.0

    def reconcile(self) -> None:
        raise TypeError(f"{self.kind} must define reconcile().")

    @step(committed=True)
    def run(self) -> Next:
        self.reconcile()
        return self.sleep(self.interval())
