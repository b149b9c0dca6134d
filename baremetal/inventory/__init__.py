"""Read an inventory of machines, as people, spreadsheets and other tools save one. Nothing here writes.

found = inventory.load(path.read_bytes())       # Its good entries, and every bad line.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from baremetal.bmcs import bmc_of
from baremetal.inventory import columns, documents, exports, tables, values
from baremetal.inventory.entries import BadRecord, Entry, entry
from baremetal.inventory.records import BadInventory, Problem, Record, decode, tidy

_MOST_COLUMNS_NAMED = 60


@dataclass(frozen=True, slots=True)
class Inventory:
    entries: list[Entry]
    """Those that have no problem."""
    problems: list[Problem]
    remarks: list[str]
    """What the file holds that is not imported. Whoever imports it must show them."""


def load(content: bytes, *, ignore: Collection[str] = ()) -> Inventory:
    """The format is told from the content: CSV, YAML or JSON. `ignore` names columns to leave out.

    Raises `BadInventory` only for a file whose rows cannot be read at all.
    """
    source = decode(content)
    is_table = not documents.recognises(source)
    records = tables.read(source, ignore) if is_table else documents.read(source)
    remarks = [Problem(record.line, record.remark) for record in records if record.remark]
    if not (records := [record for record in records if not record.remark]):
        raise BadInventory([Problem(1, "The file lists no nodes."), *remarks])
    headings = {heading for record in records for heading, _ in record.cells}
    export = exports.recognise((h for h in headings if not columns.is_ignored(h, ignore)), is_table=is_table)
    entries, faults = [], []
    for position, record in enumerate(records):
        try:
            entries.append(entry(record, ignore, export))
        except BadRecord as error:
            entries.append(error.rest)
            faults.append((position, str(error)))
    faults += [*_repeats(entries, by_bmc=export is exports.TRIPLEO), *_near_classes(entries)]
    bad = {position for position, _ in faults}
    good = [each for position, each in enumerate(entries) if position not in bad]
    problems = [Problem(entries[position].line, message) for position, message in faults]
    return Inventory(good, problems, [*map(str, remarks), *_left_out(records, export, ignore)])


def read(content: bytes, *, ignore: Collection[str] = ()) -> list[Entry]:
    """The entries alone. Raises `BadInventory` if any is bad."""
    found = load(content, ignore=ignore)
    if found.problems:
        raise BadInventory(found.problems)
    return found.entries


def _left_out(records: Sequence[Record], export: exports.Export | None, ignore: Collection[str]) -> list[str]:
    if export is None:
        return []
    filled = {
        heading: None
        for each in records
        for heading, value in each.cells
        if not values.is_blank(value, secret=False)
    }
    names = [tidy(h)[:60] for h in filled if not (export.meaning(h) or columns.is_ignored(h, ignore))]
    listed = ", ".join(names[:_MOST_COLUMNS_NAMED]) + (", and more" if names[_MOST_COLUMNS_NAMED:] else "")
    return [f"Read as a file of {export.tool}'s. Not imported: {listed}."] if names else []


def _repeats(entries: list[Entry], *, by_bmc: bool) -> Iterator[tuple[int, str]]:
    first_at: dict[object, int] = {}
    for position, each in enumerate(entries):
        names = (f"The {field} {each.fields[field]}" for field in ("name", "uuid") if field in each.fields)
        keys: dict[object, str] = {
            key: key for key in (*names, *(f"The MAC address {mac}" for mac in each.mac_addresses))
        }
        if by_bmc and (bmc := bmc_of(each.fields.get("driver_info", {}))):
            keys[bmc] = "Its BMC"  # Its address may hold a password.
        for key, what in () if each.may_be_no_server else keys.items():
            if (first := first_at.setdefault(key, position)) != position:
                yield position, f"{what} is on line {entries[first].line} too."


def _near_classes(entries: list[Entry]) -> Iterator[tuple[int, str]]:
    """Classes match exactly, so "GPU" among the "gpu" would be a node that no allocation finds."""
    spellings: dict[str, str] = {}
    for position, each in enumerate(entries):
        name = each.fields.get("resource_class", "")
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            yield position, f"The resource class {name!r} is spelled {first!r} above."
