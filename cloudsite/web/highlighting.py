"""JSON as HTML, in which this cloud's own links can be followed. Everything in it is escaped."""

import re
from collections.abc import Callable, Container
from html import escape

from django.utils.safestring import SafeString

_STRING = r'"(?:[^"\\]|\\.)*"'
_VALUE = re.compile(rf"(?P<indent>^ *)(?:(?P<key>{_STRING}): )?(?P<value>.*?)(?P<comma>,?)$", re.MULTILINE)
_PATH = re.compile(r"(/[\w.-]+)+")
_OUTERMOST = 2
_IN_A_ROW = 6
"""The indent of a field in `{"things": [{...}]}`."""


def highlight(
    indented: str,
    base_url: str,
    link_to_row: Callable[[str], str | None],
    link_to: Callable[[str], str | None] = str,
    row_keys: Container[str] = ("id", "uuid"),
) -> SafeString:
    """The two functions say where a row's id, under one of `row_keys`, and a URL lead. None is nowhere."""
    in_list = False

    def line(match: re.Match[str]) -> str:
        nonlocal in_list
        indent, key, value, comma = match.groups()
        if len(indent) == _OUTERMOST:
            in_list = value == "["
        text, target = value[1:-1], None
        if (text.startswith(base_url + "/") and "\\" not in text) or (
            key == '"href"' and _PATH.fullmatch(text)
        ):
            target = link_to(text)
        elif key and in_list and len(indent) == _IN_A_ROW and key[1:-1] in row_keys:
            target = link_to_row(value.strip('"'))
        if target:
            shown = f'<a href="{escape(target)}">{escape(value)}</a>'
        elif value in ("", "{", "}", "[", "]", "{}", "[]"):
            shown = value
        else:
            kind = "text" if value.startswith('"') else "atom"
            shown = f'<span class="{kind}">{escape(value)}</span>'
        return f"{indent}{escape(key) + ': ' if key else ''}{shown}{comma}"

    return SafeString(_VALUE.sub(line, indented))
