"""One cell's value, however it is spelled. Each function raises a `ValueError` that says what is wrong."""

import json
import re
from typing import Any

from baremetal import fields
from baremetal.inventory.records import SPREADSHEET_ERROR, tidy

PORT_KEYS = ("physical_network", "pxe_enabled", "local_link_connection")

_BETWEEN_ITEMS = re.compile(r"[\s,;|/]+")
_PLACEHOLDERS = {"n/a", "#n/a", "#nv", "na", "null", "none", "nan", "-", "\u2013", "\u2014", "\\n"}
_MAC = re.compile(
    r"(?<![0-9a-f])(?:"
    r"[0-9a-f]{1,2}(?:[:.\-_][0-9a-f]{1,2}){5}|[0-9a-f]{2}(?: [0-9a-f]{2}){5}"
    r"|[0-9a-f]{4}(?:[:.\- ][0-9a-f]{4}){2}|[0-9a-f]{6}[:\- ][0-9a-f]{6}|(?:0x)?[0-9a-f]{12}"
    r")(?![0-9a-f])"
)
_WHOLE = re.compile(r"\+?([0-9]{1,12})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. '\u2019\u202f])[0-9]{3}(?:\1[0-9]{3}){0,2}(?=(?:[.,]0{1,2})?$)")


def is_blank(value: object, *, secret: bool) -> bool:
    if not isinstance(value, str):
        return value is None
    return not tidy(value) or (not secret and tidy(value).lower() in _PLACEHOLDERS)


def text(value: object, key: str = "") -> str:
    if isinstance(value, (dict, list)) or value is None:
        raise ValueError("It must be a single value.")
    if not isinstance(value, str):
        return json.dumps(value)
    if "password" in key:
        if value != value.strip():
            raise ValueError("It begins or ends with a space. Remove that, or set it with the API.")
        return value
    if SPREADSHEET_ERROR.fullmatch(tidy(value)):
        raise ValueError(f"{tidy(value)} is a spreadsheet's error. Mend its formula, or empty the cell.")
    return tidy(re.sub(r'^="(.*)"$', r"\1", value))  # How a spreadsheet is told to leave a cell alone.


def traits(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    words = (word for item in items for word in _BETWEEN_ITEMS.split(text(item).upper()) if word)
    return sorted({fields.trait(word) for word in words})


def mapping(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(
            "It must be an object. In a table, use a column for each key, as in properties.rack."
        )
    return value


def whole_number(value: object) -> int:
    said = text(value)
    if whole := _WHOLE.fullmatch(said):
        return int(whole[1])
    if re.fullmatch(r"[0-9]{1,3}[.,]000", said):
        raise ValueError(f"{said!r} may mean {said[:-4]} or {said[:-4]}000. Write it with digits alone.")
    if re.fullmatch(r"[0-9](\.[0-9]{1,15})?[eE]\+?0*[0-9]", said) and float(said).is_integer():
        return int(float(said))
    if grouped := _GROUPED.match(said):
        return int(re.sub(r"\D", "", grouped[0]))
    raise ValueError(f"{said[:40]!r} is not a whole number. Write it with digits alone, and no unit.")


def ports(value: object) -> dict[str, dict[str, object]]:
    """By MAC address, each with those of `PORT_KEYS` that are given."""
    if isinstance(value, list):
        return {mac: port for item in value for mac, port in ports(item).items()}
    if isinstance(value, dict):
        given = {key.lower(): item for key, item in value.items() if not key.startswith("_")}
        details = {key: item for key in PORT_KEYS if (item := given.pop(key, None)) is not None}
        if list(given) not in (["address"], ["mac"]):
            raise ValueError(f"A port takes its `address`, and optionally {', '.join(PORT_KEYS)}.")
        (address,) = given.values()
        return {} if is_blank(address, secret=False) else dict.fromkeys(ports(address), details)
    said = re.sub("[\u2010-\u2015]", "-", text(value).lower()).lstrip("'")
    if _BETWEEN_ITEMS.sub("", _MAC.sub("", said)):
        raise ValueError(f"{said[:60]!r} is not a MAC address. In a spreadsheet, format the column as text.")
    return {_canonical(found): {} for found in _MAC.findall(said)}


def _canonical(spelling: str) -> str:
    groups = re.split(r"[^0-9a-f]", spelling.removeprefix("0x"))
    return bytes.fromhex("".join(group.zfill(2) for group in groups)).hex(":")
