"""Build XML as trees, so that no value can ever be read as markup."""

import re
from xml.etree.ElementTree import Element, tostring

_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def element(tag: str, /, *content: Element | str | int | None, **attributes: object) -> Element:
    """Content and attributes that are None are left out."""
    node = Element(tag, {name: _legal(value) for name, value in attributes.items() if value is not None})
    for part in content:
        if isinstance(part, Element):
            node.append(part)
        elif part is not None:
            node.text = _legal(part)
    return node


def render(node: Element) -> str:
    return tostring(node, encoding="unicode")


def attribute(node: Element, path: str, name: str) -> str:
    """Of the first element at `path`. Empty if either is missing."""
    found = node.find(path)
    return "" if found is None else found.get(name, "")


def _legal(value: object) -> str:
    return _NOT_IN_XML.sub("\ufffd", str(value))
