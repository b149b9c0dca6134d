"""The proxy to the network service, which 2.36 removed. Old clients find a network's id here by name."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response, endpoint, route
from cloudsite.network.service import GET_NETWORK, Network, get_network, list_networks
from compute import versions
from compute.api.service import ComputeView


class Networks(ComputeView):
    """The networks that a server can join."""

    @endpoint(policy=GET_NETWORK, deferred=True, until=versions.NO_PROXY_APIS)
    def get(self, request: ApiRequest) -> Response:
        return Response({"networks": [_present(network) for network in list_networks(request.caller)]})


class OneNetwork(ComputeView):
    """One network."""

    @endpoint(policy=GET_NETWORK, deferred=True, until=versions.NO_PROXY_APIS)
    def get(self, request: ApiRequest, network_id: str) -> Response:
        return Response({"network": _present(get_network(request.caller, network_id))})


def _present(network: Network) -> dict[str, Any]:
    cidr = next((subnet.cidr for subnet in network.subnets.all() if subnet.ip_version == 4), None)
    return {"id": network.pk, "label": network.name, "cidr": cidr}


urlpatterns = [
    route("os-networks", Networks),
    route("os-networks/{network_id}", OneNetwork),
    route("os-tenant-networks", Networks),
    route("os-tenant-networks/{network_id}", OneNetwork),
]
