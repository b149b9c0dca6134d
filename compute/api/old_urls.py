"""The older forms of Compute's URLs. Each is served by the view at its present form."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import re_path, resolve

from compute.api.service import PROJECT_IN_URL


def _serve(request: HttpRequest, path: str, project_id: str | None = None) -> HttpResponseBase:
    request.META[PROJECT_IN_URL] = project_id
    match = resolve(f"/compute/v2.1/{path}")
    response: HttpResponseBase = match.func(request, **match.kwargs)
    return response


def _serve_first_version(request: HttpRequest, path: str, project_id: str | None = None) -> HttpResponseBase:
    """/v2 is the same API, without microversions."""
    for header in ("HTTP_OPENSTACK_API_VERSION", "HTTP_X_OPENSTACK_NOVA_API_VERSION"):
        request.META.pop(header, None)
    return _serve(request, path, project_id)


_PROJECT = "(?P<project_id>[0-9a-f]{32})/"
_REST = "(?P<path>(?![0-9a-f]{32}/).+)"

urlpatterns = [
    re_path(rf"^compute/v2\.1/{_PROJECT}{_REST}", _serve),
    re_path(f"^compute/v2/(?:{_PROJECT})?{_REST}", _serve_first_version),
]
