"""A server's addresses, interfaces and security groups."""

from typing import Any

from cloudsite.core.errors import InvalidField, NotFound
from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint, route
from cloudsite.core.http.schemas import UUID, object_of, wrapped
from cloudsite.core.policy import Policy
from cloudsite.network import service as network
from compute import versions
from compute.actions import networking
from compute.api.security_groups import present_group
from compute.api.server_bodies import Body, addresses
from compute.api.server_orders import TAG
from compute.api.service import ComputeView, server_owner
from compute.policies import server_actions as policies
from compute.queries import servers


def _attachment(version: Version) -> dict[str, Any]:
    address = wrapped("ip_address", {"type": "string", "maxLength": 45})
    properties = {
        "net_id": UUID,
        "port_id": UUID,
        "fixed_ips": {"type": "array", "items": address, "minItems": 1, "maxItems": 1},
        **({"tag": TAG} if version >= versions.TAGGED_ATTACHMENTS else {}),
    }
    return object_of({"interfaceAttachment": object_of(properties)})


_ATTACH = Schema(_attachment)


class Addresses(ComputeView):
    @endpoint(policy=policies.LIST_ADDRESSES, target=server_owner)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's addresses."""
        return Response({"addresses": _addresses(request, server_id, policies.LIST_ADDRESSES)})


class AddressesOnNetwork(ComputeView):
    @endpoint(policy=policies.SHOW_ADDRESSES, target=server_owner)
    def get(self, request: ApiRequest, server_id: str, label: str) -> Response:
        """List a server's addresses on the network of this name."""
        found = _addresses(request, server_id, policies.SHOW_ADDRESSES)
        if label not in found:
            raise NotFound(f"The server has no address on a network named {label[:255]}.")
        return Response({label: found[label]})


class Interfaces(ComputeView):
    @endpoint(policy=policies.LIST_INTERFACES, target=server_owner)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's interfaces."""
        found = network.interfaces(_authorised(request, server_id, policies.LIST_INTERFACES))
        return Response({"interfaceAttachments": [_interface(request, each) for each in found]})

    @endpoint(policy=policies.ATTACH_INTERFACE, deferred=True, body=_ATTACH)
    def post(self, request: ApiRequest, server_id: str) -> Response:
        """Attach a port, or a new one on a network."""
        wanted = _wanted(request.json(_ATTACH).get("interfaceAttachment", {}))
        attached = networking.attach_interface(request.caller, server_id, wanted)
        return Response({"interfaceAttachment": _interface(request, attached)})


class OneInterface(ComputeView):
    @endpoint(policy=policies.SHOW_INTERFACE, target=server_owner)
    def get(self, request: ApiRequest, server_id: str, port_id: str) -> Response:
        """Show one of a server's interfaces."""
        found = networking.interface(_authorised(request, server_id, policies.SHOW_INTERFACE), port_id)
        return Response({"interfaceAttachment": _interface(request, found)})

    @endpoint(policy=policies.DETACH_INTERFACE, target=server_owner, status=202)
    def delete(self, request: ApiRequest, server_id: str, port_id: str) -> None:
        """Detach an interface. A port that was made for the server is deleted."""
        networking.detach_interface(request.caller, server_id, port_id)


class SecurityGroups(ComputeView):
    @endpoint(policy=policies.LIST_SECURITY_GROUPS, target=server_owner)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's security groups, with their rules for incoming traffic."""
        groups = network.security_groups_of(_authorised(request, server_id, policies.LIST_SECURITY_GROUPS))
        return Response({"security_groups": list(map(present_group, groups))})


def _authorised(request: ApiRequest, server_id: str, policy: Policy) -> str:
    return str(servers.get(request.caller, server_id, policy).uuid)


def _addresses(request: ApiRequest, server_id: str, policy: Policy) -> Body:
    [found] = network.of_servers([_authorised(request, server_id, policy)]).values()
    return addresses(found, extended=False)


def _wanted(attachment: Body) -> network.NetworkRequest | None:
    if "tag" in attachment:
        raise InvalidField("tag", "Cloudsite does not pass device tags to guests. Leave it out.")
    if "net_id" in attachment and "port_id" in attachment:
        raise InvalidField("port_id", "Give a port_id or a net_id, not both.")
    if "fixed_ips" in attachment and "net_id" not in attachment:
        raise InvalidField("fixed_ips", "An address needs its net_id.")
    if not attachment:
        return None
    address = attachment["fixed_ips"][0]["ip_address"] if "fixed_ips" in attachment else None
    return network.NetworkRequest(attachment.get("net_id"), address, attachment.get("port_id"))


def _interface(request: ApiRequest, interface: network.Interface) -> Body:
    return {
        "port_id": interface.port_id,
        "net_id": interface.network_id,
        "mac_addr": interface.mac_address,
        "port_state": interface.status,
        "fixed_ips": [{"subnet_id": each.subnet_id, "ip_address": each.ip} for each in interface.addresses],
        **({"tag": None} if request.microversion >= versions.DEVICE_TAGS_SHOWN else {}),
    }


urlpatterns = [
    route("servers/{server_id}/ips", Addresses),
    route("servers/{server_id}/ips/{label}", AddressesOnNetwork),
    route("servers/{server_id}/os-interface", Interfaces),
    route("servers/{server_id}/os-interface/{port_id}", OneInterface),
    route("servers/{server_id}/os-security-groups", SecurityGroups),
]
