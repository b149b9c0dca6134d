"""DRF's policy classes, set to negotiate as OpenStack does."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.versioning import BaseVersioning

from cloudsite.core.http.request import ApiRequest
from cloudsite.core.values import INT64

BROWSER_COOKIE = "cloudsite_token"
_OPTIONS = orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS


class JsonRenderer(BaseRenderer):
    """UUIDs, enums and dataclasses need no converting. A datetime becomes `2026-01-31T12:00:00Z`."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        if data is None:
            return b""
        try:
            compact = orjson.dumps(data, option=_OPTIONS)
        except orjson.JSONEncodeError:
            compact = orjson.dumps(_with_floats_restored(data), option=_OPTIONS)
        if renderer_context and renderer_context.get("indent"):
            # Read back first, since a `Fragment` is written as it is.
            return orjson.dumps(orjson.loads(compact), option=orjson.OPT_INDENT_2)
        return compact


class JsonUnlessBrowser(BaseContentNegotiation):
    """JSON, whatever `Accept` says, except for a logged-in browser or `?format=api`."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        json, *others = renderers
        as_page = others and isinstance(request, ApiRequest) and wants_html(request)
        renderer = others[0] if as_page else json
        return renderer, renderer.media_type


def wants_html(request: Request) -> bool:
    environ = request.META
    asked = request.GET.get("format") if "format=" in environ.get("QUERY_STRING", "") else None
    if asked in ("api", "json"):
        return bool(asked == "api")
    if "HTTP_X_AUTH_TOKEN" in environ:
        return False
    return "text/html" in environ.get("HTTP_ACCEPT", "") and BROWSER_COOKIE in request.COOKIES


class Microversioning(BaseVersioning):
    def determine_version(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(request, ApiRequest):  # A plain DRF view belongs to no service.
            return None
        view = (request.parser_context or {})["view"]
        if (versions := view.service.versions) is not None:
            request.microversion = versions.negotiate(request.META)
        return request.microversion


def _with_floats_restored(value: Any) -> Any:
    """PostgreSQL gives a float such as 1e30 in a JSON column back as an integer, too long for orjson."""
    if isinstance(value, dict):
        return {key: _with_floats_restored(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_floats_restored(item) for item in value]
    return float(value) if isinstance(value, int) and abs(value) > INT64 else value
