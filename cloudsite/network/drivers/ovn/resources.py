"""The resources that OVN is told of, each with all that its rows depend on. None holds a user's free text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple
from uuid import UUID

from cloudsite.network import ranges


class Kind(StrEnum):
    """In an order in which rows refer only to those of earlier kinds."""

    CLOUD = "cloud"
    NETWORK = "network"
    SUBNET = "subnet"
    SECURITY_GROUP = "securitygroup"
    ROUTER = "router"
    PORT = "port"
    FLOATING_IP = "floatingip"
    UNKNOWN = "unknown"
    """Stands for the owner of a row of ours that has lost its `external_ids`."""


class Owner(NamedTuple):
    """Names a resource, which may have been deleted."""

    kind: Kind
    id: UUID


@dataclass(frozen=True, slots=True)
class Resource:
    kind: ClassVar[Kind]
    id: UUID

    @property
    def owner(self) -> Owner:
        return Owner(self.kind, self.id)


@dataclass(frozen=True, slots=True)
class Cloud(Resource):
    """Owns the rows that all projects share."""

    kind = Kind.CLOUD


@dataclass(frozen=True, slots=True)
class Network(Resource):
    kind = Kind.NETWORK
    enabled: bool
    mtu: int
    physical_network: str
    """Empty if it is tunnelled."""
    vlan: int | None


@dataclass(frozen=True, slots=True)
class Subnet(Resource):
    kind = Kind.SUBNET
    version: int
    cidr: str
    gateway: str | None
    dhcp: bool
    dns: tuple[str, ...]
    routes: tuple[tuple[str, str], ...]
    """(destination, next hop)"""
    ra_mode: str | None
    address_mode: str | None
    mtu: int
    network_id: UUID

    @property
    def usable_dns(self) -> list[str]:
        """The API takes name servers of either IP version, but DHCP can carry only those of its own."""
        return [ip for ip in self.dns if ranges.version_of(ip) == self.version]


class Address(NamedTuple):
    ip: str
    subnet: Subnet


@dataclass(frozen=True, slots=True)
class Port(Resource):
    kind = Kind.PORT
    network: Network
    mac: str
    addresses: tuple[Address, ...]
    enabled: bool
    secured: bool
    groups: tuple[UUID, ...]
    address_pairs: tuple[tuple[str, str], ...]
    """(address or CIDR, MAC)"""
    dhcp_options: tuple[tuple[str, str, int], ...]
    """(name, value, IP version), as its user gave them. See `dhcp_options.for_ovn`."""
    chassis: tuple[str | None, ...]
    """That of each host that it is bound to, the active one first. None for a host that is not in OVN."""
    router_id: UUID | None
    is_gateway: bool
    shared_with: tuple[tuple[str, UUID], ...]
    """If it is unbound: each of its addresses that another port has as an address pair, and that port."""


@dataclass(frozen=True, slots=True)
class Rule:
    """For ICMP the two ports are the type and the code."""

    id: UUID
    ingress: bool
    version: int
    protocol: int | None
    port_min: int | None
    port_max: int | None
    remote_cidr: str | None
    remote_group: UUID | None


@dataclass(frozen=True, slots=True)
class SecurityGroup(Resource):
    kind = Kind.SECURITY_GROUP
    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class Chassis:
    name: str
    hostname: str
    physical_networks: tuple[str, ...]
    is_gateway: bool


@dataclass(frozen=True, slots=True)
class Router(Resource):
    kind = Kind.ROUTER
    enabled: bool
    snat: bool
    routes: tuple[tuple[str, str], ...]
    ports: tuple[Port, ...]
    gateway_chassis: tuple[Chassis, ...]
    """All that offer to be a gateway."""

    def inside_cidrs(self, version: int) -> list[str]:
        """Those of its interfaces' subnets."""
        subnets = (subnet for port in self.ports if not port.is_gateway for _, subnet in port.addresses)
        return sorted({subnet.cidr for subnet in subnets if subnet.version == version})


@dataclass(frozen=True, slots=True)
class FloatingIp(Resource):
    kind = Kind.FLOATING_IP
    ip: str
    fixed_ip: str | None
    port_id: UUID | None
    router_id: UUID | None
    network_id: UUID
    gateway_id: UUID | None
    """The port by which its router is on that network."""
