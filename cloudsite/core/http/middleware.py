"""What every reply carries, whichever view made it."""

from collections.abc import Callable

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase

from cloudsite.core import context, turns
from cloudsite.core.proxies import believe_balancer

REQUEST_ID = "X-OpenStack-Request-Id"
INCOMPLETE = "X-Cloudsite-Incomplete"
"""Names the cells whose part the answer lacks."""

View = Callable[[HttpRequest], HttpResponseBase]


def request_context(view: View) -> View:
    def serve(request: HttpRequest) -> HttpResponseBase:
        if "HTTP_X_FORWARDED_FOR" in request.META or "HTTP_X_FORWARDED_PROTO" in request.META:
            believe_balancer(request.META)
        with context.serving(context.RequestContext()) as current:
            turns.current().request = current
            response = _refuse_unknown_host(request) or view(request)
        response[REQUEST_ID] = current.request_id
        response["X-Content-Type-Options"] = "nosniff"
        if current.missing_cells:
            response[INCOMPLETE] = ", ".join(sorted(current.missing_cells))
        # With a length the server need not chunk, and old clients can keep the connection.
        if isinstance(response, HttpResponse) and response.status_code not in (204, 304):
            response.setdefault("Content-Length", str(len(response.content)))
        _break_cycles(response)
        return response

    return serve


def _break_cycles(response: HttpResponseBase) -> None:
    """DRF's view, request and response all refer to each other, so only a collection would free their data.

    Collections are started by the count of objects and not by their size, and big answers outran them.
    """
    if rendering := getattr(response, "renderer_context", None):
        rendering["request"].parser_context.clear()
        rendering.pop("response", None)
        for name in ("response", "head"):  # Django makes `head` a bound method.
            vars(rendering["view"]).pop(name, None)


def _refuse_unknown_host(request: HttpRequest) -> HttpResponse | None:
    try:
        request.get_host()
    except DisallowedHost:
        message = "This cloud does not answer to that host name. Add it to CLOUDSITE_ALLOWED_HOSTS."
        return JsonResponse({"error": {"code": 400, "message": message}}, status=400)
    return None
