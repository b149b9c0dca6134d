"""Play a scenario with workers that freeze and die. See tests/kit/crashes.py for scenarios.

Three workers meet each step. The first freezes as it begins, the second does the work and dies before the row
says so, and the third succeeds. When all the work has ended, the frozen ones wake and go on.
"""

import copy
import inspect
import itertools
import os
import time
from contextlib import nullcontext, suppress
from functools import partial

import pytest

from cloudsite.core.db import CONTROL, using_cell
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.execution import Execution, after
from cloudsite.core.operations.workflow import Reconciler, kinds
from tests.kit import crashes
from tests.kit.operations import run_step, unfinished

EXHAUSTIVE = int(os.environ.get("CRASH_EFFORT", "1")) > 1

crashes.load("crash_scenarios")
successors = (f"worker-{number}" for number in itertools.count())


class Killed(BaseException):
    pass


def each_scenario(wanted=lambda scenario: True):
    chosen = [
        pytest.param(each, id=each.play.__name__, marks=[pytest.mark.extended] if each.extended else [])
        for each in filter(wanted, crashes.scenarios)
    ]
    return pytest.mark.parametrize("scenario", chosen)


def begin(scenario, request):
    """Returns the scene, which waits at its `yield`, and its interruption if it has one."""
    scene = scenario.play(*map(request.getfixturevalue, inspect.signature(scenario.play).parameters))
    return scene, next(scene)


def run_all(checks):
    for check in checks:
        check()


def is_reconciler(kind):
    return issubclass(kinds[kind], Reconciler)


def frozen_as_it_begins(operation):
    """A worker that has read the operation and its subject. Its lease is over when it `advance`s."""
    execution = Execution(copy.deepcopy(operation), next(successors))
    with nullcontext() if operation.database == CONTROL else using_cell(operation.database):
        workflow = execution.workflow(execution)
    execution._attempt = workflow.undo if operation.undoing else partial(workflow.perform, operation.step)
    return execution


def killed_before_it_records(operation):
    """Returns the changes that it was about to make to the row."""
    unrecorded = {}

    def record(execution, fence=Execution._record, **outcome):
        if outcome:
            unrecorded.update(outcome)
            raise Killed
        fence(execution)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Execution, "_record", record)
        run_step(operation, next(successors))
    return unrecorded


def pass_deadline(operation):
    operations.unfinished(operation.database, pk=operation.pk).update(deadline=after(-1))


def due_operations():
    """Yields each operation when it has a step to run, until all the work has ended."""
    gives_up_at = time.monotonic() + 60
    due = []
    while True:
        # Looking in every database costs as much as a step, so it waits until some work has ended or sleeps.
        if not (due and all(each.owner for each in due)):
            due = unfinished(reconcilers=True, run_at__lte=after(5))
        if not due:
            return
        assert time.monotonic() < gives_up_at, f"Never ended: {[(o.kind, o.step, o.error) for o in due]}"
        yield from due


def succeed(operation):
    """A reconciler has one round, unless it is woken again: a later one would mend what this one left."""
    run_step(operation, next(successors))
    if is_reconciler(operation.kind):
        assert (operation.owner, operation.error) == (None, ""), f"{operation.kind} did not end its round."
        operations.unfinished(operation.database, pk=operation.pk).update(run_at=after(3600))


def finish_the_work():
    for operation in due_operations():
        succeed(operation)


def steps(frozen):
    """Run all the work, and add to the `frozen` workers. Yields at each moment to interrupt it."""
    for operation in due_operations():
        step = operation.kind, "undo" if operation.undoing else operation.step
        frozen.append(frozen_as_it_begins(operation))
        killed_before_it_records(operation)
        if EXHAUSTIVE:
            yield *step, "unrecorded"
        succeed(operation)
        yield step


def wake(frozen):
    for worker in reversed(frozen):  # So that no late step is mended by the one that follows it.
        worker.advance()
