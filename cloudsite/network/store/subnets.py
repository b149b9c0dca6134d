"""Subnets. Every change locks the subnet's network first, so no port is taking an address meanwhile."""

from collections.abc import Mapping
from ipaddress import ip_network
from typing import Any

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, InvalidField
from cloudsite.network import backend, ranges
from cloudsite.network.models import (
    FLOATING_IP,
    ROUTER_INTERFACE,
    STAND_IN_PROJECT,
    Network,
    Port,
    Subnet,
    SubnetPool,
)
from cloudsite.network.store import (
    addresses,
    locks,
    quarantine,
    quotas,
    resources,
    routers,
    security_groups,
    subnet_pools,
)
from cloudsite.network.store.networks import MIN_IPV6_MTU

_NOT_AUTOCONFIGURED = (ROUTER_INTERFACE, FLOATING_IP, STAND_IN_PROJECT)


def create(
    project_id: str,
    network: Network,
    fields: Mapping[str, Any],
    pool: SubnetPool | None = None,
    prefixlen: int | None = None,
) -> Subnet:
    """With a `pool`, `fields` may lack a `cidr`: it is then the first free one of that length."""
    subnet = Subnet(project_id=project_id, subnetpool_id=pool.id if pool else None, **fields)
    _check_modes(subnet)
    with transaction(CONTROL):
        quotas.make_room(project_id, "subnet")
        if subnet.is_autoconfigured or network.external:
            network, ports = locks.network_and_ports(network.id)
        else:
            network, ports = locks.for_update(network), []
        if pool:
            subnet.cidr = subnet_pools.cut(pool, subnet, prefixlen)
        block = ranges.subnet_block(subnet.cidr, subnet.ip_version)
        subnet.network, subnet.cidr, subnet.gateway_ip = (
            network,
            str(block),
            fields.get("gateway_ip", str(block[1])),
        )
        _normalise(subnet)
        subnet.allocation_pools = subnet.allocation_pools or ranges.default_pools(block, subnet.gateway_ip)
        _check_fits(subnet, network)
        resources.insert(subnet)
        resources.revise(network)
        if subnet.is_autoconfigured:
            guests = [port for port in ports if port.device_owner not in _NOT_AUTOCONFIGURED]
            for port in guests:
                addresses.autoconfigure(port, [subnet])
            _readdressed(guests)
        elif ports:
            routers.address_gateways(subnet)
    return subnet


def update(subnet: Subnet, changes: Mapping[str, Any]) -> Subnet:
    with transaction(CONTROL):
        locks.network_for_update(subnet.network_id)
        subnet = locks.for_update(subnet)
        pools, gateway = subnet.allocation_pools, subnet.gateway_ip
        for name, value in changes.items():
            setattr(subnet, name, value)
        if not subnet.enable_dhcp and (subnet.ipv6_ra_mode or subnet.ipv6_address_mode):
            raise InvalidField("enable_dhcp", "A subnet with an IPv6 mode needs it.")
        _normalise(subnet)
        if subnet.gateway_ip != gateway:
            held = subnet.addresses.filter(ip__in=[gateway, subnet.gateway_ip]).exclude(port=None).first()
            if held:
                message = f"Port {held.port_id} has the address {held.ip}, so the gateway cannot change."
                raise Conflict(message, "GatewayIpInUse")
        resources.revise(subnet, **{name: getattr(subnet, name) for name in changes})
        if subnet.allocation_pools != pools:
            addresses.restock(subnet)
    return subnet


def delete(subnet: Subnet) -> None:
    """Ports lose their autoconfigured addresses with it. Any other address keeps it in use."""
    with transaction(CONTROL):
        users = Port.objects.filter(addresses__subnet=subnet)
        if subnet.is_autoconfigured:
            network, _ = locks.network_and_ports(subnet.network_id)
            in_the_way = users.filter(router_ports__is_gateway=False)
        else:
            network, in_the_way = locks.network_for_update(subnet.network_id), users
        subnet = locks.for_update(subnet)
        if in_the_way.exists():
            quarantine.require_no_stand_in(in_the_way, "SubnetInUse")
            raise Conflict(
                f"Ports still have addresses in subnet {subnet.id}. "
                "Delete them, or their servers, and detach its routers.",
                "SubnetInUse",
            )
        _readdressed(list(users))
        resources.delete(subnet)
        resources.revise(network)


def _readdressed(ports: list[Port]) -> None:
    if ports:
        resources.revise_all(Port.objects.filter(pk__in=[port.id for port in ports]))
        security_groups.notify_compute()


def _check_modes(subnet: Subnet) -> None:
    modes = {subnet.ipv6_ra_mode, subnet.ipv6_address_mode} - {None}
    if not modes:
        return
    if subnet.ip_version != 6 or not subnet.enable_dhcp:
        raise InvalidField("ipv6_address_mode", "It and ipv6_ra_mode need an IPv6 subnet with enable_dhcp.")
    if len(modes) > 1:
        raise InvalidField("ipv6_address_mode", "If it and ipv6_ra_mode are both set, they must be equal.")
    if subnet.ipv6_ra_mode or not subnet.is_autoconfigured:
        backend.require("ipv6_ra_mode, or a stateful ipv6_address_mode,")
    backend.require_final("An IPv6 mode")


def _check_fits(subnet: Subnet, network: Network) -> None:
    if subnet.ip_version == 6 and network.mtu < MIN_IPV6_MTU:
        raise InvalidField("ip_version", f"IPv6 needs a network whose MTU is at least {MIN_IPV6_MTU}.")
    if subnet.is_autoconfigured and ip_network(subnet.cidr).prefixlen != 64:
        raise InvalidField("cidr", "SLAAC and stateless DHCPv6 need a /64.")
    for other in network.subnets.filter(ip_version=subnet.ip_version):
        if ranges.overlap(other.cidr, subnet.cidr):
            raise InvalidField(
                "cidr", f"{subnet.cidr} overlaps with another subnet of the network, {other.cidr}."
            )
        if other.subnetpool_id != subnet.subnetpool_id:
            message = "Subnets hosted on the same network must be allocated from the same subnet pool."
            raise BadRequest(message, "NetworkSubnetPoolAffinityError")


def _normalise(subnet: Subnet) -> None:
    block = ip_network(subnet.cidr)
    if subnet.gateway_ip is not None:
        subnet.gateway_ip = ranges.host(block, subnet.gateway_ip, "gateway_ip")
    subnet.allocation_pools = ranges.pools(block, subnet.allocation_pools, subnet.gateway_ip)
    subnet.host_routes = ranges.routes(block, subnet.host_routes)
    subnet.dns_nameservers = [ranges.canonical(ip, "dns_nameservers") for ip in subnet.dns_nameservers]
