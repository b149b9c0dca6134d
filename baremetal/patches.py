"""JSON Patch as Ironic has it: add, replace and remove, where removing a whole field resets it."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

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
        return [key.replace("~1", "/").replace("~0", "~") for key in self.path.removeprefix("/").split("/")]

    @property
    def field(self) -> str:
        return self.keys[0]


def apply(document: Mapping[str, Any], changes: Sequence[Change]) -> dict[str, Any]:
    patched = copy.deepcopy(dict(document))
    for change in changes:
        *parents, last = change.keys
        value = None if change.op == "remove" else copy.deepcopy(change.value)
        if len(parents) + _depth(value) > MAX_DEPTH:
            raise InvalidField(change.field, f"It would be nested more than {MAX_DEPTH} levels deep.")
        if not parents:
            patched[last] = value
            continue
        try:
            container: Any = patched
            for key in parents:
                container = container[_position(container, key)]
            _change(container, last, change.op, value)
        except LookupError:
            raise InvalidField(
                change.field, f"There is nothing at {change.path[:200]} to {change.op}."
            ) from None
    return patched


def _change(container: Any, key: str, op: str, value: Any) -> None:
    if op == "remove":
        del container[_position(container, key)]
    elif op == "replace":
        container[_position(container, key)] = value
    elif isinstance(container, dict):
        container[key] = value
    elif isinstance(container, list) and key in ("-", str(len(container))):
        container.append(value)
    else:
        position = _position(container, key)
        container.insert(position, value)


def _position(container: Any, key: str) -> Any:
    """The key or the index of something that `container` has."""
    if isinstance(container, dict) and key in container:
        return key
    if isinstance(container, list) and key in map(str, range(len(container))):
        return int(key)
    raise LookupError(key)


def _depth(value: Any) -> int:
    if not isinstance(value, (dict, list)):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
