"""Check a request against a JSON Schema (draft 4), and name the field that is wrong."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from jsonschema import Draft4Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match

from cloudsite.core.errors import InvalidField
from cloudsite.core.http.bodies import field_name
from cloudsite.core.microversions import UNVERSIONED, Version
from cloudsite.core.values import looks_like_uuid

Definition = Mapping[str, Any]
Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError] | None]

BOOLEAN = {"type": "boolean"}
UUID = {"type": "string", "format": "uuid"}
ONE_KEY = {"minProperties": 1, "maxProperties": 1}

_SECRET = re.compile("pass|secret|token|private_key", re.IGNORECASE)
_QUOTED_AT_MOST = 300

MOST_ITEMS = 1000
"""Of a list whose schema has `items` but no `maxItems`."""
_LIMITS: dict[type, str] = {list: "maxItems", dict: "maxProperties", str: "maxLength"}
_READ_CONTENTS = ("items", "uniqueItems", "patternProperties", "additionalProperties", "pattern", "format")

formats = FormatChecker(["ipv4", "ipv6"])
"""Apps add their own with `@formats.checks("name")`."""


@formats.checks("uuid")
def _is_uuid(value: object) -> bool:
    return not isinstance(value, str) or looks_like_uuid(value)


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    # Python's `$` would let a trailing newline through.
    strict = pattern[:-1] + r"\Z" if pattern.endswith("$") and not pattern.endswith(r"\$") else pattern
    if isinstance(value, str) and not re.search(strict, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _length_first(keyword: Keyword) -> Keyword:
    """Leave the contents of what is too long unread, in whatever order its schema has the keywords."""

    def check(validator: Any, argument: Any, value: Any, schema: Any) -> Iterable[ValidationError]:
        limit = _LIMITS.get(type(value))
        if limit in schema and len(value) > schema[limit]:
            return ()  # The limit's own keyword reports it.
        if isinstance(value, list) and limit not in schema and len(value) > MOST_ITEMS:
            return [ValidationError(f"It is too long: it may have at most {MOST_ITEMS} entries.")]
        return keyword(validator, argument, value, schema) or ()

    return check


_KEYWORDS = {**Draft4Validator.VALIDATORS, "pattern": _pattern}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft4Validator, {name: _length_first(_KEYWORDS[name]) for name in _READ_CONTENTS}
)


class SchemaViolation(InvalidField):
    """`error` is jsonschema's own account, which may quote any of the body."""

    def __init__(self, error: ValidationError) -> None:
        field = field_name(tuple(error.absolute_path))
        self.error = error
        quoted = repr(error.instance)
        reason = error.message
        if _SECRET.search(field.rpartition(".")[2]) or (
            not isinstance(error.instance, str) and _SECRET.search(quoted)
        ):
            reason = reason.replace(quoted, "The value")
        elif len(quoted) > _QUOTED_AT_MOST:
            reason = reason.replace(quoted, f"{quoted[:60]}...")
        super().__init__(field, reason[: 4 * _QUOTED_AT_MOST])


class Schema:
    """A definition, or a function from the microversion to one."""

    def __init__(self, definition: Definition | Callable[[Version], Definition]) -> None:
        self._definition = definition
        self._validators: dict[Version, Any] = {}

    def at(self, version: Version) -> Definition:
        return self._definition(version) if callable(self._definition) else self._definition

    def check(self, value: Any, version: Version = UNVERSIONED) -> None:
        validator = self._validators.get(version)
        if validator is None:
            validator = self._validators[version] = _Validator(self.at(version), format_checker=formats)
        if first := next(validator.iter_errors(value), None):
            raise SchemaViolation(best_match([first]))


def object_of(properties: Definition, *required: str, others: bool | Definition = False) -> dict[str, Any]:
    """An object with these properties, of which some are `required`, and by default no others."""
    definition = {"type": "object", "properties": dict(properties), "additionalProperties": others}
    return {**definition, "required": list(required)} if required else definition


def wrapped(key: str, definition: Definition) -> dict[str, Any]:
    """An object with this one key, as most of OpenStack's bodies are: `{"flavor": {...}}`."""
    return object_of({key: definition}, key)


def json_patch(path: Definition) -> Schema:
    """A body whose entries are each a `cloudsite.core.patches.Change`."""
    operation = {"op": {"enum": ["add", "replace", "remove"]}, "path": path, "value": {}}
    return Schema({"type": "array", "maxItems": MOST_ITEMS, "items": object_of(operation, "op", "path")})
