from django.urls import URLPattern, URLResolver, include, path

from cloudsite.core.http import fallback, route
from cloudsite.network.api import discovery, networks, ports, quotas, resources, security_groups, subnets
from cloudsite.network.api.service import NETWORK

_V2 = [
    *resources.routes(networks.Networks()),
    *resources.routes(subnets.Subnets()),
    *resources.routes(ports.Ports()),
    *resources.routes(security_groups.Groups()),
    *resources.routes(security_groups.Rules()),
    route("quotas", quotas.Quotas),
    route("quotas/{project_id}", quotas.Quota),
    route("quotas/{project_id}/default", quotas.DefaultQuota),
    route("quotas/{project_id}/details", quotas.QuotaDetails),
    route("quotas/{project_id}/details.json", quotas.QuotaDetails),
    route("extensions", discovery.Extensions),
    route("extensions/{alias}", discovery.Extension),
    route("floatingips", discovery.Routing, collection="floatingips"),
    route("routers", discovery.Routing, collection="routers"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    route("network", discovery.Versions),
    route("network/v2.0", discovery.Index),
    path("network/v2.0/", include(_V2)),
    fallback("network", NETWORK),
]
