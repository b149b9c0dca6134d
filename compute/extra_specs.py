"""Checks on the extra specs whose meaning is known. An operator's own namespaces are left alone."""

import re
from collections.abc import Mapping

import os_resource_classes
import os_traits

from cloudsite.core.errors import InvalidField
from compute.hardware import keys

_NUMBER = "[0-9]{1,9}"
_PLACEMENT = re.compile(r"(trait|resources)([a-zA-Z0-9_-]{1,64})?:(.*)")
_CUSTOM = re.compile("CUSTOM_[A-Z0-9_]+")


def check(specs: Mapping[str, str]) -> None:
    for key, value in specs.items():
        allowed = _values_for(key)
        if allowed is None:
            raise InvalidField(f"extra_specs.{key}", "Validation failed; its namespace has no such key.")
        if not re.fullmatch(allowed, value):
            raise InvalidField(f"extra_specs.{key}", f"Validation failed; {value!r} must match {allowed}.")


def _values_for(key: str) -> str | None:
    if key == "group_policy":
        return "isolate|none"
    if asked := _PLACEMENT.fullmatch(key):
        kind, _, name = asked.groups()
        standard = os_traits.get_traits() if kind == "trait" else os_resource_classes.STANDARDS
        if name in standard or _CUSTOM.fullmatch(name):
            return "required|forbidden" if kind == "trait" else _NUMBER
        return None
    if key.startswith("hw:"):
        known = keys.find(keys.Source.FLAVOR, key)
        return known.syntax if known else None
    return keys.ANYTHING
