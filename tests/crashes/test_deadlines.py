"""Every kind of work that has a deadline, with that passing at each uncommitted step in turn.

One worker freezes as the step begins, and a second does its work and dies before the row says so. Then the
deadline passes, and a scenario's interruption comes just after. The `undo` meets three workers, as any step
does. With CRASH_EFFORT=2 there is a second play for each step, in which none of its work has been done.
"""

import itertools
from collections import defaultdict
from contextlib import suppress

import pytest

from cloudsite.core.operations.models import State
from cloudsite.core.operations.workflow import NoDeadline, kinds
from tests.crashes.playing import (
    EXHAUSTIVE,
    begin,
    due_operations,
    each_scenario,
    frozen_as_it_begins,
    killed_before_it_records,
    pass_deadline,
    run_all,
    succeed,
    wake,
)
from tests.kit import crashes
from tests.kit.compute import lift_quota
from tests.kit.operations import failing_on_surprises

LATE = "It did not finish in time."


def can_run_out_of_time(kind):
    return not (isinstance(kinds[kind].time_limit(), NoDeadline) or all(kinds[kind].steps.values()))


def leads_on(operation, outcome):
    """Whether another uncommitted step may follow this outcome of one."""
    ends = outcome.keys() & {"finished_at", "undoing"}
    return not (ends or kinds[operation.kind].steps[outcome.get("step", operation.step)])


def play(scenario, request, position, *, work_done):
    """Each operation runs out of time at the uncommitted step in that `position` of its path.

    Returns those that did, and whether any of them had further to go.
    """
    scene, meanwhile = begin(scenario, request)
    interrupted, comparisons = bool(meanwhile), [watch() for watch in crashes.watches]
    paths, overdue, frozen, has_more = defaultdict(list), [], [], False
    with failing_on_surprises():
        for operation in due_operations():
            path = paths[operation.database, operation.pk]
            may_be_undone = operation.deadline and not kinds[operation.kind].steps[operation.step]
            if operation.undoing:
                frozen.append(frozen_as_it_begins(operation))
                killed_before_it_records(operation)
            elif may_be_undone and path[-1:] != [operation.step]:
                path.append(operation.step)
                if len(path) == position + 1:
                    frozen.append(frozen_as_it_begins(operation))
                    if work_done:
                        has_more |= leads_on(operation, killed_before_it_records(operation))
                    pass_deadline(operation)
                    overdue.append(operation)
            succeed(operation)
            if meanwhile and overdue:
                meanwhile()
                meanwhile = None
        wake(frozen)
    for operation in overdue:
        operation.refresh_from_db()
        assert operation.finished_at
        assert interrupted or (operation.state, operation.error) == (State.FAILED, LATE)
    run_all(comparisons)
    if overdue:
        with suppress(crashes.OutOfTime, StopIteration):
            scene.throw(crashes.OutOfTime)
    scene.close()
    return overdue, has_more


@pytest.mark.long
@each_scenario(lambda scenario: any(map(can_run_out_of_time, scenario.kinds)))
def test_work_that_runs_out_of_time_is_undone_and_leaks_nothing(scenario, cloud, admin, member, request):
    lift_quota(admin), lift_quota(member)
    undone = set()
    for position in itertools.count():
        for work_done in (False, True) if EXHAUSTIVE else (True,):
            overdue, has_more = play(scenario, request, position, work_done=work_done)
            undone |= {operation.kind for operation in overdue}
            run_all(crashes.invariants)
        if not has_more:
            break
    run_all(crashes.upkeeps)
    run_all(crashes.closing_checks)
    assert undone >= set(filter(can_run_out_of_time, scenario.kinds))
