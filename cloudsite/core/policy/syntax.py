"""Parse one rule in OpenStack's syntax. `or` binds loosest, then `and`, then `not`."""

import re
from collections import deque
from dataclasses import dataclass
from typing import Literal

_WORD = re.compile(r"[()]|(?:%\([^()\s]*\)s|[^\s()])+")
_CHECK = re.compile(r"[@!]|(?:'[^']*'|\"[^\"]*\"|[\w.]+):\S+")
_SEPARATOR = re.compile(r"[,;|&]|^role:.*\brole:")
_DEEPEST = 50


@dataclass(frozen=True)
class Joined:
    by: Literal["or", "and"]
    parts: tuple["Rule", ...]


@dataclass(frozen=True)
class Not:
    part: "Rule"


Rule = Joined | Not | str
"""A string is one check, such as `role:admin`."""


def parse(text: str) -> Rule:
    """An empty rule allows anyone. The `ValueError` for a bad one continues "The rule for NAME"."""
    words = deque(_WORD.findall(text) or ["@"])
    rule = _joined("or", words, 0)
    if words:
        raise ValueError(f"has an unexpected {words[0]!r}. Join checks with `and` or `or`.")
    return rule


def _joined(by: Literal["or", "and"], words: deque[str], depth: int) -> Rule:
    parts: list[Rule] = []
    while not parts or _takes(words, by):
        parts.append(_joined("and", words, depth) if by == "or" else _one(words, depth))
    return Joined(by, tuple(parts)) if parts[1:] else parts[0]


def _one(words: deque[str], depth: int) -> Rule:
    if depth > _DEEPEST:
        raise ValueError(f"is nested more than {_DEEPEST} deep.")
    if _takes(words, "not"):
        return Not(_one(words, depth + 1))
    if _takes(words, "("):
        rule = _joined("or", words, depth + 1)
        if not _takes(words, ")"):
            raise ValueError("lacks a closing bracket.")
        return rule
    if not words:
        raise ValueError("ends too early.")
    word = words.popleft()
    if not _CHECK.fullmatch(word):
        raise ValueError(f"has {word!r} where a check such as role:admin should be.")
    if not word.startswith(("field:", "http:", "https:")) and _SEPARATOR.search(word):
        raise ValueError(f"has {word!r}, which is not one check. Join checks with `and` or `or`.")
    return word


def _takes(words: deque[str], word: str) -> bool:
    if words and words[0].lower() == word:
        return bool(words.popleft())
    return False
