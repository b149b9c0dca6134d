"""The Compute API's routes. Each subject's module lists its own."""

from django.urls import include, path

from cloudsite.core.http import fallback, route
from compute.api import discovery, old_urls
from compute.api.service import COMPUTE

SUBJECTS: list[str] = [
    "servers",
    "server_actions",
    "server_details",
    "server_networking",
    "action_log",
    "server_groups",
    "migrations",
    "server_migrations",
    "flavors",
    "keypairs",
    "services",
    "hypervisors",
    "hosts",
    "zones",
    "aggregates",
    "quotas",
    "usage",
    "images",
    "networks",
    "extensions",
    "refusals",
]

urlpatterns = [
    route("compute", discovery.Versions),
    route("compute/v2.1", discovery.OneVersion, root="v2.1"),
    route("compute/v2", discovery.OneVersion, root="v2"),
    *(path("compute/v2.1/", include(f"compute.api.{subject}")) for subject in SUBJECTS),
    *old_urls.urlpatterns,
    fallback("compute", COMPUTE),
]
