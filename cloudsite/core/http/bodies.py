"""Read a JSON body, refusing what no field could hold: NUL, huge numbers, great size or depth."""

from typing import Any

import orjson
from django.http import HttpRequest

from cloudsite.core.errors import BadRequest, InvalidField, TooLarge
from cloudsite.core.options import Option

MAX_BODY = Option("max_body_bytes", 1_048_576, "The largest JSON request body, in bytes.")
MAX_DEPTH = 32
MAX_ENTRIES = 10_000
"""Of any one list or object. Its schema usually allows fewer."""
MAX_VALUES = 100_000
_LARGEST = 2**63 - 1


class MalformedJson(BadRequest):
    def __init__(self, reason: str) -> None:
        super().__init__(f"Malformed JSON: {reason}")


def stream(request: HttpRequest) -> Any:
    """The body as a file. Django reads a chunked one as empty, so that comes from the server itself."""
    if "chunked" in request.META.get("HTTP_TRANSFER_ENCODING", "").lower():
        return request.META["wsgi.input"]
    return request


def read(request: HttpRequest) -> bytes:
    limit = MAX_BODY.value
    try:
        raw: bytes = stream(request).read(limit + 1)
    except OSError:
        raise BadRequest("The request body was cut short.") from None
    if len(raw) > limit:
        raise TooLarge(f"The request body is larger than the limit of {limit} bytes.")
    return raw


def parse(raw: bytes) -> Any:
    try:
        body = orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        raise MalformedJson(str(error) if raw.strip() else "the body is empty.") from None
    _check_lengths(body)
    _check(body, ())
    return body


def _check(value: Any, path: tuple[str | int, ...]) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise _invalid(path, "It must not contain a NUL character.")
    elif isinstance(value, (dict, list)):
        if len(path) >= MAX_DEPTH:
            raise _invalid(path[:3], f"It is nested more than {MAX_DEPTH} levels deep.")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check(key, path)
            _check(item, (*path, key))
    elif isinstance(value, int) and abs(value) > _LARGEST:
        raise _invalid(path, "The number is too large.")


def _check_lengths(body: Any) -> None:
    """Count what every list and object holds, outermost first, before any item is judged."""
    total = 0
    found: list[tuple[tuple[str | int, ...], Any]] = [((), body)] if isinstance(body, (dict, list)) else []
    for path, value in found:
        if len(value) > MAX_ENTRIES:
            raise _invalid(path[:8], f"It is too long: it may have at most {MAX_ENTRIES} entries.")
        if (total := total + len(value)) > MAX_VALUES:
            raise _invalid((), f"It is too long: it may have at most {MAX_VALUES} values in all.")
        if len(path) < MAX_DEPTH:
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            found += (((*path, key), item) for key, item in entries if isinstance(item, (dict, list)))


def _invalid(path: tuple[str | int, ...], reason: str) -> InvalidField:
    return InvalidField(field_name(path), reason)


def field_name(path: tuple[str | int, ...]) -> str:
    return ".".join(str(part)[:64] for part in path) or "body"
