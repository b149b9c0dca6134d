"""URL patterns for API views, and a walk over all of them for the tests and the OpenAPI document."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.urls import URLPattern, URLResolver, get_resolver
from django.urls.resolvers import RegexPattern

from cloudsite.core.errors import NotFound
from cloudsite.core.http.service import Service
from cloudsite.core.http.views import ApiView

_PARAMETER = re.compile(r"\{(\w+)\}")
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


@dataclass(frozen=True)
class Route:
    method: str
    template: str
    """The whole path, as in `/compute/v2.1/servers/{server_id}`."""
    view: type[ApiView]
    handler: Callable[..., Any] = field(compare=False, repr=False)
    """What a request resolves to. It tells apart the paths of a view that has several."""


def route(template: str, view: type[ApiView], **arguments: Any) -> URLPattern:
    """Serve `view` at a path such as `servers/{server_id}`, with or without a trailing slash.

    Parameters arrive as text. The `arguments` are passed to the handlers as well.
    """
    return _route(template, view, arguments, "[^/]+", "/")


def json_route(template: str, view: type[ApiView], **arguments: Any) -> URLPattern:
    """A `route` that may also end in `.json`, except after a name, which may itself end so."""
    return _route(template, view, arguments, rf"{_UUID}(?=\.json\Z)|[^/]+", r"/|\.json")


def subtree(template: str, view: type[ApiView], **arguments: Any) -> URLPattern:
    """A `route` that also serves every path below it, for a view that refuses them all."""
    return _route(template, view, arguments, "[^/]+", "/.*")


def _route(
    template: str, view: type[ApiView], arguments: dict[str, Any], parameter: str, endings: str
) -> URLPattern:
    pattern = _pattern(f"^{_regex(template, parameter)}(?:{endings})?\\Z", view, arguments)
    pattern.template = template  # type: ignore[attr-defined]
    return pattern


def _regex(template: str, parameter: str) -> str:
    pieces = _PARAMETER.split(template)
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (f"(?P<{name}>{parameter})" for name in pieces[1::2])
    return "".join(pieces)


class _Missing(ApiView):
    message = "The resource could not be found."

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotFound(self.message)


def fallback(prefix: str, service: Service) -> URLPattern:
    """Answer every other path under `prefix` with that service's 404."""
    view: Any = type("Missing", (_Missing,), {"service": service})
    return _pattern(f"^{re.escape(prefix)}(?:/|\\Z)", view, {})


def absent(service: Service, features: Mapping[str, str]) -> list[URLPattern]:
    """Answer each template, and every path below it, with a 404 that names the feature which is lacking.

    It is a 404 because that is how clients learn that a cloud lacks an optional feature.
    """
    patterns = []
    for template, feature in features.items():
        about = {"service": service, "message": f"Cloudsite does not offer {feature}."}
        view: Any = type("Absent", (_Missing,), about)
        patterns.append(_pattern(f"^{_regex(template, '[^/]+')}(?:/|\\Z)", view, {}))
    return patterns


def _pattern(regex: str, view: type[ApiView], arguments: dict[str, Any]) -> URLPattern:
    return URLPattern(RegexPattern(regex, is_endpoint=True), view.as_view(), arguments)


def every_route(patterns: Sequence[Any] | None = None, prefix: str = "/") -> Iterator[Route]:
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        template = prefix + getattr(pattern, "template", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from every_route(pattern.url_patterns, template)
            continue
        view: type = getattr(pattern.callback, "cls", object)
        if issubclass(view, ApiView):
            for method in view.http_method_names:
                if hasattr(view, method):
                    yield Route(method.upper(), template, view, pattern.callback)
