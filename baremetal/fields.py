"""What each kind of value may be. The API, the console and the importer all check through these."""

import copy
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from cloudsite.core import patches
from cloudsite.core.errors import InvalidField
from cloudsite.core.values import BOOLEANS, looks_like_uuid

MAX_TRAITS = 50

_NAME = re.compile(r"[A-Za-z0-9._~-]{1,255}")
_CUSTOM_TRAIT = re.compile(r"CUSTOM_[A-Z0-9_]{1,248}")
_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", re.IGNORECASE)
_PATH_WORDS = frozenset({"detail", "states", "validate", ".", ".."})

Check = Callable[[Any], Any]
"""Returns the value as it is stored, or raises a `ValueError` that says what it must be."""


@dataclass(frozen=True, slots=True)
class Field:
    json_type: str
    check: Check
    default: Any = None
    """What null, absence and removal mean."""
    required: bool = False
    most_bytes: int | None = None
    """As JSON. Patches could otherwise grow it without end."""

    def clean(self, name: str, value: object, was: object = None) -> Any:
        """A value that `was` too large already may change, but not grow."""
        if value is None:
            if self.required:
                raise InvalidField(name, "It is required.")
            return copy.copy(self.default)
        if self.most_bytes and (size := _json_size(value)) > self.most_bytes and size > _json_size(was):
            raise InvalidField(name, f"It may have {self.most_bytes} bytes as JSON, not {size}.")
        try:
            return self.check(value)
        except ValueError as error:
            raise InvalidField(name, str(error)) from None


class Form:
    """The fields that a caller may write. A `fixed` one is given at creation or never."""

    def __init__(self, fields: Mapping[str, Field], fixed: Sequence[str] = ("uuid",)) -> None:
        self.fields = dict(fields)
        self.changeable = [name for name in fields if name not in fixed]

    def clean(self, given: Mapping[str, object]) -> dict[str, Any]:
        """Every field, with defaults for those not given."""
        for name in given.keys() - self.fields.keys():
            raise InvalidField(name[:64], "There is no such field, or it is read-only.")
        return {name: field.clean(name, given.get(name)) for name, field in self.fields.items()}

    def patch(self, current: Mapping[str, Any], changes: Sequence[patches.Change]) -> dict[str, Any]:
        """The new values of the fields that `changes` touch."""
        for change in changes:
            if change.field not in self.changeable:
                raise InvalidField(change.field[:64], "There is no such field, or it cannot be changed.")
        patched = patches.apply({change.field: current[change.field] for change in changes}, changes)
        return {name: self.fields[name].clean(name, value, current[name]) for name, value in patched.items()}


def as_uuid(value: object) -> UUID | None:
    if isinstance(value, UUID):
        return value
    return UUID(value) if isinstance(value, str) and looks_like_uuid(value) else None


def uuid(value: object) -> UUID:
    if (parsed := as_uuid(value)) is None:
        raise ValueError(f"It must be a UUID, not {quoted(value)}.")
    return parsed


def name(value: object) -> str:
    if not (isinstance(value, str) and _NAME.fullmatch(value)):
        raise ValueError(f"A name has 1 to 255 letters, digits or any of -._~, unlike {quoted(value)}.")
    if as_uuid(value):
        raise ValueError("A name must not look like a UUID.")
    if value in _PATH_WORDS:
        raise ValueError(f"The name {value!r} is reserved.")
    return value


def text(longest: int, shortest: int = 0) -> Check:
    def check(value: object) -> str:
        if not (isinstance(value, str) and shortest <= len(value) <= longest and "\0" not in value):
            raise ValueError(f"It must be text of {shortest} to {longest} characters.")
        return value

    return check


def whole_number(least: int, most: int) -> Check:
    def check(value: object) -> int:
        if isinstance(value, bool) or not (isinstance(value, int) and least <= value <= most):
            raise ValueError(f"It must be a whole number from {least} to {most}, not {quoted(value)}.")
        return value

    return check


def one_of(*choices: str) -> Check:
    def check(value: object) -> str:
        if value not in choices:
            raise ValueError(f"It must be one of {', '.join(choices)}; not {quoted(value)}.")
        return str(value)

    return check


def boolean(value: object) -> bool:
    """The command-line client sends booleans as text."""
    if isinstance(value, (bool, str)) and (meant := BOOLEANS.meaning(str(value))) is not None:
        return meant
    raise ValueError(f"It must be true or false, not {quoted(value)}.")


def mapping(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("It must be an object.")
    return value


def mac_address(value: object) -> str:
    if not (isinstance(value, str) and _MAC.fullmatch(value)):
        raise ValueError(f"It must be a MAC address such as 52:54:00:12:34:56, not {quoted(value)}.")
    return value.lower()


def list_of(check: Check, most: int) -> Check:
    def check_all(value: object) -> list[Any]:
        if not isinstance(value, (list, tuple)):
            raise ValueError("It must be a list.")
        if len(value) > most and (distinct := len(set(map(repr, value)))) > most:
            raise ValueError(f"It may have {most} entries, not {distinct}.")
        return list(dict.fromkeys(map(check, value)))

    return check_all


def trait(value: object) -> str:
    if not (isinstance(value, str) and (_CUSTOM_TRAIT.fullmatch(value) or value in _standard_traits())):
        raise ValueError(
            f"{quoted(value)} is not a trait. Use a standard one, or CUSTOM_ and up to 248 of A-Z, 0-9 and _."
        )
    return value


def quoted(value: object) -> str:
    """For an error message. A list or an object is not shown, since it may hold a password."""
    return repr(value)[:80] if isinstance(value, (str, int, float)) else f"a {type(value).__name__}"


def _json_size(value: object) -> int:
    return len(
        json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str).encode(errors="replace")
    )


@cache
def _standard_traits() -> frozenset[str]:
    import os_traits  # Slow to import, and most traits are custom.

    return frozenset(os_traits.get_traits())


IDENTIFIER = Field("string", uuid)
NAME = Field("string", name)
OBJECT = Field("object", mapping, {}, most_bytes=2**20)
NOTE = Field("string", text(4096))
LABEL = Field("string", text(255, 1))
RESOURCE_CLASS = Field("string", text(80, 1))
TRAITS = Field("array", list_of(trait, MAX_TRAITS), [])
FALSE = Field("boolean", boolean, False)
TRUE = Field("boolean", boolean, True)
