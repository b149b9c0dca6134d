"""CSV, with any usual separator, and with titles, comments and blank rows around the table."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, zip_longest

from baremetal.inventory import columns, exports
from baremetal.inventory.records import SPREADSHEET_ERROR, BadInventory, Problem, Record, refusal, tidy

SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_RULE = re.compile(r":?[-=]{3,}:?")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def read(source: str, ignore: Collection[str]) -> list[Record]:
    separator, header_line = _find_header(source)
    lines = source.split("\n")
    (_, header), *rows = _rows("\n".join(lines[header_line - 1 :]), separator, header_line)
    headings = [name for name in header if tidy(name) and not columns.is_ignored(name, ignore)]
    unknown = [name for name in headings if not columns.place_of(name)]
    if unknown and not exports.recognise(headings, is_table=True):
        raise BadInventory([Problem(header_line, columns.unknown(name)) for name in unknown])
    return [
        *_rows_above(lines[: header_line - 1], separator, len(headings)),
        *(_record(line, header, row) for line, row in rows if row != header and not _is_filler(row)),
    ]


def _rows_above(lines: Sequence[str], separator: str, width: int) -> Iterator[Record]:
    """Those that are too wide for a title."""
    for number, line in enumerate(lines, 1):
        filled = [cell for cell in line.split(separator) if tidy(cell)]
        if len(filled) >= max(width / 2, 2) and not _is_filler(filled):
            yield Record(number, [], remark="It is above the header, so it was not imported.")


def _find_header(source: str) -> tuple[str, int]:
    """The separator and the line that give the most known headings, among them the name or the UUID."""
    best = (0, 0, "")
    for number, line in enumerate(islice(io.StringIO(source), _HEADER_WITHIN), 1):
        for separator in SEPARATORS:
            places = {columns.place_of(cell) for cell in line.split(separator)[:500] if len(cell) < 300}
            if places & {("name", None), ("uuid", None)}:
                best = max(best, (len(places - {None}), -number, separator))
    known, line_number, separator = best
    if not known:
        raise refusal(
            1, "No header row was found. It must have a column called name, such as: name,driver,mac"
        )
    return separator, -line_number


def _rows(source: str, separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(source), delimiter=separator, skipinitialspace=separator != "\t", strict=True
    )
    line = first_line
    try:
        for row in reader:
            yield line, row
            line = first_line + reader.line_num
    except csv.Error as error:
        raise refusal(
            line, f"The quotes in this row do not pair up, or a cell is too long ({error})."
        ) from None


def _is_filler(row: Sequence[str]) -> bool:
    """A blank row, a comment, a ruled line, or a spreadsheet's row of totals."""
    filled = [cell for cell in map(tidy, row) if cell]
    if all(map(_RULE.fullmatch, filled)) or (len(filled) == 1 and _is_comment(row)):
        return True
    return bool(_TOTAL.fullmatch(filled[0])) and not re.search(r"[^\d\s.,']", "".join(filled[1:]))


def _is_comment(row: Sequence[str]) -> bool:
    return tidy(row[0]).startswith("#") and not SPREADSHEET_ERROR.fullmatch(tidy(row[0]))


def _record(line: int, header: Sequence[str], row: Sequence[str]) -> Record:
    if _is_comment(row):
        remark = "It begins with #, so it was taken for a comment. If it is a node, remove the #."
        return Record(line, [], remark=remark)
    cells = []
    for position, (heading, cell) in enumerate(zip_longest(header, row, fillvalue=""), 1):
        if tidy(heading):
            cells.append((heading, cell))
        elif tidy(cell):
            fault = f"Column {position} has a value but no heading. Quote a cell that contains the separator."
            return Record(line, [], fault)
    return Record(line, cells)
