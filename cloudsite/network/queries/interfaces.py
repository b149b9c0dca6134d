"""A server's ports as a hypervisor needs them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from cloudsite.network import bindings, protocols
from cloudsite.network.models import Address, Port, Rule
from cloudsite.network.queries.servers import ports_of


@dataclass(frozen=True, slots=True)
class FixedAddress:
    ip: str
    version: int
    subnet_id: str
    cidr: str
    gateway: str | None
    dns: tuple[str, ...]
    routes: tuple[tuple[str, str], ...]
    """(destination, next hop)"""


@dataclass(frozen=True, slots=True)
class FirewallRule:
    """Traffic that is allowed, with its replies. For ICMP the two ports are the type and the code."""

    direction: str
    version: int
    protocol: int | None
    port_min: int | None
    port_max: int | None
    remote: str | None
    """A CIDR, or None for anywhere. A rule about a remote group becomes one rule for each member."""


@dataclass(frozen=True, slots=True)
class Interface:
    port_id: str
    network_id: str
    mac_address: str
    status: str
    link_up: bool
    host: str
    mtu: int
    physical_network: str
    vlan: int | None
    """None on a flat network."""
    addresses: tuple[FixedAddress, ...]
    port_security: bool
    """Whether to drop spoofed traffic and all that `rules` do not allow."""
    rules: tuple[FirewallRule, ...]


def interfaces(server_id: str, *, with_rules: bool = False) -> list[Interface]:
    """In the guest's order. Rules grow with the size of the groups they name, so they come only if asked."""
    ports = list(ports_of(server_id).select_related("network").order_by("position"))
    bound = bindings.of(ports)
    held: dict[UUID | None, list[FixedAddress]] = defaultdict(list)
    for address in Address.objects.filter(port__in=ports).select_related("subnet").order_by("id"):
        held[address.port_id].append(_describe(address))
    return [
        Interface(
            port_id=str(port.id),
            network_id=str(port.network_id),
            mac_address=port.mac_address,
            status=port.status,
            link_up=port.admin_state_up and port.network.admin_state_up,
            host=bound[port.id].host,
            mtu=port.network.mtu,
            physical_network=port.network.physical_network,
            vlan=port.network.segmentation_id,
            addresses=tuple(held[port.id]),
            port_security=port.port_security_enabled,
            rules=tuple(dict.fromkeys(_rules(port))) if with_rules else (),
        )
        for port in ports
    ]


def _describe(address: Address) -> FixedAddress:
    subnet = address.subnet
    return FixedAddress(
        ip=address.ip,
        version=subnet.ip_version,
        subnet_id=str(subnet.id),
        cidr=subnet.cidr,
        gateway=subnet.gateway_ip,
        dns=tuple(subnet.dns_nameservers),
        routes=tuple((destination, hop) for destination, hop in subnet.host_routes),
    )


def _rules(port: Port) -> Iterator[FirewallRule]:
    for rule in Rule.objects.filter(security_group__memberships__port=port).order_by("created_at", "id"):
        version, bits = (4, 32) if rule.ethertype == "IPv4" else (6, 128)
        remotes = [rule.remote_ip_prefix]
        if rule.remote_group_id:
            members = Address.objects.filter(
                port__memberships__group_id=rule.remote_group_id, subnet__ip_version=version
            )
            remotes = [f"{ip}/{bits}" for ip in members.order_by("id").values_list("ip", flat=True)]
        protocol = protocols.number(rule.protocol, rule.ethertype)
        for remote in remotes:
            yield FirewallRule(
                rule.direction, version, protocol, rule.port_range_min, rule.port_range_max, remote
            )
