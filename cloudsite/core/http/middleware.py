"""What every reply carries, whichever view made it."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase

from cloudsite.core import configuration, context

REQUEST_ID = "X-OpenStack-Request-Id"
INCOMPLETE = "X-Cloudsite-Incomplete"
"""Names the cells whose part the answer lacks."""

View = Callable[[HttpRequest], HttpResponseBase]


def request_context(view: View) -> View:
    def serve(request: HttpRequest) -> HttpResponseBase:
        if "HTTP_X_FORWARDED_FOR" in request.META or "HTTP_X_FORWARDED_PROTO" in request.META:
            _believe_balancer(request.META)
        with context.serving(context.RequestContext()) as current:
            response = _refuse_unknown_host(request) or view(request)
        response[REQUEST_ID] = current.request_id
        response["X-Content-Type-Options"] = "nosniff"
        if current.missing_cells:
            response[INCOMPLETE] = ", ".join(sorted(current.missing_cells))
        # With a length the server need not chunk, and old clients can keep the connection.
        if isinstance(response, HttpResponse) and response.status_code not in (204, 304):
            response.setdefault("Content-Length", str(len(response.content)))
        return response

    return serve


def _believe_balancer(environ: dict[str, Any]) -> None:
    """Take the client's address and scheme from a trusted proxy. Anyone else's claims are ignored."""
    try:
        peer = ip_address(environ.get("REMOTE_ADDR") or "127.0.0.1")  # A Unix socket has no address.
    except ValueError:
        return
    if any(peer in network for network in configuration.trusted_proxies()):
        if client := environ.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip():
            environ["REMOTE_ADDR"] = client[:45]
        if environ.get("HTTP_X_FORWARDED_PROTO") in ("http", "https"):
            environ["wsgi.url_scheme"] = environ["HTTP_X_FORWARDED_PROTO"]


def _refuse_unknown_host(request: HttpRequest) -> HttpResponse | None:
    try:
        request.get_host()
    except DisallowedHost:
        message = "This cloud does not answer to that host name. Add it to CLOUDSITE_ALLOWED_HOSTS."
        return JsonResponse({"error": {"code": 400, "message": message}}, status=400)
    return None
