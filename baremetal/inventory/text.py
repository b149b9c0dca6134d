"""Decode an inventory file, and clean up its text."""

import re
import unicodedata

from baremetal.inventory.records import refusal
from cloudsite.core import encodings

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_LINE_END = re.compile(r"\r{1,2}\n|\r")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


def decode(content: bytes) -> str:
    if content.startswith(_WORKBOOKS):
        raise refusal(1, "This is a workbook or an archive. Save the sheet as CSV.")
    if (text := encodings.decode(content)) is None:
        raise refusal(1, "This is not text in an encoding that can be recognised. Save it as UTF-8.")
    return _CODE_FENCE.sub("", _LINE_END.sub("\n", text).strip("\ufeff\x1a"))


def tidy(value: str) -> str:
    """Without what a person cannot see: spaces at its ends, and zero-width characters."""
    return unicodedata.normalize("NFC", value.translate(_INVISIBLE)).replace("\xa0", " ").strip()
