"""Every reconciler, with a worker that stops in mid-round, before each of its commits in turn.

A round is one step that commits many times. In one play the worker dies there. In another it freezes, and
goes on with what it had read once the scenario's interruption has come and a successor has done the round.
A scenario with no interruption has that second play only with CRASH_EFFORT=2.
"""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
from django.db import connections
from django.db.transaction import Atomic  # noqa: TID251  To see every transaction begin.

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.operations.execution import Execution
from tests.crashes.playing import (
    EXHAUSTIVE,
    Killed,
    begin,
    each_scenario,
    finish_the_work,
    is_reconciler,
    run_all,
    successors,
)
from tests.kit import crashes
from tests.kit.operations import failing_on_surprises, unfinished


@contextmanager
def before_each_commit(call):
    """Before this thread begins a transaction, or writes outside one. It holds no lock then."""
    thread = threading.current_thread()

    def enter(block, plain=Atomic.__enter__):
        if threading.current_thread() is thread and not connections[block.using].in_atomic_block:
            call()
        plain(block)

    def execute(plain, sql, parameters, many, context):
        if not (context["connection"].in_atomic_block or str(sql).startswith("SELECT")):
            call()
        return plain(sql, parameters, many, context)

    with pytest.MonkeyPatch.context() as patch, ExitStack() as wrappers:
        patch.setattr(Atomic, "__enter__", enter)
        for database in (CONTROL, *cells.names()):
            wrappers.enter_context(connections[database].execute_wrapper(execute))
        yield


class StoppingWorker:
    """It runs a round in a thread of its own, and stops after so many commits, or else before its last."""

    def __init__(self, commits, *, dies):
        self.commits, self.dies = commits, dies
        self.stopped, self.woken = threading.Event(), threading.Event()
        self.reached_the_end = False

    def run(self, operation):
        self.execution = Execution(operation, next(successors))
        try:
            assert self.execution.take()
            self.execution.sure_until = 0  # Its lease is over when it wakes.
            with before_each_commit(self._stop_if_due), suppress(Killed):
                self.execution.advance()
            assert self.stopped.is_set(), "It made no commit that this test could see."
        finally:
            self.stopped.set()
            connections.close_all()

    def _stop_if_due(self):
        if self.stopped.is_set():
            return
        self.reached_the_end = self.execution.sleeping_for is not None
        if self.commits and not self.reached_the_end:
            self.commits -= 1
            return
        self.stopped.set()
        if self.dies:
            raise Killed
        self.woken.wait()


def play(scenario, request, worker):
    """The worker meets the round of the scenario's first kind. Returns whether it has an interruption."""
    scene, meanwhile = begin(scenario, request)
    (operation,) = unfinished(reconcilers=True, kind=scenario.kinds[0])
    with failing_on_surprises(), ThreadPoolExecutor(1) as thread:
        stopping = thread.submit(worker.run, operation)
        try:
            assert worker.stopped.wait(60)
            if meanwhile:
                meanwhile()
            finish_the_work()
        finally:
            worker.woken.set()
        stopping.result()
        finish_the_work()  # It may have started more.
    assert next(scene, "ended") == "ended"
    run_all(crashes.invariants)
    return bool(meanwhile)


@each_scenario(lambda scenario: is_reconciler(scenario.kinds[0]))
def test_a_round_that_is_cut_short_is_finished_and_does_no_harm_late(scenario, cloud, request):
    for commits in itertools.count():
        worker = StoppingWorker(commits, dies=True)
        if play(scenario, request, worker) or EXHAUSTIVE:
            play(scenario, request, StoppingWorker(commits, dies=False))
        if worker.reached_the_end:
            break
    run_all(crashes.closing_checks)
