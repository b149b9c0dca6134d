"""Reads our rows into the dataclasses that OVN's driver takes. Any batch costs the same few queries.

The queries share no snapshot. Whatever commits between two of them has its own `Change`, which mends the
result, so all that matters here is that a row which has just gone raises nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from ipaddress import ip_network
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery, UUIDField

from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.network import models, protocols
from cloudsite.network.drivers.ovn import resources
from cloudsite.network.drivers.ovn.resources import Kind, Owner
from cloudsite.network.store import ovn_state

_NETWORK = ("id", "admin_state_up", "mtu", "physical_network", "segmentation_id")
_SUBNET = (
    *("id", "ip_version", "cidr", "gateway_ip", "enable_dhcp", "dns_nameservers", "host_routes"),
    *("ipv6_ra_mode", "ipv6_address_mode", "network__mtu", "network"),
)


class _Rows:
    """Rows by the ids in one column. For one id, as with a new port, the query is compiled only once."""

    def __init__(self, column: str, rows: Callable[[], QuerySet[Any, Any]]) -> None:
        self._column, self._rows = column, rows
        self._of_one = Prepared(lambda: rows().filter(**{column: Param("id", UUIDField())}))

    def of(self, ids: Collection[UUID]) -> list[Any]:
        if len(ids) == 1:
            return self._of_one.all(id=next(iter(ids)))
        return list(self._rows().filter(**{f"{self._column}__in": ids})) if ids else []


_PORTS = _Rows(
    "pk",
    lambda: (
        _real_ports()
        .order_by("pk")
        .values_list(
            *(
                "id",
                "network",
                "router_ports__router",
                "router_ports__is_gateway",
                "mac_address",
                "admin_state_up",
            ),
            *("port_security_enabled", "address_pairs", "dhcp_options"),
            *(f"network__{name}" for name in _NETWORK[1:]),
        )
    ),
)
_LINKS = _Rows(
    "pk", lambda: models.Port.objects.values_list("network", "address_pairs", "router_ports__router")
)
_ADDRESSES = _Rows(
    "port",
    lambda: models.Address.objects.order_by("id").values_list(
        "port", "ip", *(f"subnet__{name}" for name in _SUBNET)
    ),
)
_GROUPS = _Rows("port", lambda: models.Membership.objects.values_list("port", "group"))
_CHASSIS = _Rows(
    "port",
    lambda: (
        models.PortBinding.objects.exclude(host="")
        .order_by("-active", "id")
        .values_list("port", Subquery(models.OvnHost.objects.filter(host=OuterRef("host")).values("chassis")))
    ),
)
_PAIRS = _Rows(
    "network",
    lambda: (
        models.Port.objects.filter(address_pairs__isnull=False)
        .order_by("pk")
        .values_list("pk", "network", "address_pairs")
    ),
)


def read(owners: Collection[Owner], cloud_id: UUID) -> Iterator[resources.Resource]:
    """Those that exist and belong in OVN."""
    ids = _by_kind(owners)
    if cloud_id in ids[Kind.CLOUD]:
        yield resources.Cloud(cloud_id)
    if ids[Kind.NETWORK]:
        networks = models.Network.objects.filter(pk__in=ids[Kind.NETWORK])
        yield from (resources.Network(*row) for row in networks.values_list(*_NETWORK))
    if ids[Kind.SUBNET]:
        yield from map(_subnet, models.Subnet.objects.filter(pk__in=ids[Kind.SUBNET]).values_list(*_SUBNET))
    if ids[Kind.SECURITY_GROUP]:
        yield from _groups(ids[Kind.SECURITY_GROUP])
    if ids[Kind.ROUTER]:
        yield from _routers(ids[Kind.ROUTER])
    if ids[Kind.PORT]:
        yield from _ports(ids[Kind.PORT])
    if ids[Kind.FLOATING_IP]:
        floating = models.FloatingIp.objects.filter(pk__in=ids[Kind.FLOATING_IP])
        gateway = models.RouterPort.objects.filter(router=OuterRef("router"), is_gateway=True).values("port")
        # Without its type, SQLite gives the id as text, which is not the port's name.
        columns = ("id", "ip", "fixed_ip", "port_id", "router", "network", Subquery(gateway, UUIDField()))
        yield from (resources.FloatingIp(*row) for row in floating.values_list(*columns))


def everything(cloud_id: UUID) -> set[Owner]:
    tables: dict[Kind, QuerySet[Any]] = {
        Kind.NETWORK: models.Network.objects.all(),
        Kind.SUBNET: models.Subnet.objects.all(),
        Kind.SECURITY_GROUP: models.SecurityGroup.objects.all(),
        Kind.ROUTER: models.Router.objects.all(),
        Kind.PORT: _real_ports(),
        Kind.FLOATING_IP: models.FloatingIp.objects.all(),
    }
    found = {Owner(kind, id) for kind, rows in tables.items() for id in rows.values_list("pk", flat=True)}
    return found | {Owner(Kind.CLOUD, cloud_id)}


def dependents(owners: Collection[Owner]) -> set[Owner]:
    """The other resources whose rows may change when these do."""
    ids = _by_kind(owners)
    found: set[Owner] = set()
    ports: list[QuerySet[models.Port]] = []
    if networks := ids[Kind.NETWORK]:
        subnets = models.Subnet.objects.filter(network__in=networks).values_list("pk", flat=True)
        found.update(Owner(Kind.SUBNET, id) for id in subnets)
        ports.append(_real_ports().filter(network__in=networks))
    if ids[Kind.SUBNET]:
        ports.append(_real_ports().filter(addresses__subnet__in=ids[Kind.SUBNET]))
    for rows in ports:
        for port, router in rows.values_list("pk", "router_ports__router"):
            found.update(
                [Owner(Kind.PORT, port), Owner(Kind.ROUTER, router)] if router else [Owner(Kind.PORT, port)]
            )
    if ids[Kind.PORT]:
        found.update(_dependents_of_ports(ids[Kind.PORT]))
    return found.difference(owners)


def _dependents_of_ports(ids: Collection[UUID]) -> Iterator[Owner]:
    """Their routers, and the ports whose addresses they share."""
    shared: set[tuple[UUID, str]] = set()
    for network, pairs, router in _LINKS.of(ids):
        shared.update((network, ip) for ip in _single_addresses(pairs))
        if router:
            yield Owner(Kind.ROUTER, router)
    if shared:
        held = models.Address.objects.filter(ip__in={ip for _, ip in shared}).exclude(port=None)
        held = held.filter(subnet__network__in={network for network, _ in shared})
        yield from (Owner(Kind.PORT, port) for port in held.values_list("port", flat=True))


def _by_kind(owners: Iterable[Owner]) -> defaultdict[Kind, list[UUID]]:
    return _grouped(owners)


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> defaultdict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _real_ports() -> QuerySet[models.Port]:
    """Without those that only keep an address from being given out."""
    return models.Port.objects.exclude(
        Q(project_id=models.STAND_IN_PROJECT)
        | Q(project_id=models.NO_PROJECT, device_owner=models.FLOATING_IP)
    )


def _subnet(row: Iterable[Any]) -> resources.Subnet:
    id, version, cidr, gateway, dhcp, dns, routes, *rest = row
    return resources.Subnet(id, version, cidr, gateway, dhcp, tuple(dns), _tuples(routes), *rest)


def _tuples(lists: Iterable[Iterable[Any]] | None) -> tuple[Any, ...]:
    return tuple(map(tuple, lists or ()))


def _single_addresses(pairs: Iterable[Any] | None) -> list[str]:
    blocks = (ip_network(address, strict=False) for address, _ in pairs or ())
    return [str(block[0]) for block in blocks if block.num_addresses == 1]


def _ports(ids: Collection[UUID]) -> Iterator[resources.Port]:
    rows = _PORTS.of(ids)
    addresses = _grouped(
        (port, resources.Address(ip, _subnet(subnet))) for port, ip, *subnet in _ADDRESSES.of(ids)
    )
    groups, chassis = _grouped(_GROUPS.of(ids)), _grouped(_CHASSIS.of(ids))
    unbound = {id: network for id, network, router, *_ in rows if id not in chassis and not router}
    sharers = _sharers(set(unbound.values()))
    for id, network_id, router, is_gateway, mac, enabled, secured, pairs, options, *network in rows:
        shared = [(ip, other) for ip, _ in addresses[id] for other in sharers[network_id, ip]]
        yield resources.Port(
            id=id,
            network=resources.Network(network_id, *network),
            mac=mac,
            addresses=tuple(addresses[id]),
            enabled=enabled,
            secured=secured,
            groups=tuple(groups[id]),
            address_pairs=_tuples(pairs),
            dhcp_options=_tuples(options),
            chassis=tuple(chassis[id]),
            router_id=router,
            is_gateway=bool(is_gateway),
            shared_with=tuple(each for each in shared if id in unbound and each[1] != id),
        )


def _sharers(networks: Collection[UUID]) -> defaultdict[tuple[UUID, str], list[UUID]]:
    """By network and address, the ports that have it as an address pair."""
    return _grouped(
        ((network, ip), port)
        for port, network, pairs in _PAIRS.of(networks)
        for ip in set(_single_addresses(pairs))
    )


def _groups(ids: Collection[UUID]) -> Iterator[resources.SecurityGroup]:
    rules = _grouped(
        (rule.security_group_id, _rule(rule)) for rule in models.Rule.objects.filter(security_group__in=ids)
    )
    for id in models.SecurityGroup.objects.filter(pk__in=ids).values_list("pk", flat=True):
        yield resources.SecurityGroup(id, tuple(rules[id]))


def _rule(rule: models.Rule) -> resources.Rule:
    return resources.Rule(
        id=rule.id,
        ingress=rule.direction == "ingress",
        version=4 if rule.ethertype == "IPv4" else 6,
        protocol=protocols.number(rule.protocol, rule.ethertype),
        port_min=rule.port_range_min,
        port_max=rule.port_range_max,
        remote_cidr=rule.remote_ip_prefix,
        remote_group=rule.remote_group_id,
    )


def _routers(ids: Collection[UUID]) -> Iterator[resources.Router]:
    linked = models.RouterPort.objects.filter(router__in=ids).values_list("port", flat=True)
    ports = _grouped((port.router_id, port) for port in _ports(list(linked)))
    gateways = tuple(ovn_state.chassis(is_gateway=True))
    rows = models.Router.objects.filter(pk__in=ids)
    for id, enabled, snat, routes in rows.values_list("id", "admin_state_up", "enable_snat", "routes"):
        yield resources.Router(id, enabled, snat, _tuples(routes), tuple(ports[id]), gateways)
