"""The requests that a page offers to send, each with its body's schema and a blank body to fill in."""

from dataclasses import dataclass

import orjson

from cloudsite.core.http.permissions import may_be_allowed
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.http.schemas import Definition
from cloudsite.web.sitemap import Match

_BLANKS: dict[str, object] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@dataclass(frozen=True)
class Form:
    label: str
    method: str
    path: str
    example: str
    schema: str

    @property
    def has_body(self) -> bool:
        return self.method not in ("GET", "DELETE")


def offer(request: ApiRequest, route: Match, method: str, path: str, suffix: str = "") -> Form | None:
    """None if the view lacks the method at this microversion, or would refuse it to this caller."""
    declared = route.view.endpoint_for(method)
    if declared is None or not declared.exists_at(request.microversion):
        return None
    if not (route.view.public or may_be_allowed(request, declared, route.parameters)):
        return None
    label = f"{method} {suffix}".strip()
    if declared.body is None:
        return Form(label, method, path, "", "")
    schema = declared.body.at(request.microversion)
    return Form(label, method, path, _indented(_blank(schema)), _indented(schema))


def _blank(schema: Definition) -> object:
    """The least that the schema asks for, to be filled in."""
    if "enum" in schema:
        return next(iter(schema["enum"]), None)
    if "properties" in schema:
        return {name: _blank(schema["properties"].get(name, {})) for name in schema.get("required", ())}
    kind = schema.get("type", "object")
    return _BLANKS.get(kind if isinstance(kind, str) else kind[0], {})


def _indented(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
