"""What every format shares: a file's text, the records that it is read into, and how its faults are told."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cloudsite.core import encodings
from cloudsite.core.errors import BadRequest

SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|NULL!|DIV/0!|VALUE!|REF!|NAME\?|NUM!|SPILL!|CALC!)", re.IGNORECASE)

_MOST_SHOWN = 200
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_LINE_END = re.compile(r"\r{1,2}\n|\r")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


@dataclass(frozen=True, slots=True)
class Record:
    """One node, as the file spells it."""

    line: int
    cells: Sequence[tuple[str, object]]
    fault: str | None = None
    remark: str | None = None
    """Why it is not read, though it may have been meant as a node."""


@dataclass(frozen=True, slots=True)
class Problem:
    line: int
    message: str

    def __str__(self) -> str:
        return f"Line {self.line}: {self.message}"


class BadInventory(BadRequest):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: problem.line)
        lines = [str(problem) for problem in self.problems[:_MOST_SHOWN]]
        if rest := self.problems[_MOST_SHOWN:]:
            lines.append(f"And {len(rest)} more, on lines {_ranges({problem.line for problem in rest})}.")
        super().__init__("\n".join([*lines, "Nothing was imported."]))


def _ranges(numbers: Collection[int]) -> str:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))


def refusal(line: int, message: str) -> BadInventory:
    return BadInventory([Problem(line, message)])


def decode(content: bytes) -> str:
    if content.startswith(_WORKBOOKS):
        raise refusal(1, "This is a workbook or an archive. Save the sheet as CSV.")
    if (text := encodings.decode(content)) is None:
        raise refusal(1, "This is not text in an encoding that can be recognised. Save it as UTF-8.")
    return _CODE_FENCE.sub("", _LINE_END.sub("\n", text).strip("\ufeff\x1a"))


def tidy(value: str) -> str:
    """Without what a person cannot see: spaces at its ends, and zero-width characters."""
    return unicodedata.normalize("NFC", value.translate(_INVISIBLE)).replace("\xa0", " ").strip()
