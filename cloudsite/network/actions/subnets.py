"""Create, change and delete subnets."""

from typing import TypedDict

from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Network, Subnet
from cloudsite.network.queries import resources
from cloudsite.network.store import subnets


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
    return subnets.create(project_id, network, fields)


def update(caller: Caller, subnet: Subnet, changes: Changes) -> Subnet:
    policies.SUBNET.update.require(caller, subnet.project_id, network=subnet.network)
    return subnets.update(subnet, changes)


def delete(caller: Caller, subnet: Subnet) -> None:
    policies.SUBNET.delete.require(caller, subnet.project_id, network=subnet.network)
    subnets.delete(subnet)
