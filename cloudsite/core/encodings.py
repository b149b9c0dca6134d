"""Decode a text file that an operator wrote, such as an inventory or a policy file."""

import math

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""UTF-16 and UTF-32 need their byte-order mark. Windows-1252 is what Excel's plain "CSV" writes."""


def decode(content: bytes) -> str | None:
    """None if it is not text in one of those."""
    from charset_normalizer import from_bytes  # Most processes read no such file, and need not load it.

    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # Not `best()`, which takes valid UTF-8 for Windows-1252 if it has an odd character, as a password may.
    found = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    misread = found is None or "\0" in str(found) or str(found).startswith("\xef\xbb\xbf")
    return None if misread else str(found)
