"""From a record's cells, however they are spelled, to a node's fields."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from baremetal import fields
from baremetal.inventory import columns
from baremetal.inventory.records import Record, tidy

_COUNTS = ("cpus", "memory_mb", "local_gb")
_BETWEEN_ITEMS = re.compile(r"[\s,;|/]+")
_PLACEHOLDERS = {"n/a", "#n/a", "na", "null", "none", "nan", "-", "\u2013", "\u2014", "\\n"}
_MAC = re.compile(
    r"(?<![0-9a-f])(?:"
    r"[0-9a-f]{1,2}(?:[:.\-_][0-9a-f]{1,2}){5}|[0-9a-f]{2}(?: [0-9a-f]{2}){5}"
    r"|[0-9a-f]{4}(?:[:.\- ][0-9a-f]{4}){2}|[0-9a-f]{6}[:\- ][0-9a-f]{6}|(?:0x)?[0-9a-f]{12}"
    r")(?![0-9a-f])"
)
_WHOLE = re.compile(r"\+?([0-9]{1,12})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. '\u2019\u202f])[0-9]{3}(?:\1[0-9]{3}){0,2}(?=(?:[.,]0{1,2})?$)")


@dataclass(frozen=True, slots=True)
class Entry:
    """What a file says of one node. What it leaves blank is absent here."""

    line: int
    fields: dict[str, Any]
    traits: list[str] | None
    mac_addresses: list[str]


def entry(record: Record, ignore: Collection[str]) -> Entry:
    """Raises a `ValueError` that says what is wrong with the record."""
    if record.fault:
        raise ValueError(record.fault)
    node: dict[str, Any] = {}
    macs: list[str] = []
    for heading, value in record.cells:
        if columns.is_ignored(heading, ignore):
            continue
        if (place := columns.place_of(heading)) is None:
            raise ValueError(columns.unknown(heading))
        field, key = place
        if _is_blank(value, secret="password" in (key or "")):
            continue
        try:
            if field == columns.PORTS:
                macs += _mac_addresses(value)
            elif field in columns.OBJECTS:
                for inner, item in ({key: _text(value, key)} if key else _mapping(value)).items():
                    if item is not None:
                        _put(node.setdefault(field, {}), inner, _inner_value(field, inner, item))
            else:
                _put(node, field, _outer_value(field, value))
        except ValueError as error:
            raise ValueError(f"{tidy(heading)}: {error}") from None
    if not node.keys() & {"name", "uuid"}:
        raise ValueError("It needs a name or a UUID, so that a second import can recognise it.")
    if "redfish_address" in node.get("driver_info", {}):
        node.setdefault("driver", "redfish")
    traits = node.pop("traits", None)
    return Entry(record.line, node, traits, list(dict.fromkeys(macs)))


def _is_blank(value: object, *, secret: bool) -> bool:
    if not isinstance(value, str):
        return value is None
    return not tidy(value) or (not secret and tidy(value).lower() in _PLACEHOLDERS)


def _put(target: dict[str, Any], key: str, value: object) -> None:
    if target.setdefault(key, value) != value:
        raise ValueError(f"It gives {key} a second, different value.")


def _outer_value(field: str, value: object) -> object:
    if field == "traits":
        items = value if isinstance(value, list) else [value]
        words = (word for item in items for word in _BETWEEN_ITEMS.split(_text(item).upper()) if word)
        return sorted({fields.trait(word) for word in words})
    if field == "uuid":
        return fields.uuid(_text(value).strip("{}"))
    if field == "driver" or field.endswith("_interface"):
        return _text(value).lower()
    return _text(value)


def _inner_value(field: str, key: str, value: object) -> object:
    if field == "properties" and key in _COUNTS:
        return _whole_number(_text(value))
    if key == "redfish_verify_ca" and not _text(value).startswith("/"):
        return fields.boolean(_text(value))
    return _text(value, key) if key.startswith("redfish_") else value


def _text(value: object, key: str = "") -> str:
    if isinstance(value, (dict, list)) or value is None:
        raise ValueError("It must be a single value.")
    if not isinstance(value, str):
        return json.dumps(value)
    if "password" in key:
        if value != value.strip():
            raise ValueError("It begins or ends with a space. Remove that, or set it with the API.")
        return value
    return tidy(re.sub(r'^="(.*)"$', r"\1", value))  # How a spreadsheet is told to leave a cell alone.


def _mapping(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(
            "It must be an object. In a table, use a column for each key, as in properties.rack."
        )
    return value


def _whole_number(text: str) -> int:
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if re.fullmatch(r"[0-9]{1,3}[.,]000", text):
        raise ValueError(f"{text!r} may mean {text[:-4]} or {text[:-4]}000. Write it with digits alone.")
    if re.fullmatch(r"[0-9](\.[0-9]{1,15})?[eE]\+?0*[0-9]", text) and float(text).is_integer():
        return int(float(text))
    if grouped := _GROUPED.match(text):
        return int(re.sub(r"\D", "", grouped[0]))
    raise ValueError(f"{text[:40]!r} is not a whole number. Write it with digits alone, and no unit.")


def _mac_addresses(value: object) -> list[str]:
    if isinstance(value, list):
        return [mac for item in value for mac in _mac_addresses(item)]
    if isinstance(value, dict):
        if len(value) != 1 or next(iter(value)).lower() not in ("address", "mac"):
            raise ValueError("A port takes only its `address` here.")
        return _mac_addresses(*value.values())
    text = re.sub("[\u2010-\u2015]", "-", _text(value).lower()).lstrip("'")
    if _BETWEEN_ITEMS.sub("", _MAC.sub("", text)):
        raise ValueError(f"{text[:60]!r} is not a MAC address. In a spreadsheet, format the column as text.")
    return [_canonical(found) for found in _MAC.findall(text)]


def _canonical(spelling: str) -> str:
    groups = re.split(r"[^0-9a-f]", spelling.removeprefix("0x"))
    return bytes.fromhex("".join(group.zfill(2) for group in groups)).hex(":")
