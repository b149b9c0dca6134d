"""Create, change and delete subnets."""

from typing import Any, Required, TypedDict

from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Network, Subnet, SubnetPool
from cloudsite.network.queries import resources
from cloudsite.network.store import subnets

_OF_THE_POOL = ("subnetpool_id", "use_default_subnetpool", "prefixlen")


class Changes(TypedDict, total=False):
    name: str
    description: str
    gateway_ip: str | None
    enable_dhcp: bool
    allocation_pools: list[list[str]]
    dns_nameservers: list[str]
    host_routes: list[list[str]]


class Fields(Changes, total=False):
    network_id: Required[str]
    ip_version: Required[int]
    cidr: str
    ipv6_ra_mode: str | None
    ipv6_address_mode: str | None
    subnetpool_id: str | None
    use_default_subnetpool: bool
    prefixlen: int


def create(caller: Caller, project_id: str, fields: Fields) -> Subnet:
    network = resources.get(caller, Network, fields["network_id"])
    for owner in (project_id, network.project_id):
        policies.SUBNET.create.require(caller, owner, network=network)
    pool = _pool(caller, fields)
    if not (pool or fields.get("cidr")):
        raise InvalidField("cidr", "Give a cidr, or a subnet pool to take one from.")
    if "prefixlen" in fields and "cidr" in fields:
        raise InvalidField("prefixlen", "Give either it or a cidr.")
    columns: dict[str, Any] = {name: value for name, value in fields.items() if name not in _OF_THE_POOL}
    return subnets.create(project_id, network, columns, pool, fields.get("prefixlen"))


def _pool(caller: Caller, fields: Fields) -> SubnetPool | None:
    named = fields.get("subnetpool_id")
    if not fields.get("use_default_subnetpool"):
        return resources.get(caller, SubnetPool, named) if named else None
    if named:
        raise InvalidField("use_default_subnetpool", "Give either it or a subnetpool_id.")
    if (pool := resources.default_subnet_pool(caller, fields["ip_version"])) is None:
        raise InvalidField(
            "use_default_subnetpool", f"No subnet pool is the default for IPv{fields['ip_version']}."
        )
    return pool


def update(caller: Caller, subnet: Subnet, changes: Changes) -> Subnet:
    policies.SUBNET.update.require(caller, subnet.project_id, network=subnet.network)
    return subnets.update(subnet, changes)


def delete(caller: Caller, subnet: Subnet) -> None:
    policies.SUBNET.delete.require(caller, subnet.project_id, network=subnet.network)
    subnets.delete(subnet)
