"""A server's ports and firewall rules, as a hypervisor driver needs them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Exists, Max, OuterRef, Q, Sum

from cloudsite.network import protocols
from cloudsite.network.models import Address, Change, Membership, Port, Rule, Subnet
from cloudsite.network.store import bindings
from cloudsite.network.store.servers import ports_of

DHCP = "dhcp"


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
    mode: str | None = None
    """How its subnet offers it to a guest: by `DHCP`, in an `Ipv6Mode`, or not at all."""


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
    address_pairs: tuple[tuple[str, str], ...] = ()
    """(address or CIDR, MAC address) that it may also send from."""

    @property
    def is_tunnelled(self) -> bool:
        return not self.physical_network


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
            address_pairs=tuple((ip, mac) for ip, mac in port.address_pairs or ()),
        )
        for port in ports
    ]


def ports_not_up(server_id: str) -> list[str]:
    """The ids of the ports that should be up, and that OVN has not yet said are.

    The status of one whose change OVN has not been told of may be that on the host before.
    """
    enabled = ports_of(server_id).filter(admin_state_up=True, network__admin_state_up=True)
    waiting = Exists(Change.objects.filter(resource_id=OuterRef("pk")))
    down = enabled.filter(~Q(status="ACTIVE") | waiting).order_by("position")
    return [str(pk) for pk in down.values_list("pk", flat=True)]


def firewall_versions(server_ids: Collection[str]) -> dict[str, str]:
    """Text for each server that changes whenever its `interfaces` or their rules do. Four queries."""
    ports = Port.objects.filter(device_id__in=server_ids, position__isnull=False)
    memberships = Membership.objects.filter(port__in=ports)
    naming_groups = Rule.objects.filter(security_group__in=memberships.values("group")).exclude(
        remote_group=None
    )
    members = Membership.objects.filter(group__in=naming_groups.values("remote_group")).values_list("group")
    states = {
        group: str(state)
        for group, *state in members.annotate(Count("pk"), Max("pk"), Sum("port__revision_number"))
    }
    remotes: defaultdict[UUID, list[str]] = defaultdict(list)
    for group, remote in naming_groups.order_by("pk").values_list("security_group", "remote_group"):
        remotes[group].append(states.get(remote, ""))

    parts: defaultdict[str, list[str]] = defaultdict(list)
    for server, *port in ports.values_list("device_id", "pk", "revision_number", "network__revision_number"):
        parts[server].append(str(port))
    joined = memberships.values_list("port__device_id", "port", "group", "group__revision_number")
    for server, port_id, group, revision in joined:
        parts[server].append(f"{port_id} {group} {revision} {remotes[group]}")
    return {server: " ".join(sorted(parts[server])) for server in server_ids}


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
        mode=_mode(subnet),
    )


def _mode(subnet: Subnet) -> str | None:
    if subnet.ip_version == 6:
        return subnet.ipv6_address_mode or subnet.ipv6_ra_mode
    return DHCP if subnet.enable_dhcp else None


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
