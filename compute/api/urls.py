"""The Compute API's routes. Each subject's module lists its own."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import include, path, re_path, resolve

from cloudsite.core.http import fallback, route
from compute.api import discovery
from compute.api.service import COMPUTE, PROJECT_IN_URL

SUBJECTS: list[str] = [
    "servers",
    "server_actions",
    "server_details",
    "server_networking",
    "action_log",
    "server_groups",
    "migrations",
    "flavors",
    "keypairs",
    "services",
    "hypervisors",
    "aggregates",
    "quotas",
    "usage",
    "proxies",
    "security_groups",
    "floating_ips",
    "discovery",
    "refusals",
]

_PROJECT = "(?P<project_id>[0-9a-f]{32})/"
_REST = "(?P<path>(?![0-9a-f]{32}/).+)"


def _serve(request: HttpRequest, path: str, project_id: str | None = None) -> HttpResponseBase:
    """An older form of a URL is served by the view at its present form."""
    request.META[PROJECT_IN_URL] = project_id
    match = resolve(f"/compute/v2.1/{path}")
    response: HttpResponseBase = match.func(request, **match.kwargs)
    return response


def _serve_first_version(request: HttpRequest, path: str, project_id: str | None = None) -> HttpResponseBase:
    """/v2 is the same API, without microversions."""
    for header in ("HTTP_OPENSTACK_API_VERSION", "HTTP_X_OPENSTACK_NOVA_API_VERSION"):
        request.META.pop(header, None)
    return _serve(request, path, project_id)


urlpatterns = [
    route("compute", discovery.Versions),
    route("compute/v2.1", discovery.OneVersion, root="v2.1"),
    route("compute/v2", discovery.OneVersion, root="v2"),
    *(path("compute/v2.1/", include(f"compute.api.{subject}")) for subject in SUBJECTS),
    re_path(rf"^compute/v2\.1/{_PROJECT}{_REST}", _serve),
    re_path(f"^compute/v2/(?:{_PROJECT})?{_REST}", _serve_first_version),
    fallback("compute", COMPUTE),
]
