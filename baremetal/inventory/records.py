"""What every format shares: a file's text, the records that it is read into, and how its faults are told."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from cloudsite.core import encodings
from cloudsite.core.errors import BadRequest

_MOST_SHOWN = 50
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


def decode(content: bytes) -> str:
    if content.startswith(_WORKBOOKS):
        raise refusal(1, "This is a workbook or an archive. Save the sheet as CSV.")
    if (text := encodings.decode(content)) is None:
        raise refusal(1, "This is not text in an encoding that can be recognised. Save it as UTF-8.")
    return _CODE_FENCE.sub("", _LINE_END.sub("\n", text).strip("\ufeff\x1a"))


def tidy(value: str) -> str:
    """Without what a person cannot see: spaces at its ends, and zero-width characters."""
    return unicodedata.normalize("NFC", value.translate(_INVISIBLE)).replace("\xa0", " ").strip()
