"""Routers, with their gateways, interfaces and static routes. Each change locks the router first."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, InvalidField, NotFound
from cloudsite.network import backend, ranges
from cloudsite.network.models import (
    ROUTER_GATEWAY,
    ROUTER_INTERFACE,
    Address,
    Binding,
    Network,
    Port,
    Router,
    RouterPort,
    Subnet,
)
from cloudsite.network.store import addresses, bindings, locks, ports, quarantine, quotas, resources

MAX_ROUTES = 30


@dataclass(frozen=True)
class Gateway:
    """What a router's `external_gateway_info` asks for. With no network, the router is to have none."""

    network_id: UUID | None = None
    enable_snat: bool | None = None
    fixed_ips: Sequence[addresses.AddressRequest] = ()


def create(project_id: str, columns: Mapping[str, Any], gateway: Gateway | None = None) -> Router:
    backend.require("A router")
    router = Router(project_id=project_id, **columns)
    with transaction(CONTROL):
        quotas.make_room(project_id, "router")
        resources.insert(router)
        return update(router, {}, gateway) if gateway and gateway.network_id else router


def update(router: Router, columns: Mapping[str, Any], gateway: Gateway | None = None) -> Router:
    columns = dict(columns)
    with transaction(CONTROL):
        router = locks.for_update(router)
        if gateway is not None:
            _set_gateway(router, gateway)
            columns["enable_snat"] = gateway.enable_snat is not False
        if "routes" in columns:
            columns["routes"] = _checked_routes(router, columns["routes"])
        else:
            _require_next_hops(router)
        resources.revise(router, **columns)
    return router


def change_routes(router: Router, *, add: ranges.Pairs = (), remove: ranges.Pairs = ()) -> Router:
    """Adding a route that it has, or removing one that it lacks, is no error."""
    with transaction(CONTROL):
        router = locks.for_update(router)
        unwanted = list(map(_route, remove))
        kept = dict.fromkeys(route for route in map(_route, [*router.routes, *add]) if route not in unwanted)
        return update(router, {"routes": list(kept)})


def delete(router: Router) -> None:
    with transaction(CONTROL):
        router = locks.for_update(router)
        if router.router_ports.filter(is_gateway=False).exists():
            raise Conflict(f"Router {router.id} still has ports. Remove its subnets first.", "RouterInUse")
        _set_gateway(router, Gateway())
        resources.delete(router)


def add_subnet(router: Router, subnet: Subnet) -> Port:
    """Make an interface that has the subnet's gateway address."""
    with transaction(CONTROL):
        quotas.make_room(router.project_id, "port")
        router = locks.for_update(router)
        locks.for_share(Network, [subnet.network_id])
        locks.for_share(Subnet, [subnet.id])
        subnet.refresh_from_db()
        if subnet.gateway_ip is None:
            raise BadRequest("Bad router request: Subnet for router interface must have a gateway IP.")
        _check_joinable(router, [subnet])
        port = ports.create_for_network(subnet.network_id, ROUTER_INTERFACE, router.id, router.project_id)
        addresses.assign_gateway(port, subnet)
        _link(router, port, is_gateway=False)
    return port


def add_port(router: Router, port: Port) -> Port:
    """Make an interface of a port that its owner has prepared."""
    with transaction(CONTROL):
        router, port = locks.for_update(router), locks.for_update(port)
        if port.device_id:
            raise Conflict(f"Port {port.id} is in use by device {port.device_id}.", "PortInUse")
        quarantine.require_clear(port.id)
        subnets = [address.subnet for address in port.addresses.select_related("subnet")]
        if not subnets or sum(subnet.ip_version == 4 for subnet in subnets) > 1:
            raise BadRequest("Bad router request: Its port needs an address, and at most one of IPv4.")
        ports.require_no_floating_ip(port, [address.ip for address in port.addresses.all()])
        _check_joinable(router, subnets)
        port.memberships.all().delete()
        resources.revise(
            port,
            device_id=str(router.id),
            device_owner=ROUTER_INTERFACE,
            port_security_enabled=False,
            address_pairs=None,
        )
        bindings.replace(port, Binding())
        _link(router, port, is_gateway=False)
    return port


def remove_interface(
    router: Router, *, port_id: UUID | None, subnet_id: UUID | None
) -> tuple[Port, list[UUID]]:
    """Returns the port, and the subnets that the router has left. A port goes with its last subnet."""
    with transaction(CONTROL):
        router = locks.for_update(router)
        held = addresses_of(router).filter(port__device_owner=ROUTER_INTERFACE)
        if port_id and not (held := held.filter(port_id=port_id)).exists():
            raise NotFound(
                f"Router {router.id} has no interface with id {port_id}.", "RouterInterfaceNotFound"
            )
        if subnet_id and not (held := held.filter(subnet_id=subnet_id)).exists():
            if port_id:
                raise BadRequest(
                    f"Port {port_id} has no address in subnet {subnet_id}.", "SubnetMismatchForPort"
                )
            message = f"Router {router.id} has no interface on subnet {subnet_id}."
            raise NotFound(message, "RouterInterfaceNotFoundForSubnet")
        leaving = list(held)
        port = locks.for_update(Port(pk=leaving[0].port_id))
        for address in leaving:
            _require_no_floating_ip(router, address.subnet)
        Address.objects.filter(pk__in=[address.pk for address in leaving]).update(port=None)
        _require_next_hops(router)
        if port.addresses.exists():
            resources.revise(port)
        else:
            ports.delete_ports([port.id])
        resources.revise(router)
    return port, [address.subnet_id for address in leaving]


