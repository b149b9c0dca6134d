"""Placement's explanation of a search, as bars that narrow with each constraint."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from compute.store import eligibility
from placement.solver.explain import Explanation, NearestMiss, Shortage, Step

_WORDING = {
    f"had {eligibility.DISABLED}": "were disabled",
    f"had {eligibility.DOWN}": "were down",
    "outside the asked aggregates": "were in the wrong zone or aggregate, or in a cell that took no servers",
}


@dataclass(frozen=True)
class Stage:
    """Widths and margins are percentages of the first bar."""

    words: str
    removed: int
    remaining: int
    width: float
    width_before: float

    @property
    def margin(self) -> float:
        return round((100 - self.width) / 2, 2)

    @property
    def margin_before(self) -> float:
        return round((100 - self.width_before) / 2, 2)


@dataclass(frozen=True)
class Funnel:
    stages: list[Stage]
    fitting: int
    nearest: NearestMiss | None
    timed_out: bool

    @classmethod
    def of(cls, explanation: Explanation, better: Mapping[str, str] | None = None) -> "Funnel":
        """`better` has other words for some of its steps' descriptions."""
        wording = _WORDING | dict(better or {})

        def stage(words: str, removed: int, remaining: int) -> Stage:
            return Stage(words, removed, remaining, width(remaining), width(remaining + removed))

        def width(count: int) -> float:
            return round(max(100 * count / explanation.considered, 1), 2) if count else 0

        stages = [stage("All hosts", 0, explanation.considered)]
        for step in explanation.steps:
            # Passing an amount is worth seeing. Passing a condition that nobody set is noise.
            if step.removed:
                words = wording.get(step.description, step.description)
                words = re.sub("^were ", "was ", words) if step.removed == 1 else words
                stages.append(stage(f"{step.removed:,} {words}", step.removed, step.remaining))
            elif step.remaining and step.constraint.startswith("resources"):
                stages.append(stage(f"All {step.description.replace('no room', 'room')}", 0, step.remaining))
        return cls(stages, explanation.fitting, explanation.nearest_miss, explanation.timed_out)

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> "Funnel":
        """From the explanation that the scheduler stored with a server."""
        nearest = None
        if miss := record["nearest_miss"]:
            nearest = NearestMiss(miss["uuid"], miss["name"], tuple(Shortage(**s) for s in miss["shortages"]))
        steps = tuple(Step(**step) for step in record["steps"])
        return cls.of(
            Explanation(record["considered"], record["fitting"], steps, nearest, record["timed_out"])
        )
