"""What the bodies of several routes share."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from cloudsite.core.http import schemas
from cloudsite.core.http.parameters import BOOLEAN, TEXT, nullable
from cloudsite.volumes.store.edits import MOST_KEYS

OPTIONAL_TEXT = nullable(TEXT)
OPTIONAL_UUID = nullable(schemas.UUID)
OPTIONAL_BOOLEAN = {"enum": [*BOOLEAN["enum"], None]}
METADATA = {
    "type": "object",
    "patternProperties": {r"^[\s\S]{1,255}(?![\s\S])": TEXT},
    "additionalProperties": False,
    "maxProperties": MOST_KEYS,
}
NAMES = dict.fromkeys(("name", "description", "display_name", "display_description"), OPTIONAL_TEXT)


def names_in(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The name and the description, of those given. The oldest clients put `display_` before each."""
    return {
        name: fields[given]
        for name in ("name", "description")
        for given in (f"display_{name}", name)
        if given in fields
    }


def as_uuid(text: str | None) -> UUID | None:
    return UUID(text) if text else None
