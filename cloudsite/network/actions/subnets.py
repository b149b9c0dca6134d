from ipaddress import ip_network
from typing import TypedDict

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import addresses, locks, policies, ranges, records
from cloudsite.network.actions import quotas
from cloudsite.network.actions.networks import MIN_IPV6_MTU
from cloudsite.network.models import Network, Port, Subnet
from cloudsite.network.queries import resources, rests


class Changes(TypedDict, total=False):
    name: str
    description: str
    gateway_ip: str | None
    enable_dhcp: bool
    allocation_pools: list[list[str]]
    dns_nameservers: list[str]
    host_routes: list[list[str]]


class Fields(Changes):
    network_id: str
    cidr: str
    ip_version: int


def create(caller: Caller, project_id: str, fields: Fields) -> Subnet:
    network = resources.get(caller, Network, fields["network_id"])
    for owner in (project_id, network.project_id):
        policies.SUBNET.create.require(caller, owner, network=network)
    block = ranges.subnet_block(fields["cidr"], fields["ip_version"])
    subnet = Subnet(project_id=project_id, **{"gateway_ip": str(block[1]), **fields, "cidr": str(block)})
    _normalise(subnet)
    subnet.allocation_pools = subnet.allocation_pools or ranges.default_pools(block, subnet.gateway_ip)
    with transaction(CONTROL):
        quotas.make_room(project_id, "subnet")
        subnet.network = network = locks.seize(network)
        if block.version == 6 and network.mtu < MIN_IPV6_MTU:
            raise InvalidField("ip_version", f"IPv6 needs a network whose MTU is at least {MIN_IPV6_MTU}.")
        for other in network.subnets.filter(ip_version=block.version):
            if ip_network(other.cidr).overlaps(block):
                raise InvalidField(
                    "cidr", f"{block} overlaps with another subnet of the network, {other.cidr}."
                )
        subnet.save(force_insert=True)
        records.revise(network)
    return subnet


def update(caller: Caller, subnet: Subnet, changes: Changes) -> Subnet:
    policies.SUBNET.update.require(caller, subnet.project_id, network=subnet.network)
    with transaction(CONTROL):
        locks.seize_network(subnet.network_id)
        subnet = locks.seize(subnet)
        pools = subnet.allocation_pools
        for name, value in changes.items():
            setattr(subnet, name, value)
        _normalise(subnet)
        if subnet.gateway_ip and subnet.addresses.filter(ip=subnet.gateway_ip).exclude(port=None).exists():
            raise Conflict(
                f"A port has the address {subnet.gateway_ip}. Choose another gateway.", "GatewayIpInUse"
            )
        records.revise(subnet, **{name: getattr(subnet, name) for name in changes})
        if subnet.allocation_pools != pools:
            addresses.restock(subnet)
    return subnet


def delete(caller: Caller, subnet: Subnet) -> None:
    policies.SUBNET.delete.require(caller, subnet.project_id, network=subnet.network)
    with transaction(CONTROL):
        network = locks.seize_network(subnet.network_id)
        subnet = locks.seize(subnet)
        if subnet.addresses.exclude(port=None).exists():
            rests.require_no_stand_in(Port.objects.filter(addresses__subnet=subnet), "SubnetInUse")
            message = (
                f"Ports still have addresses in subnet {subnet.id}. Delete them, or their servers, first."
            )
            raise Conflict(message, "SubnetInUse")
        subnet.delete()
        records.revise(network)


def _normalise(subnet: Subnet) -> None:
    block = ip_network(subnet.cidr)
    if subnet.gateway_ip is not None:
        subnet.gateway_ip = ranges.host(block, subnet.gateway_ip, "gateway_ip")
    subnet.allocation_pools = ranges.pools(block, subnet.allocation_pools, subnet.gateway_ip)
    subnet.host_routes = ranges.routes(block, subnet.host_routes)
    subnet.dns_nameservers = [addresses.canonical(ip, "dns_nameservers") for ip in subnet.dns_nameservers]
