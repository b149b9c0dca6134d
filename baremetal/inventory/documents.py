"""YAML and JSON: a list of nodes, an object with one under `nodes`, or an object of nodes by name."""

import json
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from json import decoder, scanner
from typing import Any

import yaml

from baremetal.inventory import columns
from baremetal.inventory.records import Record, refusal

_PREAMBLE = re.compile(r"(\s*(#|//).*\n)*\s*")
_YAML_START = re.compile(r"---(\s|$)|%YAML|- *(\n|\{|&|[\"']?[\w ./-]+[\"']? *:(\s|$))")
_YAML_KEY = re.compile(r"[\"']?[\w .-]+[\"']? *:(\s|$)")
_YAML_NESTING = re.compile(r"^( +|- +)\S.*:(\s|$)|^\S.*: +[\[{]", re.MULTILINE)
_JSON_START = re.compile(r"\{|\[\s*(\{|\]|//|#)")
_UNQUOTED = re.compile(r"(tag|alias|handle) ['\"].*")
_MOST_VALUES = 10_000


class _Object(dict[str, Any]):
    line = 1


def recognises(source: str) -> bool:
    body = source[_skip_preamble(source) :]
    if _JSON_START.match(body) or _YAML_START.match(body):
        return True
    return bool(_YAML_KEY.match(body) and _YAML_NESTING.search(body))


def read(source: str) -> list[Record]:
    try:
        return [record for document in _parse(source) for record in _records(document)]
    except RecursionError:
        raise refusal(1, "The file is nested too deeply.") from None


def _skip_preamble(source: str) -> int:
    found = _PREAMBLE.match(source)
    return found.end() if found else 0


def _parse(source: str) -> list[Any]:
    """Errors never quote the file, which may hold passwords."""
    json_error = None
    if _JSON_START.match(source, _skip_preamble(source)):
        try:
            return list(_json_documents(source))
        except json.JSONDecodeError as error:
            # It may be YAML's flow style, which also forgives a trailing comma.
            json_error = refusal(error.lineno, f"This is not valid JSON: {error.msg}.")
            if re.search(r"(^|\s)(//|/\*)", source):
                raise json_error from None
    try:
        return list(yaml.load_all(source, _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = _UNQUOTED.sub(r"\1. Quote a value that begins with ! or *", error.problem or "")
        raise json_error or refusal(line, f"This is not valid YAML: {problem}.") from None
    except (yaml.YAMLError, ValueError):
        raise json_error or refusal(1, "This is not valid YAML.") from None


def _json_documents(source: str) -> Iterator[Any]:
    """One value, or several in a row as in JSON Lines. The Python scanner can tell each object's line."""
    line_starts = [0, *(found.end() for found in re.finditer("\n", source))]

    def parse_object(where: tuple[str, int], *rest: Any) -> tuple[_Object, int]:
        pairs, end = decoder.JSONObject(where, *rest)  # type: ignore[attr-defined]
        return _object(pairs, bisect(line_starts, where[1] - 1)), end

    reader: Any = json.JSONDecoder(object_pairs_hook=list, parse_constant=str, parse_int=_integer)
    reader.parse_object = parse_object
    reader.scan_once = scanner.py_make_scanner(reader)  # type: ignore[attr-defined]
    position = _skip_preamble(source)
    while position < len(source):
        value, position = reader.raw_decode(source, position)
        yield value
        while source[position : position + 1].isspace():
            position += 1


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 else digits


def _object(pairs: Iterable[tuple[Any, Any]], line: int) -> _Object:
    found = _Object()
    found.line = line
    for key, value in pairs:
        if str(key) in found:
            raise refusal(line, f"The key {str(key)[:60]!r} is given twice in the object that starts here.")
        found[str(key)] = value
    return found


class _Loader(yaml.SafeLoader):
    """Guesses a type only where the spelling survives. YAML 1.1 would read 52:54:00:12:34:56 as a number."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_entry(self, node: yaml.MappingNode) -> _Object:
        own = [pair for pair in node.value if not pair[0].tag.endswith(":merge")]
        found = _object(
            self.construct_pairs(yaml.MappingNode(node.tag, own), deep=True), node.start_mark.line + 1
        )
        for key, value in node.value:
            if key.tag.endswith(":merge"):
                bases = self.construct_object(value, deep=True)
                for base in bases if isinstance(bases, list) else [bases]:
                    if not isinstance(base, dict):
                        raise refusal(found.line, "`<<` must be given an object, or a list of them.")
                    found.update({name: item for name, item in base.items() if name not in found})
        return found


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_entry)
for _tag, _spelling in (
    ("null", "~|null|Null|NULL|"),
    ("bool", "true|false"),
    ("int", "0|-?[1-9][0-9]{0,17}"),
    ("float", r"-?(0|[1-9][0-9]{0,6})\.[1-9][0-9]{0,6}(?<!0)"),
    ("merge", "<<"),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^({_spelling})$"), None)


def _records(document: Any, line: int = 1) -> Iterator[Record]:
    if isinstance(document, list):
        for position, item in enumerate(document, 1):
            if isinstance(item, _Object):
                line = item.line
                yield _record(item)
            elif item is not None:
                yield Record(line, [], f"Entry {position} of the list is not an object with a name.")
    elif isinstance(document, _Object):
        yield from _records_in(document)
    elif document is not None:
        yield Record(line, [], "This is neither a list of nodes nor an object.")


def _records_in(document: _Object) -> Iterator[Record]:
    keys = {key.lower(): key for key in document}
    if "nodes" in keys:
        for other in keys.keys() & {"ports", "chassis", "portgroups"}:
            yield Record(document.line, [], f"`{other}` is not read at the top level. Only `nodes` is.")
        for key, value in document.items():
            if key != keys["nodes"] and _may_hold_nodes(value):
                yield Record(
                    document.line, [], remark=f"{key[:60]!r} was not imported. Only `nodes` is read."
                )
        yield from _records(document[keys["nodes"]], document.line)
    elif _is_by_name(document):
        for name, item in document.items():
            if not isinstance(item, _Object):
                yield Record(document.line, [], f"{name[:60]!r} has no keys, such as `driver`.")
                continue
            named = any(columns.place_of(key) == ("name", None) for key in item)
            yield _record(item, [] if named else [("name", name)])
    else:
        yield _record(document)


def _is_by_name(document: _Object) -> bool:
    nodes = [
        item for key, item in document.items() if isinstance(item, _Object) and not columns.place_of(key)
    ]
    return len(nodes) == len(document) or any(item.keys() & {"driver", "driver_info"} for item in nodes)


def _may_hold_nodes(value: object) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(isinstance(item, dict) for item in items)


def _record(item: _Object, more: Iterable[tuple[str, object]] = ()) -> Record:
    waiting: list[Any] = [item]
    for _ in range(_MOST_VALUES):  # YAML's aliases can make a small file stand for a huge value.
        if not waiting:
            return Record(item.line, [*more, *item.items()])
        value = waiting.pop()
        if isinstance(value, (dict, list)):
            waiting += [*value, *value.values()] if isinstance(value, dict) else value
        elif not _is_plain(value):
            return Record(item.line, [], "It has a value that is not plain text, a number or a boolean.")
    return Record(item.line, [], "This node has too many values.")


def _is_plain(value: object) -> bool:
    if isinstance(value, str):
        return not re.search("[\0\ud800-\udfff]", value)
    return value is None or isinstance(value, int) or (isinstance(value, float) and abs(value) < 1e300)
