"""From a policy file's bytes to its named rules, each with its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from cloudsite.core import encodings

_TEXT = "tag:yaml.org,2002:str"
_NULL = "tag:yaml.org,2002:null"
_NOT_CONTENT = re.compile(r"^(```\w*| *//.*)(?=\r?$)", re.MULTILINE)
"""The fence that comes with text copied from a wiki, and the comment lines that people put in JSON."""
_QUOTES = set("\"'`\u2018\u2019\u201c\u201d")


class LineError(ValueError):
    """What is wrong at one line of a policy file."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")
        self.line = line


@dataclass(frozen=True)
class Entry:
    name: str
    rule: str
    line: int


def read(content: bytes) -> Iterator[Entry]:
    """In the file's order, repeated names included. JSON is read as YAML, which knows each one's line."""
    if (decoded := encodings.decode(content)) is None:
        raise LineError(1, "this is not text. Save it as UTF-8.")
    text = _NOT_CONTENT.sub("", decoded.replace("\t", " "))  # JSON allows tabs, and YAML does not.
    for document in _documents(text):
        if document.tag == _NULL and not document.value:
            continue
        if not isinstance(document, yaml.MappingNode):
            raise LineError(_line(document), 'it must map policy names to rules, as in "name": "role:admin".')
        for key, value in document.value:
            name = _name(key)
            yield Entry(name, _rule(name, value, _line(key), text), _line(key))


def _documents(text: str) -> list[yaml.Node]:
    try:
        return list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        begun = error.context_mark and f", {error.context} from line {error.context_mark.line + 1}"
        reason = f"this is not YAML or JSON: {error.problem}{begun or ''}."
        raise LineError(mark.line + 1 if mark else 1, reason) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise LineError(line, f"it has the control character {error.character:#04x}. Remove it.") from None


def _name(node: yaml.Node) -> str:
    name: str = node.value.strip() if isinstance(node, yaml.ScalarNode) and node.tag == _TEXT else ""
    if not name or " " in name or not name.isprintable() or _QUOTES.intersection(name):
        shown = ascii(node.value) if isinstance(node, yaml.ScalarNode) else "this"
        raise LineError(_line(node), f"{shown} is not a policy's name. Write one word, in plain quotes.")
    return name


def _rule(name: str, node: yaml.Node, line: int, text: str) -> str:
    """The oldest files give a list of alternatives, each a list of checks that must all pass."""

    def string(node: yaml.Node) -> str:
        # YAML takes a bare `!` for a tag and drops it, which would leave the opposite rule.
        if node.tag != _TEXT or text.startswith("!", node.start_mark.index):
            raise LineError(line, f'the rule for {name} must be a quoted string. "@" is anyone, "!" nobody.')
        return " ".join(node.value.split())

    def all_of(node: yaml.Node) -> str:
        checks = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return " and ".join(f"({string(check)})" for check in checks) or "!"

    return " or ".join(map(all_of, node.value)) if isinstance(node, yaml.SequenceNode) else string(node)


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
