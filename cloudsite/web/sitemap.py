"""The routes as a reader meets them: what each is called, and what lies under it."""

import inspect
import re
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.urls import Resolver404, resolve

from cloudsite.core.http import ApiView
from cloudsite.core.http.routes import Route, every_route
from cloudsite.identity.catalog import SERVICES


class Match(NamedTuple):
    view: type[ApiView]
    parameters: dict[str, Any]


@cache
def routes() -> tuple[Route, ...]:
    return tuple(every_route())


@cache
def collections() -> dict[str, list[str]]:
    """The paths that can be read with no id, by their first segment. Of a view's aliases, the first."""
    found: dict[str, dict[object, str]] = {}
    for route in routes():
        if route.method == "GET" and "{" not in route.template and _is_worth_a_link(route):
            path = route.template.rstrip("/")
            segments = path.split("/")
            found.setdefault(segments[1], {}).setdefault((route.view, segments[-1]), path)
    return {prefix: sorted(paths.values()) for prefix, paths in found.items()}


def _is_worth_a_link(route: Route) -> bool:
    """Version documents are a click up from any page, and retired routes are for old clients."""
    endpoint = route.view.endpoint_for("GET")
    retired = endpoint is not None and endpoint.until is not None
    return route.view.listed and not retired and not re.fullmatch(r"/[^/]+(/v[0-9.]+)?/?", route.template)


def label(path: str) -> str:
    """A path without its service and version."""
    return re.sub(r"^/[^/]+(/v[0-9.]+)?/", "", path)


def below(view: type, path: str) -> list[str]:
    """The paths one fixed segment under a particular thing, such as a server's `/metadata`."""
    own = {route.template for route in routes() if route.view is view and route.template.endswith("}")}
    split = (route.template.rpartition("/") for route in routes())
    return sorted({f"{path}/{last}" for parent, _, last in split if parent in own and "{" not in last})


def match(path: str) -> Match | None:
    """The API view that serves a path, which is quoted as in a URL."""
    try:
        resolved = resolve(unquote(path))
    except Resolver404:
        return None
    view: type = getattr(resolved.func, "cls", object)
    return Match(view, resolved.kwargs) if issubclass(view, ApiView) else None


def readable(path: str) -> bool:
    """Whether it has a GET, for anyone at any microversion."""
    return (found := match(path)) is not None and hasattr(found.view, "get")


def with_version(path: str) -> str:
    """`/compute/flavors/1` as `/compute/v2.1/flavors/1`."""
    prefix, _, rest = path.lstrip("/").partition("/")
    known = collections().get(prefix)
    return known[0].removesuffix(label(known[0])) + rest if known else path


def services() -> dict[str, str]:
    """What each is for, by its first segment."""
    about = {service.path.split("/")[1]: service.description for service in SERVICES}
    return {**about, "cloudsite": "What OpenStack's APIs have no room for"}


def view_name(view: object) -> str:
    """DRF's `VIEW_NAME_FUNCTION`."""
    return title(type(view))


def view_description(view: object, html: bool = False) -> str:
    """DRF's `VIEW_DESCRIPTION_FUNCTION`. It is plain text either way, which the template escapes."""
    return description(type(view), "get")


def title(view: type) -> str:
    return re.sub(
        r"(?<=[a-z])(?=[A-Z0-9])", " ", re.sub(r"^One(?=[A-Z])|View$", "", view.__name__)
    ).capitalize()


def description(view: type, method: str) -> str:
    """The handler's docstring, or else the view's own."""
    return inspect.cleandoc(
        getattr(getattr(view, method.lower(), view), "__doc__", None) or view.__doc__ or ""
    )
