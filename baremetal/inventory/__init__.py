"""Read an inventory of machines, as people and spreadsheets really save one. Nothing here writes.

entries = inventory.read(path.read_bytes())       # Or raises `BadInventory`, with every bad line.
"""

from collections.abc import Collection

from baremetal.inventory import documents, tables
from baremetal.inventory.entries import Entry, entry
from baremetal.inventory.records import BadInventory, Problem, decode


def read(content: bytes, *, ignore: Collection[str] = ()) -> list[Entry]:
    """The format is told from the content: CSV, YAML or JSON. `ignore` names columns to leave out."""
    source = decode(content)
    records = documents.read(source) if documents.recognises(source) else tables.read(source, ignore)
    entries, problems = [], []
    for record in records:
        try:
            entries.append(entry(record, ignore))
        except ValueError as error:
            problems.append(Problem(record.line, str(error)))
    if problems := problems or _repeats(entries) or _near_classes(entries):
        raise BadInventory(problems)
    if not entries:
        raise BadInventory([Problem(1, "The file lists no nodes.")])
    return entries


def _repeats(entries: list[Entry]) -> list[Problem]:
    first_at: dict[tuple[str, str], int] = {}
    problems = []
    for position, each in enumerate(entries):
        keys = [(field, str(each.fields[field])) for field in ("name", "uuid") if field in each.fields]
        for kind, value in (*keys, *(("MAC address", mac) for mac in each.mac_addresses)):
            if (first := first_at.setdefault((kind, value), position)) != position:
                earlier = entries[first].line
                problems.append(Problem(each.line, f"The {kind} {value} is on line {earlier} too."))
    return problems


def _near_classes(entries: list[Entry]) -> list[Problem]:
    """Classes match exactly, so "GPU" among the "gpu" would be a node that no allocation finds."""
    spellings: dict[str, str] = {}
    problems = []
    for each in entries:
        name = each.fields.get("resource_class", "")
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            problems.append(Problem(each.line, f"The resource class {name!r} is spelled {first!r} above."))
    return problems
