import inspect
from collections import defaultdict
from typing import Any, NoReturn

from cloudsite.core.http.routes import Route
from cloudsite.core.management import CloudCommand
from cloudsite.web import sitemap

_Table = dict[str, list[str]]


class Command(CloudCommand):
    help = "Print the routes that work, and those that only refuse, as Markdown."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(markdown())


def markdown() -> str:
    working: dict[str, _Table] = defaultdict(lambda: defaultdict(list))
    refusing: _Table = defaultdict(list)
    first_path: dict[tuple[type, str], str] = {}
    for route in sitemap.routes():
        path = route.template.rstrip("/")
        # The same view under another prefix, as without /v1, is the same route.
        if first_path.setdefault((route.view, sitemap.label(path)), path) != path:
            continue
        if _only_refuses(route):
            methods = refusing[path]
        elif route.view.listed:
            methods = working[route.view.service.name][path]
        else:
            continue
        if (method := _method(route)) not in methods:
            methods.append(method)
    lines = []
    for title, table in [*sorted(working.items()), ("Routes that only refuse", refusing)]:
        lines += ["", f"## {title}", "", "| Route | Methods |", "|---|---|"]
        lines += [f"| `{path}` | {', '.join(methods)} |" for path, methods in sorted(table.items())]
    return "\n".join(lines[1:]) + "\n"


def _only_refuses(route: Route) -> bool:
    """Such a handler says so in its signature, and mypy holds it to that."""
    handler = getattr(route.view, route.method.lower())
    return inspect.signature(handler).return_annotation is NoReturn


def _method(route: Route) -> str:
    endpoint = route.view.endpoint_for(route.method)
    limits = (("from", endpoint.since), ("before", endpoint.until)) if endpoint else ()
    versions = " ".join(f"{word} {version}" for word, version in limits if version)
    return f"{route.method} ({versions})" if versions else route.method
