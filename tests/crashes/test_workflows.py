"""Every workflow, with its worker killed at every step. Scenarios are described in tests/kit/crashes.py."""

import inspect
import itertools
import time
from contextlib import contextmanager

import pytest

from cloudsite.core.operations.execution import Execution, after
from cloudsite.core.operations.workflow import Reconciler, kinds
from tests.kit import crashes
from tests.kit.operations import failing_on_surprises, run_step, unfinished

crashes.load("crash_scenarios")
each_scenario = pytest.mark.parametrize(
    "scenario", crashes.scenarios, ids=lambda scenario: scenario.play.__name__
)
successors = (f"worker-{number}" for number in itertools.count())


class Killed(BaseException):
    pass


def killed_at_its_first_write(operation):
    """The step does its work, and the worker dies before the row says so."""

    def die(*args, **kwargs):
        raise Killed

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Execution, "_record", die)
        try:
            run_step(operation, next(successors))
        except Killed:
            return


def steps(*, twice):
    """Run all the work, each step on a new worker. Yields each step's kind and name."""
    gives_up_at = time.monotonic() + 60
    while due := unfinished(run_at__lte=after(5)):
        assert time.monotonic() < gives_up_at, f"Never ended: {[(o.kind, o.step, o.error) for o in due]}"
        for operation in due:
            step = operation.kind, "undo" if operation.undoing else operation.step
            with failing_on_surprises():
                if twice:
                    killed_at_its_first_write(operation)
                run_step(operation, next(successors))
            yield step


@contextmanager
def playing(scenario, request):
    request.getfixturevalue("cloud")
    play = scenario.play(*map(request.getfixturevalue, inspect.signature(scenario.play).parameters))
    yield next(play)
    assert next(play, "ended") == "ended"
    for invariant in crashes.invariants:
        invariant()


@each_scenario
@pytest.mark.parametrize("twice", [False, True], ids=["killed_after_each_step", "each_step_twice"])
def test_work_ends_well_and_leaks_nothing(scenario, twice, request):
    seen = set()
    for moment in itertools.count():
        with playing(scenario, request) as meanwhile:
            before = list(itertools.islice(steps(twice=twice), moment))
            if meanwhile:
                meanwhile()
            seen |= {kind for kind, _ in (*before, *steps(twice=twice))}
        polling = len(before) - len(set(before)) > 1
        if not meanwhile or len(before) < moment or polling:
            break
    assert seen >= set(scenario.kinds)


def test_every_workflow_has_a_scenario():
    covered = {kind for scenario in crashes.scenarios for kind in scenario.kinds}
    ours = {kind for kind, workflow in kinds.items() if not workflow.__module__.startswith("tests.")}
    assert {kind for kind in ours - covered if not issubclass(kinds[kind], Reconciler)} == set()
