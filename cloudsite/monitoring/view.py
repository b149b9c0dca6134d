import hmac
import os

from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from cloudsite.core.http import ApiRequest, NativeView, endpoint
from cloudsite.core.options import Option
from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.monitoring import policies, requests
from cloudsite.monitoring.forks import SHARED_DIRECTORY
from cloudsite.monitoring.gauges import CloudState

TOKEN = Option(
    "metrics_token",
    "",
    "The bearer token with which Prometheus reads /metrics. It opens nothing else.",
    secret=True,
)


class ScraperAuthentication(BaseAuthentication):
    """Needs no database, so a node can still be scraped while the control database is down."""

    def authenticate(self, request: Request) -> tuple[Caller, None] | None:
        shown = request.META.get("HTTP_AUTHORIZATION", "").encode()
        if TOKEN.value and hmac.compare_digest(shown, f"Bearer {TOKEN.value}".encode()):
            return SYSTEM, None
        return None


class Metrics(NativeView):
    """This node's requests and the whole cloud's state, in Prometheus's text format."""

    def get_authenticators(self) -> list[BaseAuthentication]:
        return [ScraperAuthentication(), *super().get_authenticators()]

    @endpoint(policy=policies.METRICS)
    def get(self, request: ApiRequest) -> HttpResponse:
        registry = CollectorRegistry(auto_describe=False)
        registry.register(CloudState())
        if SHARED_DIRECTORY in os.environ:
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        else:
            registry.register(requests.registry)
        return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
