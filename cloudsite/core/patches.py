"""JSON Patch (RFC 6902), with the operations that OpenStack's APIs take: add, replace and remove."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from jsonpatch import JsonPatch, JsonPatchException
from jsonpointer import JsonPointer, JsonPointerException, unescape

from cloudsite.core.errors import InvalidField

MAX_DEPTH = 32


@dataclass(frozen=True, slots=True)
class Change:
    op: Literal["add", "replace", "remove"]
    path: str
    """A JSON pointer, such as `/properties/rack`."""
    value: Any = None

    @property
    def keys(self) -> list[str]:
        return [unescape(key) for key in self.path.removeprefix("/").split("/")]

    @property
    def field(self) -> str:
        return self.keys[0]


def apply(document: Mapping[str, Any], changes: Sequence[Change]) -> dict[str, Any]:
    """As in Ironic, a whole field is always there to replace, and removing one leaves it as None."""
    patched = copy.deepcopy(dict(document))
    for change in changes:
        *parents, last = change.keys
        value = None if change.op == "remove" else copy.deepcopy(change.value)
        if len(parents) + _depth(value) > MAX_DEPTH:
            raise InvalidField(change.field, f"It would be nested more than {MAX_DEPTH} levels deep.")
        if not parents:
            patched[last] = value
            continue
        # A pointer made from the keys takes a stray `~` literally, where RFC 6901 refuses it.
        operation = {"op": change.op, "path": JsonPointer.from_parts(change.keys).path, "value": value}
        try:
            JsonPatch([operation]).apply(patched, in_place=True)
        except (JsonPatchException, JsonPointerException):
            raise InvalidField(
                change.field, f"There is nothing at {change.path[:200]} to {change.op}."
            ) from None
    return patched


def _depth(value: Any) -> int:
    if not isinstance(value, (dict, list)):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
