"""The kinds of value that bodies of Nova and Cinder share. Both take numbers and booleans as text too."""

from typing import Any

from cloudsite.core import values
from cloudsite.core.errors import InvalidField
from cloudsite.core.http.schemas import Definition, formats

_TRUE = [True, "True", "TRUE", "true", "1", "ON", "On", "on", "YES", "Yes", "yes"]
_FALSE = [False, "False", "FALSE", "false", "0", "OFF", "Off", "off", "NO", "No", "no"]

BOOLEAN: dict[str, Any] = {"type": ["boolean", "string"], "enum": _TRUE + _FALSE}
INTEGER = {"type": ["integer", "string"], "pattern": "^-?[0-9]{1,19}$"}
"""Read it with `as_integer`, which checks the range of both forms."""
TEXT = {"type": "string", "maxLength": 255}
FILLED_TEXT = {"type": "string", "minLength": 1, "maxLength": 255}
NAME = {**FILLED_TEXT, "format": "name"}


@formats.checks("name")
def _is_name(value: object) -> bool:
    """Printable, with no space at either end."""
    return not isinstance(value, str) or (value.isprintable() and value == value.strip())


def nullable(definition: Definition) -> dict[str, Any]:
    kind = definition["type"]
    return {**definition, "type": [*kind, "null"] if isinstance(kind, list) else [kind, "null"]}


def as_boolean(value: object) -> bool:
    return value in _TRUE


def as_integer(field: str, value: Any, minimum: int = 0, maximum: int = values.INT32) -> int:
    number = int(value)
    if not minimum <= number <= maximum:
        raise InvalidField(field, f"It must be from {minimum} to {maximum}, not {number}.")
    return number
