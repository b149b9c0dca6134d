from collections import defaultdict
from typing import Any

from cloudsite.core.http.routes import Route
from cloudsite.core.management import CloudCommand
from cloudsite.web import sitemap


class Command(CloudCommand):
    help = "Print every route that is served, by service, as Markdown."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(markdown())


def markdown() -> str:
    tables: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    first_path: dict[tuple[type, str], str] = {}
    for route in sitemap.routes():
        path = route.template.rstrip("/")
        # The same view under another prefix, as without /v1, is the same route.
        if route.view.listed and first_path.setdefault((route.view, sitemap.label(path)), path) == path:
            methods = tables[route.view.service.name][path]
            if (method := _method(route)) not in methods:
                methods.append(method)
    lines = []
    for service, table in sorted(tables.items()):
        lines += ["", f"## {service}", "", "| Route | Methods |", "|---|---|"]
        lines += [f"| `{path}` | {', '.join(methods)} |" for path, methods in sorted(table.items())]
    return "\n".join(lines[1:]) + "\n"


def _method(route: Route) -> str:
    endpoint = route.view.endpoint_for(route.method)
    limits = (("from", endpoint.since), ("before", endpoint.until)) if endpoint else ()
    versions = " ".join(f"{word} {version}" for word, version in limits if version)
    return f"{route.method} ({versions})" if versions else route.method
