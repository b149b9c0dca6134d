"""Deal faults at random, several at once, and end each when its time is up."""

import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

MEAN_GAP = 0.45
LONGEST_OUTAGE = 4.5
"""Longer than a lease and than both time-outs, so that some victims wake to find themselves replaced."""
PROOF_SECONDS = 90
LONGEST_RESPITE = 20


@dataclass
class Outage:
    victim: str
    end: Callable[[], bool]
    """Returns False if it cannot end yet, and is then called again."""
    has_told: Callable[[], bool] = lambda: True
    """It outlasts its time until this holds, so that the run sees what it leads to on any machine."""
    most_extra: float = PROOF_SECONDS
    ends_at: float = 0
    next_try_at: float = 0


class Target:
    """The things of one sort that can be hurt. The dealer's thread makes every call."""

    weights = {}
    """For each (action, part), how often it is drawn."""
    opening = ()
    """Those that are dealt first, so that every run has them."""
    most_at_once = 1

    def longest(self, action, part):
        return LONGEST_OUTAGE

    def strike(self, action, part, pick, out):
        """The `Outage`, or None if it cannot be dealt now. `out` has the victims of all that are open."""
        raise NotImplementedError

    def tend(self, out):
        """Called about once a second."""

    def heal(self):
        """Called last, when every outage has ended."""

    def effects(self):
        """How often each thing happened that shows its faults to be real. A zero fails the run."""
        return {}


class Faults:
    def __init__(self, cloud, targets, seed, is_behind):
        """No fault is dealt while the cloud `is_behind`, or on a slow machine it would do nothing to hit."""
        self.respite = 0
        self._is_behind = is_behind
        self._first = []
        self.chance = random.Random(seed)
        self.dealt = Counter()
        self.out = {}
        self._outages = {target: [] for target in targets}
        self._targets = {draw: target for target in targets for draw in target.weights}
        self._journal = cloud.folder.logs / "faults.log"
        self._tended_at = 0

    def deal(self, count, is_enough):
        """Then it waits, for a while, until its opening has had its effects and it `is_enough`."""
        opening = [draw for target in self._outages for draw in target.opening]
        while self.dealt.total() < count:
            self._deal_one(opening)
        gives_up_at = time.monotonic() + PROOF_SECONDS
        while opening or not (is_enough() and self._opening_is_over()):
            if time.monotonic() > gives_up_at:
                return
            self._deal_one(opening) if opening else self._pass_time(time.monotonic() + 0.2)

    def _opening_is_over(self):
        return all(self.out.get(each.victim) is not each or _has_told(each) for each in self._first)

    def _deal_one(self, opening):
        """A draw that finds its victim down already is not a fault, and is not counted."""
        began, weights = time.monotonic(), [each.weights[draw] for draw, each in self._targets.items()]
        for draw in opening:
            if struck := self._strike(*draw):
                opening.remove(draw)
                self._first.append(struck)
                break
        else:
            struck = self._strike(*self.chance.choices(list(self._targets), weights)[0])
        self._pass_time(began + (self.chance.uniform(0, 2 * MEAN_GAP) if struck else 0.02))
        began = time.monotonic()
        while struck and time.monotonic() < began + LONGEST_RESPITE and self._is_behind(self.out):
            self._pass_time(time.monotonic() + 0.25)
        self.respite += time.monotonic() - began

    def heal(self):
        for outage in self.out.values():
            outage.ends_at = outage.next_try_at = -PROOF_SECONDS
        gives_up_at = time.monotonic() + PROOF_SECONDS
        while self.out:
            assert time.monotonic() < gives_up_at, f"The faults of {list(self.out)} could not be ended."
            self._pass_time(time.monotonic() + 0.02)
        for target in self._outages:
            target.heal()

    def _strike(self, action, part):
        target = self._targets[action, part]
        seconds, pick = self.chance.uniform(0.1, target.longest(action, part)), self.chance.random()
        if len(self._outages[target]) >= target.most_at_once:
            return None
        if not (outage := target.strike(action, part, pick, self.out)):
            return None
        outage.ends_at = outage.next_try_at = time.monotonic() + seconds
        self.out[outage.victim] = outage
        self._outages[target].append(outage)
        self.dealt[action, part.rstrip("012")] += 1
        self._note(action, outage.victim)
        if self.dealt.total() % 50 == 0:
            print(f"  {self.dealt.total()} faults", flush=True)
        return outage

    def _pass_time(self, until):
        while True:
            time.sleep(0.02)
            for outages in self._outages.values():
                for outage in [each for each in outages if each.next_try_at <= time.monotonic()]:
                    if not (_has_told(outage) and outage.end()):
                        outage.next_try_at = time.monotonic() + 0.25
                    else:
                        outages.remove(outage)
                        del self.out[outage.victim]
                        self._note("end", outage.victim)
            if time.monotonic() > self._tended_at + 1:
                for target in self._outages:
                    target.tend(self.out)
                self._tended_at = time.monotonic()
            if time.monotonic() >= until:
                return

    def _note(self, action, victim):
        with self._journal.open("a") as journal:
            print(f"{datetime.now(UTC):%H:%M:%S.%f}"[:-3], action, victim, file=journal)


def _has_told(outage):
    """If it never does, the verdict says what the run has not shown."""
    return time.monotonic() > outage.ends_at + outage.most_extra or outage.has_told()
