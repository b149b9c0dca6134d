"""Turn the networks and security groups that a boot names into a checked plan, with Nova's refusals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from cloudsite.core.errors import BadRequest, Conflict, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import backend, policies, ranges
from cloudsite.network.models import DEFAULT_GROUP, Address, Network, Port, Subnet
from cloudsite.network.store import addresses, quarantine
from cloudsite.network.store.security_groups import find_group
from cloudsite.network.store.server_ports import MAX_INTERFACES, Plan, PlannedPort, Wiring

_WITH_SUBNET = Exists(Subnet.objects.filter(network=OuterRef("pk")))


class NoNetwork(BadRequest):
    """`auto` found no network to use."""


@dataclass(frozen=True, slots=True)
class NetworkRequest:
    """One item of a boot's `networks`: a network, perhaps with an address, or an existing port."""

    network_id: str | None = None
    fixed_ip: str | None = None
    port_id: str | None = None


def plan(
    caller: Caller,
    networks: Sequence[NetworkRequest] | Literal["auto", "none"] | None,
    security_groups: Sequence[str] = (),
    *,
    project_id: str | None = None,
) -> Plan:
    """`networks` is None or empty if the request has none. `project_id` owns the server, if not the caller's.

    Groups are names or UUIDs; with none, new ports join the project's `default`.
    """
    project_id = project_id or caller.project
    if networks == "none":
        ports = []
    elif isinstance(networks, str) or not networks:
        ports = _choose(project_id, required=networks == "auto")
    elif len(networks) > MAX_INTERFACES:
        raise InvalidField("networks", f"A server can have at most {MAX_INTERFACES} interfaces.")
    else:
        ports = [_check(caller, project_id, request) for request in networks]
    named = [
        (port.network_id, port.port_id, port.fixed_ip) for port in ports if port.port_id or port.fixed_ip
    ]
    if len(set(named)) < len(named):
        raise InvalidField("networks", "It names the same port or address twice.")
    if set(security_groups) - {DEFAULT_GROUP} and not all(port.secured for port in ports):
        raise BadRequest("Network requires port_security_enabled in order to apply security groups.")
    groups = dict.fromkeys(find_group(project_id, each) for each in security_groups or [DEFAULT_GROUP])
    return Plan(project_id, tuple(ports), tuple(map(str, groups)))


def usable_networks(project_id: str) -> QuerySet[Network]:
    """Those that a server may be put on unasked. Where there are routers, external networks are theirs."""
    visible = Network.objects.filter(Q(project_id=project_id) | Q(shared=True), _WITH_SUBNET)
    if backend.can_route():
        visible = visible.exclude(external=True, shared=False)
    return visible.filter(admin_state_up=True)


def _choose(project_id: str, *, required: bool) -> list[PlannedPort]:
    """The project's own network if it has one, or else the shared one."""
    usable = list(usable_networks(project_id).order_by("shared", "created_at"))
    choices = [network for network in usable if not network.shared] or usable
    if len(choices) > 1:
        raise Conflict("Multiple possible networks found, use a Network ID to be more specific.")
    if required and not choices:
        raise NoNetwork(f"Project {project_id} has no network with a subnet. Create one, or ask for none.")
    return [_new_port(network) for network in choices]


def _check(caller: Caller, project_id: str, request: NetworkRequest) -> PlannedPort:
    if request.port_id:
        if request.fixed_ip:
            raise InvalidField("networks", "A port has its address already. Give a port or a fixed_ip.")
        return _check_port(project_id, request.port_id)
    reference = request.network_id or ""
    network = Network.objects.filter(pk=UUID(reference)).first() if looks_like_uuid(reference) else None
    if network is None or not policies.may_plug_into(caller, project_id, network):
        raise BadRequest(f"Network {reference[:64]} could not be found.", "NetworkNotFound")
    subnets = addresses.subnets_of(network.id)
    if not subnets:
        raise BadRequest(f"Network {network.id} requires a subnet in order to boot instances on.")
    ip = ranges.canonical(request.fixed_ip, "fixed_ip") if request.fixed_ip else None
    if ip is not None:
        subnet = addresses.locate(subnets, addresses.AddressRequest(ip=ip))
        if subnet.is_autoconfigured:
            raise InvalidField("fixed_ip", f"In subnet {subnet.id}, an address follows from the MAC address.")
        if (
            ip == subnet.gateway_ip
            or Address.objects.filter(subnet=subnet, ip=ip).exclude(port=None).exists()
        ):
            raise BadRequest(f"Fixed IP address {ip} is already in use.", "IpAddressAlreadyAllocated")
        any_address = policies.PORT.create.attributes["fixed_ips:ip_address"]
        if not (
            addresses.in_pools(subnet, ip) or caller.may(any_address, **policies.target(project_id, network))
        ):
            raise InvalidField("fixed_ip", f"{ip} is outside the pools of a network that you do not own.")
    return _new_port(network, ip)


def _new_port(network: Network, ip: str | None = None) -> PlannedPort:
    secured = network.port_security_enabled
    return PlannedPort(str(network.id), ip, secured=secured, wiring=Wiring.on(network, port_security=secured))


def _check_port(project_id: str, reference: str) -> PlannedPort:
    port = (
        Port.objects.filter(pk=reference, project_id=project_id).select_related("network").first()
        if looks_like_uuid(reference)
        else None
    )
    if port is None:
        raise BadRequest(f"Port id {reference[:64]} could not be found.", "PortNotFound")
    if port.device_id:
        raise Conflict(f"Port {port.id} is still in use.", "PortInUse")
    quarantine.require_clear(port.id)
    wiring = Wiring.on(port.network, port_security=port.port_security_enabled)
    return PlannedPort(str(port.network_id), port_id=str(port.id), wiring=wiring)
