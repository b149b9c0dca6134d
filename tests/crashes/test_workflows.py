"""Every workflow, with its workers frozen and killed at each step. See tests/kit/crashes.py for scenarios.

Three workers meet each step. The first freezes as it begins, the second does the work and dies before the row
says so, and the third succeeds. When all the work has ended, the frozen ones wake and go on.

A scenario's interruption comes between two steps. With CRASH_EFFORT=2 it also comes before each third worker.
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
from cloudsite.core.operations.execution import Execution, after
from cloudsite.core.operations.workflow import Reconciler, kinds
from tests.kit import crashes
from tests.kit.operations import failing_on_surprises, run_step, unfinished

IN_MID_STEP_TOO = int(os.environ.get("CRASH_EFFORT", "1")) > 1

crashes.load("crash_scenarios")
successors = (f"worker-{number}" for number in itertools.count())


class Killed(BaseException):
    pass


def frozen_as_it_begins(operation):
    """A worker that has read the operation and its subject. Its lease is over when it `advance`s."""
    execution = Execution(copy.deepcopy(operation), next(successors))
    with nullcontext() if operation.database == CONTROL else using_cell(operation.database):
        workflow = execution.workflow(execution)
    execution._attempt = workflow.undo if operation.undoing else partial(workflow.perform, operation.step)
    return execution


def killed_before_it_records(operation):
    def record(execution, fence=Execution._record, **outcome):
        if outcome:
            raise Killed
        fence(execution)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Execution, "_record", record)
        run_step(operation, next(successors))


def steps(frozen):
    """Run all the work, and add to the `frozen` workers. Yields at each moment to interrupt it."""
    gives_up_at = time.monotonic() + 60
    due = []
    # Looking in every database costs as much as a step, so it waits until some work has ended or sleeps.
    while due := due if due and all(each.owner for each in due) else unfinished(run_at__lte=after(5)):
        assert time.monotonic() < gives_up_at, f"Never ended: {[(o.kind, o.step, o.error) for o in due]}"
        for operation in due:
            step = operation.kind, "undo" if operation.undoing else operation.step
            frozen.append(frozen_as_it_begins(operation))
            killed_before_it_records(operation)
            if IN_MID_STEP_TOO:
                yield *step, "unrecorded"
            run_step(operation, next(successors))
            yield step


def play(scenario, request, moment):
    """Returns the kinds of work that ran, and whether a later moment is worth another play."""
    scene = scenario.play(*map(request.getfixturevalue, inspect.signature(scenario.play).parameters))
    meanwhile, frozen = next(scene), []
    with failing_on_surprises():
        before = list(itertools.islice(steps(frozen), moment))
        if meanwhile:
            meanwhile()
        rest = list(steps(frozen))
        for worker in reversed(frozen):  # So that no late step is mended by the one that follows it.
            worker.advance()
    assert next(scene, "ended") == "ended"
    polling = len(before) - len(set(before)) > (2 if IN_MID_STEP_TOO else 1)
    return {kind for kind, *_ in before + rest}, meanwhile and len(before) == moment and not polling


@pytest.mark.parametrize("scenario", crashes.scenarios, ids=lambda scenario: scenario.play.__name__)
def test_work_ends_well_and_leaks_nothing(scenario, cloud, request):
    seen = set()
    for moment in itertools.count():
        ran, has_more = play(scenario, request, moment)
        seen |= ran
        for check in crashes.invariants:
            check()
        if not has_more:
            break
    for check in crashes.closing_checks:
        check()
    assert seen >= set(scenario.kinds)


def test_every_workflow_has_a_scenario():
    covered = {kind for scenario in crashes.scenarios for kind in scenario.kinds}
    ours = {kind for kind, workflow in kinds.items() if not workflow.__module__.startswith("tests.")}
    assert {kind for kind in ours - covered if not issubclass(kinds[kind], Reconciler)} == set()
