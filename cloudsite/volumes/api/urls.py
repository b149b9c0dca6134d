from django.urls import include, path, re_path

from cloudsite.core.http import fallback, route
from cloudsite.core.http.project_urls import PROJECT, REST, serve
from cloudsite.volumes.api import discovery
from cloudsite.volumes.api.service import ROOT, VOLUME

SUBJECTS = (
    *("volumes", "volume_actions", "metadata", "snapshots", "attachments", "transfers", "types"),
    *("quotas", "messages", "pools", "discovery", "refusals"),
)

urlpatterns = [
    route("volume", discovery.Versions, status=300),
    route("volume/v3", discovery.Versions, status=200),
    *(path("volume/v3/", include(f"cloudsite.volumes.api.{subject}")) for subject in SUBJECTS),
    re_path(f"^volume/v3/{PROJECT}{REST}", serve, {"root": ROOT}),
    fallback("volume", VOLUME),
]
