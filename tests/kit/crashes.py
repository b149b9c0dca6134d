"""How an app describes its workflows to the generic crash tests, in tests/crashes.

In tests/<app>/crash_scenarios.py:

    @scenario("compute.boot")
    def boot(member, hosts):                    # Any fixtures.
        server = start_a_boot(member)           # Start the work, and do not run it.
        yield
        assert status_of(server) == "ACTIVE"    # What must hold, wherever the workers died.

    @invariant
    def claims_match_servers(): ...             # Checked after every app's scenarios.

A reconciler's scenario names it first, gives it something to do and calls `start_round`.

A scene is played many times in one cloud if it has an interruption, a reconciler or work with a deadline.
Once a deadline has passed, its `yield` raises `OutOfTime`. It may catch that, to check the ending or tidy.
"""

import importlib
from dataclasses import dataclass
from pathlib import Path

scenarios = []
invariants = []
closing_checks = []
watches = []
upkeeps = []


class OutOfTime(Exception):
    """The scene's work has ended, but some of it was undone at its deadline."""


@dataclass(frozen=True)
class Scenario:
    kinds: tuple
    play: object
    extended: bool = False


def scenario(*kinds, extended=False):
    """Declare a scene that runs these kinds of work. An `extended` one is left out of CI.

    If it yields a function, that is called once in mid-flight, after each step in turn: use it to
    delete the subject or to cancel the work meanwhile.
    """

    def declare(play):
        scenarios.append(Scenario(kinds, play, extended))
        return play

    return declare


def invariant(check):
    invariants.append(check)
    return check


def closing_check(check):
    """A costly invariant. It is checked once, on all that the plays of a scenario have left."""
    closing_checks.append(check)
    return check


def watch(look):
    """It looks before work that will run out of time, and returns a check of what the undo must spare."""
    watches.append(look)
    return look


def upkeep(run):
    """Rounds that undone work relies on. They come after the invariants, and before the closing checks."""
    upkeeps.append(run)
    return run


def load(module):
    """Import each <module>.py in or below an app's folder of tests."""
    root = Path(__file__).parents[2]
    for path in sorted(root.glob(f"tests/*/**/{module}.py")):
        if path.parent.name != "kit":
            importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
