"""Subnets. Every change locks the subnet's network first, so no port is taking an address meanwhile."""

from collections.abc import Mapping
from ipaddress import ip_network
from typing import Any

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.network import ranges
from cloudsite.network.models import Network, Port, Subnet
from cloudsite.network.store import addresses, locks, quarantine, quotas, resources
from cloudsite.network.store.networks import MIN_IPV6_MTU


def create(project_id: str, network: Network, fields: Mapping[str, Any]) -> Subnet:
    block = ranges.subnet_block(fields["cidr"], fields["ip_version"])
    subnet = Subnet(project_id=project_id, **{"gateway_ip": str(block[1]), **fields, "cidr": str(block)})
    _normalise(subnet)
    subnet.allocation_pools = subnet.allocation_pools or ranges.default_pools(block, subnet.gateway_ip)
    with transaction(CONTROL):
        quotas.make_room(project_id, "subnet")
        subnet.network = network = locks.for_update(network)
        if block.version == 6 and network.mtu < MIN_IPV6_MTU:
            raise InvalidField("ip_version", f"IPv6 needs a network whose MTU is at least {MIN_IPV6_MTU}.")
        for other in network.subnets.filter(ip_version=block.version):
            if ip_network(other.cidr).overlaps(block):
                raise InvalidField(
                    "cidr", f"{block} overlaps with another subnet of the network, {other.cidr}."
                )
        subnet.save(force_insert=True)
        resources.revise(network)
    return subnet


def update(subnet: Subnet, changes: Mapping[str, Any]) -> Subnet:
    with transaction(CONTROL):
        locks.network_for_update(subnet.network_id)
        subnet = locks.for_update(subnet)
        pools = subnet.allocation_pools
        for name, value in changes.items():
            setattr(subnet, name, value)
        _normalise(subnet)
        if subnet.gateway_ip and subnet.addresses.filter(ip=subnet.gateway_ip).exclude(port=None).exists():
            raise Conflict(
                f"A port has the address {subnet.gateway_ip}. Choose another gateway.", "GatewayIpInUse"
            )
        resources.revise(subnet, **{name: getattr(subnet, name) for name in changes})
        if subnet.allocation_pools != pools:
            addresses.restock(subnet)
    return subnet


def delete(subnet: Subnet) -> None:
    with transaction(CONTROL):
        network = locks.network_for_update(subnet.network_id)
        subnet = locks.for_update(subnet)
        if subnet.addresses.exclude(port=None).exists():
            quarantine.require_no_stand_in(Port.objects.filter(addresses__subnet=subnet), "SubnetInUse")
            message = (
                f"Ports still have addresses in subnet {subnet.id}. Delete them, or their servers, first."
            )
            raise Conflict(message, "SubnetInUse")
        subnet.delete()
        resources.revise(network)


def _normalise(subnet: Subnet) -> None:
    block = ip_network(subnet.cidr)
    if subnet.gateway_ip is not None:
        subnet.gateway_ip = ranges.host(block, subnet.gateway_ip, "gateway_ip")
    subnet.allocation_pools = ranges.pools(block, subnet.allocation_pools, subnet.gateway_ip)
    subnet.host_routes = ranges.routes(block, subnet.host_routes)
    subnet.dns_nameservers = [ranges.canonical(ip, "dns_nameservers") for ip in subnet.dns_nameservers]
