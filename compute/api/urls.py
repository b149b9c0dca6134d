"""The Compute API's routes. Each subject's module lists its own."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import include, path, re_path

from cloudsite.core.http import fallback, route
from cloudsite.core.http.project_urls import PROJECT, REST, serve
from compute.api import discovery
from compute.api.service import COMPUTE

SUBJECTS: list[str] = [
    "servers",
    "server_actions",
    "server_details",
    "diagnostics",
    "server_networking",
    "server_volumes",
    "consoles",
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
    "volume_proxies",
    "security_groups",
    "floating_ips",
    "discovery",
    "refusals",
]

_ROOT = "/compute/v2.1"


def _serve_first_version(request: HttpRequest, path: str, project_id: str | None = None) -> HttpResponseBase:
    """/v2 is the same API, without microversions."""
    for header in ("HTTP_OPENSTACK_API_VERSION", "HTTP_X_OPENSTACK_NOVA_API_VERSION"):
        request.META.pop(header, None)
    return serve(request, _ROOT, path, project_id)


urlpatterns = [
    route("compute", discovery.Versions),
    route("compute/v2.1", discovery.OneVersion, root="v2.1"),
    route("compute/v2", discovery.OneVersion, root="v2"),
    path("compute/v2.1/", include([path("", include(f"compute.api.{subject}")) for subject in SUBJECTS])),
    re_path(rf"^compute/v2\.1/{PROJECT}{REST}", serve, {"root": _ROOT}),
    re_path(f"^compute/v2/(?:{PROJECT})?{REST}", _serve_first_version),
    fallback("compute", COMPUTE),
]
