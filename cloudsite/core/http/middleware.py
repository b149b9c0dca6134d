"""What every reply carries, whichever view made it."""

from collections.abc import Callable

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase

from cloudsite.core import context

REQUEST_ID = "X-OpenStack-Request-Id"
INCOMPLETE = "X-Cloudsite-Incomplete"
"""Names the cells whose part the answer lacks."""

View = Callable[[HttpRequest], HttpResponseBase]


def request_context(view: View) -> View:
    def serve(request: HttpRequest) -> HttpResponseBase:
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


def _refuse_unknown_host(request: HttpRequest) -> HttpResponse | None:
    try:
        request.get_host()
    except DisallowedHost:
        message = "This cloud does not answer to that host name. Add it to CLOUDSITE_ALLOWED_HOSTS."
        return JsonResponse({"error": {"code": 400, "message": message}}, status=400)
    return None
