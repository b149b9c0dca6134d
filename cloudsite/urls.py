"""Every service on one port, under the prefixes that the catalog names."""

from django.urls import URLPattern, URLResolver, include, path

from cloudsite.core.http import fallback, route
from cloudsite.core.http.health import Health
from cloudsite.core.http.views import NATIVE
from cloudsite.monitoring.view import Metrics

# Each module's `urlpatterns` begin with its service's prefix, such as "compute".
SERVICES: list[str] = [
    "compute.api.urls",
    "placement.api.urls",
    "baremetal.api.urls",
    "cloudsite.identity.api.urls",
    "cloudsite.images.api.urls",
    "cloudsite.network.api.urls",
    "cloudsite.volumes.api.urls",
]

# What only Cloudsite has. Each module's `urlpatterns` are served under /cloudsite/v1/.
NATIVE_ROUTES: list[str] = [
    "cloudsite.core.operations.api",
    "cloudsite.identity.api.quotas",
    "compute.api.cells",
    "compute.api.drains",
    "compute.api.recoveries",
    "placement.api.candidates",
    "baremetal.api.allocations",
    "migrations_plan.api.upgrade",
    "cloudsite.audit.api.audit",
]

urlpatterns: list[URLPattern | URLResolver] = [
    *(path("", include(module)) for module in SERVICES),
    *(path("cloudsite/v1/", include(module)) for module in NATIVE_ROUTES),
    path("", include("cloudsite.web.urls")),
    fallback("cloudsite", NATIVE),
    path("", include("cloudsite.console.urls")),
    path("healthz", Health.as_view()),
    route("metrics", Metrics),
]
