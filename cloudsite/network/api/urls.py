from django.urls import URLPattern, URLResolver, include, path

from cloudsite.core.http import fallback, route
from cloudsite.core.http.routes import absent
from cloudsite.network.api import (
    discovery,
    floating_ips,
    networks,
    ports,
    quotas,
    resources,
    routers,
    security_groups,
    subnet_pools,
    subnets,
    topologies,
)
from cloudsite.network.api.service import NETWORK

_NOT_OFFERED = {
    "agents": "network agents",
    "trunks": "trunks",
    "rbac-policies": "RBAC policies. An admin can share a network with every project",
}

_V2 = [
    *resources.routes(networks.Networks()),
    *resources.routes(subnets.Subnets()),
    *resources.routes(ports.Ports()),
    *resources.routes(security_groups.Groups()),
    *resources.routes(security_groups.Rules()),
    *resources.routes(subnet_pools.SubnetPools()),
    *resources.routes(floating_ips.FloatingIps()),
    *resources.routes(routers.Routers()),
    route("routers/{router_id}/add_router_interface", routers.AddInterface),
    route("routers/{router_id}/remove_router_interface", routers.RemoveInterface),
    route("routers/{router_id}/add_extraroutes", routers.AddRoutes),
    route("routers/{router_id}/remove_extraroutes", routers.RemoveRoutes),
    route("auto-allocated-topology/{project_id}", topologies.Topology),
    route("quotas", quotas.Quotas),
    route("quotas/{project_id}", quotas.Quota),
    route("quotas/{project_id}/default", quotas.DefaultQuota),
    route("quotas/{project_id}/details", quotas.QuotaDetails),
    route("quotas/{project_id}/details.json", quotas.QuotaDetails),
    *absent(NETWORK, _NOT_OFFERED),
    route("extensions", discovery.Extensions),
    route("extensions/{alias}", discovery.Extension),
    route("service-providers", discovery.ServiceProviders),
]

urlpatterns: list[URLPattern | URLResolver] = [
    route("network", discovery.Versions),
    route("network/v2.0", discovery.Index),
    path("network/v2.0/", include(_V2)),
    fallback("network", NETWORK),
]
