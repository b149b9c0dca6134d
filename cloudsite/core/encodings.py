"""Decode a text file that an operator wrote, such as an inventory or a policy file."""

import math

_USUAL = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""These read UTF-16 and UTF-32 only with a byte-order mark. Excel's plain "CSV" is in Windows-1252."""
_BY_FIRST_ZERO = {0: ["utf_16_be", "utf_32"], 1: ["utf_16_le"]}
"""Without a mark, the first character's zero byte gives UTF-16's order. A mark of UTF-32 also has one."""
_MARKS_IN_CP1252 = ("ï»¿", "ÿþ", "þÿ")
"""Text that begins so is damaged UTF-8 or UTF-16."""


def decode(content: bytes) -> str | None:
    """None if it is not text in one of those."""
    from charset_normalizer import from_bytes  # Most processes read no such file, and need not load it.

    possible = _BY_FIRST_ZERO.get(content.find(0), _USUAL)
    matches = from_bytes(content, cp_isolation=possible, threshold=math.inf, preemptive_behaviour=False)
    # Not `best()`, which takes valid UTF-8 for Windows-1252 if it has an odd character, as a password may.
    found = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    misread = found is None or "\0" in str(found) or str(found).startswith(_MARKS_IN_CP1252)
    return None if misread else str(found)
