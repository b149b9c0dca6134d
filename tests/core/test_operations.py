"""The engine's rules, one step at a time. Workers as processes are in test_workers.py."""

from datetime import timedelta

import pytest

from cloudsite.core import context
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.models import CloudRelease, Operation
from cloudsite.core.operations import actions, oversight
from cloudsite.core.operations.broker import app
from cloudsite.core.operations.execution import Execution, due
from cloudsite.core.operations.workflow import UNSTATED, Next, NoDeadline, kinds
from cloudsite.core.policy import SYSTEM
from tests.core.samples import Errand, Parent, notes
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


@pytest.mark.parametrize("how", ["fail", "abort"])
def test_a_committed_step_is_never_given_up(how):
    operation = start(last=how)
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


def test_work_gets_the_deadline_of_its_kind(monkeypatch):
    monkeypatch.setattr(Errand, "time_limit", lambda: 90)
    operation = start()
    assert operation.deadline - operation.run_at == timedelta(seconds=90)


def test_committed_work_past_its_deadline_goes_on_and_shows_as_overdue():
    operation = start(last="nap")
    run_operations()
    Operation.objects.using(CONTROL).update(deadline=operation.created_at - timedelta(minutes=1))
    assert oversight.find(SYSTEM, f"control:{operation.pk}").condition == "overdue"
    run_step(operation)
    assert operation.state == "done"


def ours():
    return {kind: each for kind, each in kinds.items() if not each.__module__.startswith("tests.")}


def test_every_kind_has_a_deadline_or_says_why_not():
    for kind, workflow in ours().items():
        limit = workflow.time_limit()
        assert limit is not UNSTATED, kind
        assert limit.reason if isinstance(limit, NoDeadline) else limit > 0, kind


def test_every_kind_is_a_task_in_its_apps_tasks_module():
    app.loader.import_default_modules()
    assert {kind: app.tasks[kind].workflow for kind in ours()} == ours()


def start_parent(*children, **data):
    return actions.start(Parent, "parent", database=CONTROL, data={"children": children, **data})


def test_a_parent_is_woken_by_its_children_and_sees_how_they_ended():
    parent = start_parent({}, {"first": "abort"}, {"first": "nap"})
    run_operations()
    (sleeper,) = unfinished(subject="child")
    assert reread(parent).state == "open"
    assert oversight.find(SYSTEM, f"control:{sleeper.pk}").parent == f"control:{parent.pk}"
    actions.wake(CONTROL, pk=sleeper.pk)
    run_operations()
    assert reread(parent).data["endings"] == ["done", "done", "failed"]


def test_cancelling_a_parent_cancels_its_children_and_waits_for_them():
    parent = start_parent({"first": "nap"})
    run_operations()
    actions.request_cancel(CONTROL, pk=parent.pk)
    run_operations(subject="parent", within=0)
    assert reread(parent).state == "open"
    run_operations()
    assert set(Operation.objects.using(CONTROL).values_list("state", flat=True)) == {"cancelled"}


def test_a_child_in_another_database_is_refused():
    parent = start_parent({}, **{"in": "cell1"})
    run_step(parent)
    assert (parent.error, unfinished(subject="child")) == ("Unexpected ValueError; see the worker's log.", [])


def test_running_now_leaves_alone_work_that_a_worker_holds():
    held, free = start(), start()
    Execution(held, "one").take()
    actions.run_now(held)
    actions.run_now(free)
    assert (held.state, held.owner, free.state, len(notes())) == ("open", "one", "done", 3)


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
