"""From a file's bytes to its text."""

import codecs
import re
import unicodedata

from baremetal.inventory.records import refusal

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_LINE_END = re.compile(r"\r{1,2}\n|\r")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


def decode(content: bytes) -> str:
    """Text that is not Unicode is taken as Windows-1252, which is what Excel's plain "CSV" writes."""
    if content.startswith(_WORKBOOKS):
        raise refusal(1, "This is a workbook or an archive. Save the sheet as CSV.")
    for encoding in _likely_encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return _CODE_FENCE.sub("", _LINE_END.sub("\n", text).strip("\ufeff\x1a"))
    raise refusal(1, "This is not text in an encoding that can be recognised. Save it as UTF-8.")


def tidy(value: str) -> str:
    """Without what a person cannot see: spaces at its ends, and zero-width characters."""
    return unicodedata.normalize("NFC", value.translate(_INVISIBLE)).replace("\xa0", " ").strip()


def _likely_encodings(content: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return (encoding,)
    if b"\0" in content[:2]:
        return ("utf-16-be" if content[0] == 0 else "utf-16-le",)
    return ("utf-8", "cp1252")
