"""Every kind of work, with its workers frozen and killed at each step, as playing.py describes.

A scenario's interruption comes between two steps. With CRASH_EFFORT=2 it also comes before each third worker.
"""

import itertools

import pytest

from cloudsite.core.operations.workflow import kinds
from tests.crashes.playing import (
    EXHAUSTIVE,
    begin,
    each_scenario,
    finish_the_work,
    is_reconciler,
    run_all,
    steps,
    wake,
)
from tests.kit import crashes
from tests.kit.operations import failing_on_surprises


def play(scenario, request, moment):
    """Returns the kinds of work that ran, and whether a later moment is worth another play."""
    (scene, meanwhile), frozen = begin(scenario, request), []
    with failing_on_surprises():
        before = list(itertools.islice(steps(frozen), moment))
        if meanwhile:
            meanwhile()
        rest = list(steps(frozen))
        wake(frozen)
        if is_reconciler(scenario.kinds[0]):
            finish_the_work()  # A late round may start more.
    assert next(scene, "ended") == "ended"
    polling = len(before) - len(set(before)) > (2 if EXHAUSTIVE else 1)
    return {kind for kind, *_ in before + rest}, meanwhile and len(before) == moment and not polling


@pytest.mark.long
@each_scenario()
def test_work_ends_well_and_leaks_nothing(scenario, cloud, request):
    seen = set()
    for moment in itertools.count():
        ran, has_more = play(scenario, request, moment)
        seen |= ran
        run_all(crashes.invariants)
        if not has_more:
            break
    run_all(crashes.closing_checks)
    assert seen >= set(scenario.kinds)


def test_every_workflow_has_a_scenario():
    covered = {kind for scenario in crashes.scenarios for kind in scenario.kinds}
    ours = {kind for kind, workflow in kinds.items() if not workflow.__module__.startswith("tests.")}
    assert ours - covered == set()
