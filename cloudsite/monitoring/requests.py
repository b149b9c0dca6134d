"""Count, time and log each request."""

import logging
import time
from collections.abc import Hashable
from functools import cache

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from prometheus_client import CollectorRegistry, Counter, Histogram

from cloudsite.core.http.middleware import View
from cloudsite.core.http.routes import every_route
from cloudsite.core.logs import redacted

log = logging.getLogger("cloudsite.requests")

registry = CollectorRegistry()
_REQUESTS = Counter(
    "cloudsite_requests", "Requests answered.", ["method", "route", "status"], registry=registry
)
_SECONDS = Histogram(
    "cloudsite_request_seconds",
    "Time to answer a request.",
    ["service"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
    registry=registry,
)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
OTHER = "other"


def observe(view: View) -> View:
    def serve(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        response = view(request)
        seconds = time.perf_counter() - started
        handler = request.resolver_match.func if request.resolver_match else None
        method = request.method if request.method in _METHODS else OTHER
        count, timing = _series(handler, method, response.status_code)
        count.inc()
        timing.observe(seconds)
        if log.isEnabledFor(logging.INFO) and request.path != "/healthz":
            # Neither the query string nor any header: either may hold a secret.
            fields = {"method": method, "path": redacted(request.path), "status": response.status_code}
            fields |= {"ms": round(1000 * seconds, 1), "client": request.META.get("REMOTE_ADDR")}
            log.info("%(method)s %(path)r %(status)s %(ms)s ms", fields, extra={"fields": fields})
        return response

    return serve


@cache
def _series(handler: Hashable, method: str, status: int) -> tuple[Counter, Histogram]:
    """Labelled by the route's template, so that no client can make more series by asking for new paths."""
    route = next((route for route in every_route() if route.handler is handler), None)
    template, service = (route.template, route.view.service.name) if route else (OTHER, OTHER)
    return _REQUESTS.labels(method, template, status), _SECONDS.labels(service)
