"""The proxy for floating IPs, which 2.36 removed, and its two server actions, which 2.44 did.

Nova calls an external network a pool.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.actions import optional
from cloudsite.core.http.parameters import TEXT, nullable
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.network import service as network
from compute import versions
from compute.actions import network_proxies as actions
from compute.api.server_actions.registry import server_action
from compute.api.server_bodies import Body
from compute.api.service import ComputeView
from compute.policies import network_proxies as policies

_ALLOCATE = Schema(optional({"pool": nullable(TEXT)}))
_IPV4 = {"type": "string", "format": "ipv4"}

_proxy = partial(endpoint, until=versions.NO_PROXY_APIS)
_action = partial(server_action, until=versions.NO_ADDRESS_ACTIONS)


class FloatingIps(ComputeView):
    """A project's floating IPs."""

    @_proxy(policy=policies.LIST_FLOATING_IPS)
    def get(self, request: ApiRequest) -> Response:
        request.caller.require(policies.LIST_FLOATING_IPS)
        return Response({"floating_ips": _present(network.list_floating_ips(request.caller))})

    @_proxy(policy=policies.CREATE_FLOATING_IP, body=_ALLOCATE)
    def post(self, request: ApiRequest) -> Response:
        pool = (request.json(_ALLOCATE) or {}).get("pool") if request.raw_body else None
        return Response({"floating_ip": _present([actions.allocate_floating_ip(request.caller, pool)])[0]})


class OneFloatingIp(ComputeView):
    """One floating IP."""

    @_proxy(policy=policies.SHOW_FLOATING_IP)
    def get(self, request: ApiRequest, floating_ip_id: str) -> Response:
        request.caller.require(policies.SHOW_FLOATING_IP)
        floating = network.get_floating_ip(request.caller, floating_ip_id)
        return Response({"floating_ip": _present([floating])[0]})

    @_proxy(policy=policies.DELETE_FLOATING_IP, status=202)
    def delete(self, request: ApiRequest, floating_ip_id: str) -> None:
        actions.release_floating_ip(request.caller, floating_ip_id)


class FloatingIpPools(ComputeView):
    """The external networks."""

    @_proxy(policy=policies.LIST_POOLS)
    def get(self, request: ApiRequest) -> Response:
        request.caller.require(policies.LIST_POOLS)
        pools = network.list_external_networks(request.caller)
        return Response({"floating_ip_pools": [{"name": _pool_name(pool)} for pool in pools]})


@_action(
    "addFloatingIp",
    object_of({"address": _IPV4, "fixed_address": _IPV4}, "address"),
    policy=policies.ADD_FLOATING_IP,
)
def add(request: ApiRequest, server_id: str, arguments: Any) -> None:
    actions.add_floating_ip(request.caller, server_id, arguments["address"], arguments.get("fixed_address"))


@_action("removeFloatingIp", wrapped("address", _IPV4), policy=policies.REMOVE_FLOATING_IP)
def remove(request: ApiRequest, server_id: str, arguments: Any) -> None:
    actions.remove_floating_ip(request.caller, server_id, arguments["address"])


def _pool_name(external: network.Network) -> str:
    return external.name or str(external.id)


def _present(floating_ips: Sequence[network.FloatingIp]) -> list[Body]:
    servers = network.servers_behind(floating_ips)
    return [
        {
            "id": each.id,
            "ip": each.ip,
            "pool": _pool_name(each.network),
            "fixed_ip": each.fixed_ip,
            "instance_id": servers.get(each.port_id),
        }
        for each in floating_ips
    ]


urlpatterns = [
    route("os-floating-ips", FloatingIps),
    route("os-floating-ips/{floating_ip_id}", OneFloatingIp),
    route("os-floating-ip-pools", FloatingIpPools),
]
