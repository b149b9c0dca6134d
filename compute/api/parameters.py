"""The kinds of value that Compute's request bodies share. Nova takes numbers and booleans as text too."""

from datetime import datetime
from typing import Any

from cloudsite.core import values
from cloudsite.core.errors import InvalidField
from cloudsite.core.http.schemas import Definition, formats

_TRUE = [True, "True", "TRUE", "true", "1", "ON", "On", "on", "YES", "Yes", "yes"]
_FALSE = [False, "False", "FALSE", "false", "0", "OFF", "Off", "off", "NO", "No", "no"]

BOOLEAN = {"type": ["boolean", "string"], "enum": _TRUE + _FALSE}
INTEGER = {"type": ["integer", "string"], "pattern": "^-?[0-9]{1,19}$"}
"""Read it with `as_integer`, which checks the range of both forms."""
TEXT = {"type": "string", "maxLength": 255}
FILLED_TEXT = {"type": "string", "minLength": 1, "maxLength": 255}
NAME = {**FILLED_TEXT, "format": "name"}
HOST_NAME = {**FILLED_TEXT, "pattern": "^[a-zA-Z0-9._-]+$"}
METADATA_KEY = "^[a-zA-Z0-9_:. -]{1,255}(?![\\s\\S])"
"""For `patternProperties`, where `$` would let a trailing newline through."""


@formats.checks("name")
def _is_name(value: object) -> bool:
    """Printable, with no space at either end."""
    return not isinstance(value, str) or (value.isprintable() and value == value.strip())


def nullable(definition: Definition) -> dict[str, Any]:
    kind = definition["type"]
    return {**definition, "type": [*kind, "null"] if isinstance(kind, list) else [kind, "null"]}


def metadata_of(value: Definition) -> dict[str, Any]:
    return {"type": "object", "patternProperties": {METADATA_KEY: value}, "additionalProperties": False}


def as_boolean(value: object) -> bool:
    return value in _TRUE


def as_integer(field: str, value: Any, minimum: int = 0, maximum: int = values.INT32) -> int:
    number = int(value)
    if not minimum <= number <= maximum:
        raise InvalidField(field, f"It must be from {minimum} to {maximum}, not {number}.")
    return number


def as_moment(field: str, text: str) -> datetime:
    return values.time(field, text, "It must be a time such as 2026-01-31T12:00:00.")


def check_identifier(field: str, text: str, *, is_uuid: bool) -> None:
    """A service or a hypervisor is known by a UUID from 2.53, and by a number before."""
    if not (values.looks_like_uuid(text) if is_uuid else text.isascii() and text.isdigit()):
        raise InvalidField(field, f"It must be {'a UUID' if is_uuid else 'an integer'} at this version.")
