"""A `Machine` in a JSON column: the fields in which it differs from the default.

The result of reading is stored, so that no later change to an image or to the rules alters a server. Null is
a server that was built while release 2 could run, and whose flavor and image were not read at all.
"""

from dataclasses import asdict, fields, is_dataclass
from typing import Any, get_args

from compute.drivers.machine import Machine
from compute.hardware.reader import DEFAULT

Stored = dict[str, Any] | None

_TYPES: dict[str, Any] = {each.name: (get_args(each.type) or [each.type])[0] for each in fields(Machine)}
"""Of an optional field, the type that it has when it is set."""


def dump(machine: Machine) -> dict[str, Any]:
    if machine is DEFAULT:
        return {}
    values = asdict(machine)
    return {name: values[name] for name in values if getattr(machine, name) != getattr(DEFAULT, name)}


def load(stored: Stored) -> Machine:
    if not stored:
        return DEFAULT
    return Machine(**{name: _typed(_TYPES[name], value) for name, value in stored.items()})


def traits_of(stored: Stored) -> frozenset[str]:
    return load(stored).traits if stored else frozenset()


def _typed(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    return kind(**value) if is_dataclass(kind) and callable(kind) else kind(value)
