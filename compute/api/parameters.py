"""The kinds of value that Compute's request bodies share, beside those of `core.http.parameters`."""

from datetime import datetime
from typing import Any

from cloudsite.core import values
from cloudsite.core.errors import InvalidField
from cloudsite.core.http.parameters import FILLED_TEXT
from cloudsite.core.http.schemas import Definition

HOST_NAME = {**FILLED_TEXT, "pattern": "^[a-zA-Z0-9._-]+$"}
METADATA_KEY = "^[a-zA-Z0-9_:. -]{1,255}(?![\\s\\S])"
"""For `patternProperties`, where `$` would let a trailing newline through."""


def metadata_of(value: Definition) -> dict[str, Any]:
    return {"type": "object", "patternProperties": {METADATA_KEY: value}, "additionalProperties": False}


def as_moment(field: str, text: str) -> datetime:
    return values.time(field, text, "It must be a time such as 2026-01-31T12:00:00.")


def check_identifier(field: str, text: str, *, is_uuid: bool) -> None:
    """A service or a hypervisor is known by a UUID from 2.53, and by a number before."""
    if not (values.looks_like_uuid(text) if is_uuid else text.isascii() and text.isdigit()):
        raise InvalidField(field, f"It must be {'a UUID' if is_uuid else 'an integer'} at this version.")
