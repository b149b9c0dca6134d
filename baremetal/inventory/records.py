"""What every format is read into, and how a fault in a file is told."""

from collections.abc import Sequence
from dataclasses import dataclass

from cloudsite.core.errors import BadRequest

_MOST_SHOWN = 50


@dataclass(frozen=True, slots=True)
class Record:
    """One node, as the file spells it."""

    line: int
    cells: Sequence[tuple[str, object]]
    fault: str | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    line: int
    message: str


class BadInventory(BadRequest):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems)
        lines = [f"Line {problem.line}: {problem.message}" for problem in problems[:_MOST_SHOWN]]
        if len(problems) > _MOST_SHOWN:
            lines.append(f"And {len(problems) - _MOST_SHOWN} more.")
        super().__init__("\n".join([*lines, "Nothing was imported."]))


def refusal(line: int, message: str) -> BadInventory:
    return BadInventory([Problem(line, message)])
