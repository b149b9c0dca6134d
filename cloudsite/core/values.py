"""Parsers for the booleans, integers, times, UUIDs and choices that arrive as text.

Each raises `InvalidField`. A `refusal` is an API's own wording of that, and may quote `{text}`.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from cloudsite.core.errors import InvalidField

INT32 = 2**31 - 1
INT64 = 2**63 - 1
ONE_OF = "It must be one of {choices}."

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class Booleans:
    """The words that an API takes for true and for false, in any case."""

    true: Sequence[str] = ("1", "t", "true", "on", "y", "yes")
    false: Sequence[str] = ("0", "f", "false", "off", "n", "no")
    refusal: str = "It must be true or false, not {text!r}."

    def meaning(self, text: str) -> bool | None:
        word = text.lower()
        return word in self.true if word in self.true or word in self.false else None

    def parse(self, field: str, text: str) -> bool:
        if (meant := self.meaning(text)) is None:
            raise InvalidField(field, self.refusal.format(text=text[:40]))
        return meant


BOOLEANS = Booleans()


def flag(field: str, text: str) -> bool:
    """A boolean query parameter. A bare `?field` is true."""
    return not text or BOOLEANS.parse(field, text)


def integer(field: str, text: str, minimum: int = 0, maximum: int = INT32) -> int:
    digits = text.removeprefix("-")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 20 and minimum <= int(text) <= maximum):
        raise InvalidField(field, f"It must be an integer from {minimum} to {maximum}, not {text[:40]!r}.")
    return int(text)


def time(field: str, text: str, refusal: str = "It must be an ISO 8601 time.") -> datetime:
    """In UTC, which is also the zone of a time that names none."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidField(field, refusal.format(text=text[:40])) from None


def choice(field: str, text: str, choices: Collection[str], refusal: str = ONE_OF) -> str:
    if text not in choices:
        raise InvalidField(field, refusal.format(text=text, choices=", ".join(choices)))
    return text


def looks_like_uuid(text: str) -> bool:
    """With or without hyphens, as OpenStack takes them."""
    return _UUID.fullmatch(text) is not None


def is_short_id(text: str) -> bool:
    """The first 8 or more characters of a UUID in lower case, and not all of them."""
    return bool(re.fullmatch("[0-9a-f]{8}[0-9a-f-]*", text)) and len(text.replace("-", "")) < 32


def precise_time(moment: datetime | None) -> str | None:
    """Cinder's time format, and Nova's other: microseconds and no zone. A plain datetime renders with `Z`."""
    return moment.isoformat("T", "microseconds").removesuffix("+00:00") if moment else None
