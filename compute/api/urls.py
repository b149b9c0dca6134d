"""The Compute API's routes. Each subject's module lists its own."""

from django.urls import include, path

from cloudsite.core.http import fallback, route
from compute.api import discovery
from compute.api.service import COMPUTE

SUBJECTS: list[str] = [
    "servers",
    "server_actions",
    "action_log",
    # inventory
]

urlpatterns = [
    route("compute", discovery.Versions),
    route("compute/v2.1", discovery.CurrentVersion),
    *(path("compute/v2.1/", include(f"compute.api.{subject}")) for subject in SUBJECTS),
    fallback("compute", COMPUTE),
]