def drop_port(link: RouterPort) -> None:
    """Remove a gateway or an interface whatever needs it, and with it the floating IPs and routes that do."""
    router = locks.for_update(link.router)
    ports.delete_ports([locks.for_update(Port(pk=link.port_id)).id])
    inside = [address.subnet.cidr for address in addresses_of(router)]
    for floating in router.floating_ips.all():
        if link.is_gateway or not any(ranges.is_usable(cidr, str(floating.fixed_ip)) for cidr in inside):
            resources.revise(floating, **ports.UNASSOCIATED)
    resources.revise(router, routes=[each for each in router.routes if not _unreachable_hop(router, [each])])


def address_gateways(subnet: Subnet) -> None:
    """Give an address of a new subnet to each gateway that has none of its IP version, where one fits.

    The caller has locked the network and its ports.
    """
    gateways = RouterPort.objects.filter(is_gateway=True, port__network=subnet.network_id)
    served = Address.objects.filter(subnet__network=subnet.network_id, subnet__ip_version=subnet.ip_version)
    lacking = gateways.exclude(port__in=served.exclude(port=None).values("port"))
    for link in lacking.select_related("router").order_by("pk"):
        port = Port.objects.get(pk=link.port_id)
        with suppress(BadRequest, addresses.NoAddressLeft):
            _check_no_overlap(link.router, [subnet])
            addresses.assign_any(port, [subnet])
            resources.revise(port)


def addresses_of(router: Router) -> QuerySet[Address]:
    """Those of its gateway and its interfaces."""
    return Address.objects.filter(port__router_ports__router=router).select_related("subnet").order_by("id")


def _link(router: Router, port: Port, *, is_gateway: bool) -> None:
    RouterPort.objects.create(router=router, port=port, is_gateway=is_gateway)
    if not is_gateway:
        resources.revise(router)


def _set_gateway(router: Router, wanted: Gateway) -> None:
    port = Port.objects.filter(router_ports__router=router, router_ports__is_gateway=True).first()
    port = port and locks.for_update(port)
    if port and port.network_id != wanted.network_id:
        if router.floating_ips.exists():
            message = f"Router {router.id} needs its gateway for floating IPs. Disassociate them first."
            raise Conflict(message, "RouterExternalGatewayInUseByFloatingIp")
        ports.delete_ports([port.id])
        port = None
    if wanted.network_id is None or (port and not wanted.fixed_ips):
        return
    backend.require("A router's gateway")
    locks.for_share(Network, [wanted.network_id])
    if not Network.objects.filter(pk=wanted.network_id, external=True).exists():
        raise BadRequest(f"Bad router request: Network {wanted.network_id} is not an external network.")
    subnets = addresses.subnets_of(wanted.network_id)
    if port:
        addresses.release([port.id])
        resources.revise(port)
    _check_no_overlap(router, subnets)
    if not port:
        port = ports.create_for_network(wanted.network_id, ROUTER_GATEWAY, router.id)
        _link(router, port, is_gateway=True)
    if wanted.fixed_ips:
        addresses.assign(port, subnets, ports.from_pools(port, subnets, wanted.fixed_ips))
    else:
        addresses.assign_any(port, addresses.pooled_only(subnets))
    addresses.autoconfigure(port, subnets)


def _check_joinable(router: Router, subnets: Sequence[Subnet]) -> None:
    for subnet in subnets:
        if subnet.ipv6_address_mode and not subnet.ipv6_ra_mode:
            raise BadRequest(
                f"Bad router request: Subnet {subnet.id} has no ipv6_ra_mode, so it expects another router."
            )
    _check_no_overlap(router, subnets)


def _check_no_overlap(router: Router, subnets: Sequence[Subnet]) -> None:
    for address in addresses_of(router):
        for subnet in subnets:
            if subnet.id == address.subnet_id:
                raise BadRequest(f"Bad router request: Router already has a port on subnet {subnet.id}.")
            if ranges.overlap(subnet.cidr, address.subnet.cidr):
                raise BadRequest(
                    f"Bad router request: Cidr {subnet.cidr} of subnet {subnet.id} overlaps with "
                    f"cidr {address.subnet.cidr} of subnet {address.subnet_id}."
                )


def _require_no_floating_ip(router: Router, subnet: Subnet) -> None:
    for ip, fixed_ip in router.floating_ips.values_list("ip", "fixed_ip"):
        if ranges.is_usable(subnet.cidr, str(fixed_ip)):
            message = (
                f"Floating IP {ip} needs the router's interface on subnet {subnet.id}. Disassociate it first."
            )
            raise Conflict(message, "RouterInterfaceInUseByFloatingIP")


def _route(given: Sequence[str]) -> tuple[str, str]:
    hop = ranges.canonical(given[1], "routes")
    return str(ranges.block(given[0], "routes", ranges.version_of(hop))), hop


def _checked_routes(router: Router, given: ranges.Pairs) -> list[tuple[str, str]]:
    routes = list(map(_route, given))
    if len(routes) > MAX_ROUTES:
        raise InvalidField("routes", f"A router can have at most {MAX_ROUTES}.", "RoutesExhausted")
    if len(set(routes)) < len(routes):
        raise InvalidField("routes", "It has a route twice.")
    if hop := _unreachable_hop(router, routes):
        reason = f"The next hop {hop} must be another machine on one of the router's subnets."
        raise InvalidField("routes", reason, "InvalidRoutes")
    return routes


def _require_next_hops(router: Router) -> None:
    if hop := _unreachable_hop(router, router.routes):
        message = f"A route of router {router.id} needs the subnet of {hop}. Remove the route first."
        raise Conflict(message, "RouterInterfaceInUseByRoute")


def _unreachable_hop(router: Router, routes: ranges.Pairs) -> str | None:
    own = list(addresses_of(router)) if routes else []
    for _, hop in routes:
        if not any(ranges.is_usable(each.subnet.cidr, hop) and hop != each.ip for each in own):
            return hop
    return None
