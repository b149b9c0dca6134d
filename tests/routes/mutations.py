"""Ways to spoil a request that would have succeeded."""

import json
import os
import random
import re
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, quote, urlencode

from cloudsite.core.http.bodies import MAX_BODY
from tests.kit.authorisation import Request

WRONG_TYPES = [None, True, 7, 1.5, "text", [], ["text"], [{}], {}, {"key": ["value"]}]
WRONG_VALUES = [
    *(-1, 0, 2**31, 2**63 - 1, 10**30, 1e308),
    *(
        "",
        " ",
        "x" * 300,
        "x" * 70_000,
        "-1",
        "9" * 30,
        "9" * 5000,
        "\u00b2",
        "\U0001f4a5",
        "a\r\nb",
        "%s{0}'\"\\",
    ),
    *("0" * 32, "00000000-0000-0000-0000-000000000000", "0001-01-01T00:00:00+23:00", "::/0"),
]
SEED = os.environ.get("BAD_INPUT_SEED", "1")
EFFORT = int(os.environ.get("BAD_INPUT_EFFORT", "1"))

JUNK = [
    *(
        "junk",
        "0",
        "-1",
        "9" * 30,
        "9" * 5000,
        "\u00b2",
        "\U0001f4a5",
        "x" * 300,
        "a\r\nb",
        "%s{0}'\"\\",
        "([",
    ),
    *("00000000-0000-0000-0000-000000000000", "0001-01-01T00:00:00+23:00", "in:", ":", ",", "nan", " "),
]
COMMON_PARAMETERS = [
    *("limit", "marker", "sort_key", "sort_dir", "sort", "fields", "name", "id", "uuid", "status"),
    *("project_id", "changes-since", "detail"),
]


@dataclass(frozen=True)
class Spoiled:
    how: str
    request: Request
    may_succeed: bool = True
    """Whether the change could leave it legal."""


def of_whole_body(request):
    """Each of these is refused by any route that reads JSON."""
    text = json.dumps(request.body).encode()
    for how, raw in {
        "cut short": text[:-1],
        "not UTF-8": b'{"\xff": 1}',
        "a lone surrogate": b'{"\\ud800": 1}',
        "too deep": b"[" * 5000 + b"]" * 5000,
        "too large": text + b" " * MAX_BODY.value,
    }.items():
        yield Spoiled(f"a body that is {how}", replace(request, body=raw), may_succeed=False)


def of_fields(request):
    for path in _paths(request.body):
        for value in (*WRONG_TYPES, *WRONG_VALUES):
            yield _with_body(request, path, value)
        for value in ("a\0b", 2**63):
            yield replace(_with_body(request, path, value), may_succeed=False)


def of_keys(request):
    for path in _paths(request.body):
        found = _at(request.body, path)
        if isinstance(found, dict):
            for key, value in found.items():
                rest = {name: item for name, item in found.items() if name != key}
                yield replace(_with_body(request, path, rest), how=f"no {(*path, key)}")
                for other in ("", "x" * 300, "junk"):
                    yield replace(
                        _with_body(request, path, {**rest, other: value}), how=f"{key} as {other:.9}"
                    )


def of_path(request, template):
    path, mark, query = request.path.partition("?")
    segments = path.split("/")
    for index, piece in enumerate(template.split("/")):
        if re.search(r"\{\w+\}", piece):
            for junk in (*JUNK, "a\0b"):
                spoiled = "/".join([*segments[:index], quote(junk, safe=""), *segments[index + 1 :]])
                yield Spoiled(
                    f"{piece} = {junk!r:.40}", replace(request, path=spoiled + mark + query), "\0" not in junk
                )


def of_query(request, common):
    """Its own parameters, or else the `common` ones."""
    path, _, query = request.path.partition("?")
    own = dict(parse_qsl(query, keep_blank_values=True))
    for name in COMMON_PARAMETERS if common else own:
        for junk in (*JUNK, "", "a\0b"):
            spoiled = replace(request, path=f"{path}?{urlencode({**own, name: junk})}")
            yield Spoiled(f"?{name}={junk!r:.40}", spoiled, "\0" not in junk)


def _with_body(request, path, value):
    body = json.dumps(_replaced(request.body, path, value)).encode()
    return Spoiled(f"{'.'.join(map(str, path)) or 'body'} = {value!r:.40}", replace(request, body=body))


def _paths(value, path=()):
    yield path
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _paths(value[key], (*path, key))


def _at(value, path):
    return _at(value[path[0]], path[1:]) if path else value


def _replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = _replaced(value[path[0]], path[1:], new)
    return copy


def sample(case, request):
    kinds = [(of_path(request, case.template), 2), (of_query(request, common=False), 2)]
    if case.method == "GET" and not case.template.endswith("}"):
        kinds.append((of_query(request, common=True), 3))
    if isinstance(request.body, (dict, list)):
        kinds += [
            (of_whole_body(request), 1),
            (of_fields(request), 7),
            (of_keys(request), 2),
        ]
    chance = random.Random(f"{SEED} {case}")
    for spoiled, share in kinds:
        every = list(spoiled)
        yield from chance.sample(every, min(share * EFFORT, len(every)))
