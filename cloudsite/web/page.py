"""The browsable API: any route's answer as a page, with a form to send it another request."""

from http import HTTPStatus
from itertools import accumulate
from typing import Any
from urllib.parse import quote

import orjson
from django.template.loader import render_to_string

from cloudsite.core.errors import CloudError
from cloudsite.core.http import ApiRequest, ApiView, Response
from cloudsite.core.http.negotiation import JsonRenderer
from cloudsite.core.http.schemas import Definition
from cloudsite.identity.authentication import csrf
from cloudsite.web import login, sitemap
from cloudsite.web.highlighting import highlight
from cloudsite.web.middleware import VERSION_COOKIE

_BLANKS: dict[str, object] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def render(data: Any, view: ApiView, request: ApiRequest, response: Response) -> str:
    context = {
        **_account(request),
        **_place(view, request),
        **_answer(data, request, response),
        **_next_request(view, request),
    }
    csrf.process_response(request._request, response)
    template = getattr(view, "template_name", None) if response.status_code == 200 else None
    return render_to_string(template or "web/api.html", context)


def _account(request: ApiRequest) -> dict[str, Any]:
    try:
        return login.account(request._request, request.caller)
    except CloudError:  # Not logged in, or the very failure that the page reports.
        return login.account(request._request, None)


def _place(view: ApiView, request: ApiRequest) -> dict[str, Any]:
    segments = request.path.strip("/").split("/")
    paths = list(accumulate(f"/{quote(segment)}" for segment in segments))
    return {
        "title": sitemap.title(type(view)),
        "description": sitemap.description(type(view), "get"),
        "path": paths[-1],
        "crumbs": [
            (name, path if sitemap.readable(path) else None)
            for name, path in zip(segments, paths, strict=True)
        ],
        "below": [(path.rpartition("/")[2], path) for path in sitemap.below(type(view), paths[-1])],
        "prefix": segments[0],
        "collections": [(sitemap.label(path), path) for path in sitemap.collections().get(segments[0], ())],
    }


def _answer(data: Any, request: ApiRequest, response: Response) -> dict[str, Any]:
    collection = quote(request.path.rstrip("/").removesuffix("/detail"))

    def link_to_row(id: str) -> str | None:
        path = f"{collection}/{quote(id, safe='')}"
        return path if sitemap.readable(path) else None

    indented = JsonRenderer().render(data, renderer_context={"indent": 2}).decode()
    return {
        "data": data,
        "json": highlight(indented, request.base_url, link_to_row),
        "status": HTTPStatus(response.status_code),
        "code": response.status_code,
    }


def _next_request(view: ApiView, request: ApiRequest) -> dict[str, Any]:
    version, versions = request.microversion, view.service.versions
    methods = []
    for name in ("GET", "POST", "PUT", "PATCH", "DELETE"):
        if (endpoint := view.endpoint_for(name)) and endpoint.exists_at(version):
            schema = endpoint.body.at(version) if endpoint.body else None
            example = _indented(_blank(schema)) if schema else ""
            methods.append({"name": name, "example": example, "schema": _indented(schema) if schema else ""})
    history = reversed(versions.history.items()) if versions else ()
    return {
        "methods": methods,
        "service": versions.service if versions else "",
        "version": str(version),
        "versions": [(str(each), change) for each, change in history],
        "version_cookie": VERSION_COOKIE,
    }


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
