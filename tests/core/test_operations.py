"""The engine's rules, one step at a time. Workers as processes are in test_workers.py."""

import pytest

from cloudsite.core import context
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.models import CloudRelease, Operation
from cloudsite.core.operations import actions
from cloudsite.core.operations.execution import Execution, due
from cloudsite.core.operations.workflow import Next
from tests.core.samples import Errand, notes
from tests.kit.operations import run_operations, run_step, unfinished
from tests.kit.waiting import race

pytestmark = pytest.mark.usefixtures("errands")


def start(database=CONTROL, **data):
    return reread(actions.start(Errand, "subject", database=database, data=data))


def reread(operation):
    return Operation.objects.using(operation.database).get(pk=operation.pk)


def steps_run():
    return [line.split()[0] for line in notes()]


@pytest.mark.parametrize("database", [CONTROL, "cell1"])
def test_steps_run_in_order_to_the_end(database):
    operation = start(database)
    run_operations()
    assert steps_run() == ["first", "second", "last"]
    assert (reread(operation).state, reread(operation).owner) == ("done", None)


def test_work_started_in_a_transaction_that_rolls_back_never_exists():
    with pytest.raises(ZeroDivisionError), transaction("cell1"):
        start("cell1").pk / 0
    assert unfinished() == []


def test_work_remembers_the_request_that_started_it():
    with context.serving(context.RequestContext("req-1", "user", "project")):
        operation = start()
    assert (operation.request_id, operation.user_id, operation.project_id) == ("req-1", "user", "project")


def test_a_failing_step_is_retried_and_then_undone():
    operation = start(second="fail")
    run_operations()
    assert steps_run() == ["first", "second", "second", "second", "undo"]
    assert (reread(operation).state, reread(operation).error) == ("failed", "It is stuck.")


def test_abort_undoes_without_retrying():
    operation = start(first="abort")
    run_operations()
    assert notes()[1:] == ["undo from first"]
    assert (reread(operation).state, reread(operation).error) == ("failed", "No way.")


def test_a_committed_step_is_never_given_up():
    operation = start(last="fail")
    run_operations()
    assert steps_run().count("last") > Errand.max_attempts
    assert (reread(operation).state, reread(operation).undoing) == ("open", None)


def test_cancelling_undoes_from_the_step_reached():
    operation = start()
    run_step(operation)
    assert actions.request_cancel(CONTROL, pk=operation.pk) == 1
    run_operations()
    assert notes()[1:] == ["undo from second"]
    assert reread(operation).state == "cancelled"


def test_cancelling_comes_too_late_for_a_committed_step():
    operation = start()
    run_step(operation)
    run_step(operation)
    actions.request_cancel(CONTROL, pk=operation.pk)
    run_operations()
    assert reread(operation).state == "done"


def test_a_request_to_cancel_during_a_step_is_seen_at_its_end():
    execution = Execution(start(), "one")
    execution.take()
    actions.request_cancel(CONTROL, subject="subject")
    while execution.advance() is Next.GO_ON:
        pass
    assert steps_run() == ["first", "undo"]


def test_work_past_its_time_limit_is_undone():
    operation = actions.start(Errand, "subject", database=CONTROL, time_limit=-1)
    run_operations()
    assert steps_run() == ["undo"]
    assert reread(operation).error == "It did not finish in time."


def test_sleeping_work_holds_no_worker_and_wakes_on_request():
    operation = start(first="nap")
    run_operations()
    assert (reread(operation).state, reread(operation).owner) == ("open", None)
    actions.wake(CONTROL, subject="subject")
    run_operations()
    assert reread(operation).state == "done"


def test_a_wake_during_a_step_is_not_slept_through():
    execution = Execution(start(first="nap"), "one")
    execution.take()
    actions.wake(CONTROL, subject="subject")
    execution.advance()
    assert due("two").using(CONTROL).count() == 1


def test_a_replaced_worker_writes_nothing():
    operation = start(write=True)
    run_step(operation, "old")
    old = Execution(reread(operation), "old")
    run_step(operation, "new")
    assert old.advance() is Next.LET_GO
    assert CloudRelease.objects.filter(pk__gt=1).count() == 1


def test_revoking_fences_off_the_worker_that_holds_the_row():
    operation = start(write=True)
    run_step(operation)
    holder = Execution(reread(operation), operation.owner)
    actions.revoke(CONTROL, pk=operation.pk)
    holder.advance()
    assert reread(operation).state == "cancelled"
    assert not CloudRelease.objects.filter(pk__gt=1).exists()


def test_only_one_of_many_workers_takes_a_row():
    operation = start()
    rivals = [Execution(reread(operation), f"worker-{number}") for number in range(8)]
    assert sum(race(*(rival.take for rival in rivals))) == 1


def test_a_held_row_is_offered_only_to_its_holder():
    Execution(start(), "one").take()
    assert [due(worker).using(CONTROL).count() for worker in ("one", "two")] == [1, 0]


def test_racing_starts_with_one_key_share_one_operation():
    started = race(*[lambda: actions.start(Errand, "subject", database=CONTROL, key="once").pk] * 6)
    assert len(set(started)) == 1


@pytest.mark.parametrize("change", [{"kind": "newer.kind"}, {"step": "newer_step"}])
def test_work_from_a_newer_release_is_left_alone(change):
    start()
    Operation.objects.using(CONTROL).update(**change)
    assert not due("one").using(CONTROL).exists()
