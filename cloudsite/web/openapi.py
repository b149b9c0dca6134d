"""An OpenAPI 3.1 document, made from the routes and the very schemas that check their bodies."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.http import Microversions, Version
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.http.routes import Route
from cloudsite.core.microversions import HEADER, UNVERSIONED
from cloudsite.web import sitemap

Json = dict[str, Any]

_ABOUT = (
    "OpenStack's APIs, and Cloudsite's own under /cloudsite/v1. Each operation is described at its newest "
    "microversion, and its version header lists those that take the same body. "
    "Answers and query parameters are as in OpenStack's API reference."
)
_QUERY = {
    "name": "query",
    "in": "query",
    "description": "Filters, sorting and paging.",
    "schema": {"type": "object", "additionalProperties": {"type": "string"}},
}
_RESPONSES = {
    "2XX": {"description": "Done, or accepted."},
    "default": {"description": "Anything else. A refusal says why, in the service's own error format."},
}
_HOLD_SCHEMAS = ("properties", "patternProperties", "definitions")
_ARE_SCHEMAS = ("items", "additionalItems", "additionalProperties", "not", "allOf", "anyOf", "oneOf")


@cache
def document() -> Json:
    paths: Json = {}
    shared: Json = {"query": _QUERY}
    for route in sitemap.routes():
        paths.setdefault(route.template, {}).setdefault(route.method.lower(), _operation(route, shared))
    return {
        "openapi": "3.1.0",
        "info": {"title": "Cloudsite", "version": str(RELEASE), "description": _ABOUT},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "parameters": shared,
            "securitySchemes": {"token": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"}},
        },
    }


def _operation(route: Route, shared: Json) -> Json:
    """Adds the parameters that it refers to to `shared`."""
    view = route.view
    endpoint = view.endpoint_for(route.method) or Endpoint()
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "pattern": "^[^/]+$"}}
        for name in re.findall(r"\{(\w+)\}", route.template)
    ]
    if route.method == "GET":
        parameters.append({"$ref": "#/components/parameters/query"})
    newest = UNVERSIONED
    if (versions := view.service.versions) and (alike := _versions_alike(versions, endpoint)):
        newest, key = alike[-1], f"{versions.service}-{alike[0]}-{alike[-1]}"
        values = [f"{versions.service} {version}" for version in reversed(alike)]
        schema = {"type": "string", "enum": values, "default": values[0]}
        shared[key] = {"name": HEADER, "in": "header", "required": True, "schema": schema}
        parameters.append({"$ref": f"#/components/parameters/{key}"})

    about = sitemap.description(view, route.method) or sitemap.title(view)
    summary, _, details = about.partition("\n\n")
    operation: Json = {
        "operationId": route.method.lower()
        + re.sub(r"\W", "_", route.template.replace("{", "by_").replace("}", "")),
        "summary": summary,
        "tags": [route.template.split("/")[1]],
        "parameters": parameters,
        "responses": _RESPONSES,
    }
    if details:
        operation["description"] = details
    if view.public or endpoint.public:
        operation["security"] = []
    if endpoint.body:
        content = {"application/json": {"schema": _modernised(endpoint.body.at(newest))}}
        operation["requestBody"] = {"required": True, "content": content}
    elif route.method in ("POST", "PUT", "PATCH"):
        operation["requestBody"] = {"content": {"application/json": {"schema": {}}}}
    return operation


def _versions_alike(versions: Microversions, endpoint: Endpoint) -> list[Version]:
    """The newest version that has the endpoint, and the run before it with the same body. Oldest first."""
    alike: list[Version] = []
    for version in filter(endpoint.exists_at, reversed(versions.history)):
        if alike and endpoint.body and endpoint.body.at(version) != endpoint.body.at(alike[-1]):
            break
        alike.insert(0, version)
    return alike


def _modernised(schema: Any) -> Any:
    """From JSON Schema's draft 4, which checks requests, to 2020-12, which OpenAPI uses."""
    if isinstance(schema, (list, tuple)):
        return [_modernised(each) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    modern = dict(schema)
    if "pattern" in modern:
        modern["pattern"] = _portable(modern["pattern"])
    if by_pattern := modern.get("patternProperties"):
        modern["patternProperties"] = {_portable(pattern): each for pattern, each in by_pattern.items()}
    for keyword in modern.keys() & _HOLD_SCHEMAS:
        modern[keyword] = {name: _modernised(each) for name, each in modern[keyword].items()}
    for keyword in modern.keys() & _ARE_SCHEMAS:
        modern[keyword] = _modernised(modern[keyword])
    if isinstance(modern.get("items"), list):
        modern["prefixItems"], modern["items"] = modern["items"], modern.pop("additionalItems", True)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if modern.pop(exclusive, False):
            modern[exclusive] = modern.pop(bound)
    for name, needs in modern.pop("dependencies", {}).items():
        keyword = "dependentSchemas" if isinstance(needs, Mapping) else "dependentRequired"
        modern.setdefault(keyword, {})[name] = _modernised(needs)
    return modern


def _portable(pattern: str) -> str:
    """JSON Schema's expressions are ECMAScript's, which has only `$` for the end of the text."""
    return pattern.replace(r"\Z", "$")
