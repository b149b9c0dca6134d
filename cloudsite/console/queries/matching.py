"""How typed words find things: by part of a name in any case and with any accents, or by an id's start."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache
from uuid import UUID

from django.db.models import Q

from cloudsite.core.db.filters import NOTHING
from cloudsite.core.values import is_short_id, looks_like_uuid

LONGEST_NAME = 255
_ACCENTS = "[\u0300-\u036f]"
_ALPHABETS_END = 0x2000


def rows(words: str, uuid_field: str = "id") -> Q:
    """With no words, every row."""
    return name(words) | uuid(words, uuid_field) if words else Q()


def name(words: str, field: str = "name") -> Q:
    """A regular expression, since no database can be counted on to know the case of all alphabets."""
    return Q((f"{field}__regex", _pattern(words))) if len(words) <= LONGEST_NAME else NOTHING


def uuid(words: str, field: str) -> Q:
    if not (digits := _id_in(words)):
        return NOTHING
    return Q((f"{field}__range", (UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f")))))


def fits(words: str, name: str | None, *ids: object) -> bool:
    """The same, for what has been read already."""
    if re.search(_pattern(words), name or ""):
        return True
    known, digits = [str(each).lower() for each in ids if each], _id_in(words)
    return words.lower() in known or any(digits and id.replace("-", "").startswith(digits) for id in known)


def _id_in(words: str) -> str:
    text = words.lower().removesuffix("…")
    return text.replace("-", "") if is_short_id(text) or looks_like_uuid(text) else ""


@lru_cache(maxsize=16)
def _pattern(words: str) -> str:
    letters = re.sub(_ACCENTS, "", unicodedata.normalize("NFC", words))
    return "".join(f"(?:{_either(each)}){_ACCENTS}*" for each in letters)


def _either(letter: str) -> str:
    if letter.isalpha() and (forms := _forms().get(_plain(letter))):
        return f"[{forms}{letter}]"
    # Two branches that were alike would take time exponential in their number.
    return "|".join(map(re.escape, {letter, unicodedata.normalize("NFD", letter)}))


@cache
def _forms() -> dict[str, str]:
    """All that stand for each plain letter."""
    found: dict[str, str] = defaultdict(str)
    for letter in filter(str.isalpha, map(chr, range(_ALPHABETS_END))):
        found[_plain(letter)] += letter
    return found


def _plain(letter: str) -> str:
    """By its Unicode name, since letters such as ø and ł have no decomposition."""
    capital = unicodedata.normalize("NFD", letter)[0].upper()[0]
    return unicodedata.name(capital, capital).partition(" WITH ")[0]
