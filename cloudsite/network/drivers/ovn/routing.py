"""Routers as logical routers, and floating IPs as NAT rows. All NAT is done on the gateway's chassis."""

import hashlib
from collections.abc import Iterator

from cloudsite.network import ranges
from cloudsite.network.drivers.ovn import gateway_filters
from cloudsite.network.drivers.ovn.resources import FloatingIp, Kind, Owner, Port, Router
from cloudsite.network.drivers.ovn.rows import (
    GATEWAY_CHASSIS,
    NAT,
    NOWHERE,
    ROUTE,
    ROUTER,
    ROUTER_PORT,
    Key,
    Row,
)

MAX_GATEWAY_CHASSIS = 5
"""For one router. Each of them watches the others with BFD."""


def port_name(port: Port) -> str:
    return f"lrp-{port.id}"


def router_rows(router: Router) -> Iterator[Row]:
    # Without these options each router on an external network holds a flow for every other one.
    options = {"always_learn_from_arp_request": "false", "dynamic_neigh_routers": "true"}
    key = Key(ROUTER, router.owner)
    yield Row(key, {"name": f"cloudsite-{router.id}", "enabled": router.enabled, "options": options})
    ports = [port for port in router.ports if port.addresses]
    gateway = next((port for port in ports if port.is_gateway), None)
    for port in ports:
        yield _port_row(router, port, has_gateway=gateway is not None)
    for destination, hop in router.routes:
        yield _route(router, destination, hop)
    if gateway:
        yield from _gateway_chassis(router, gateway)
        yield from _default_routes(router, gateway)
        yield from _snat(router, gateway)
        yield from gateway_filters.router_rows(router, gateway)


def floating_ip_rows(floating: FloatingIp) -> Iterator[Row]:
    if floating.router_id:
        columns = {"type": "dnat_and_snat", "external_ip": floating.ip, "logical_ip": floating.fixed_ip}
        yield Row(Key(NAT, floating.owner), columns, (Key(ROUTER, Owner(Kind.ROUTER, floating.router_id)),))
        yield from gateway_filters.floating_ip_rows(floating)


def _port_row(router: Router, port: Port, *, has_gateway: bool) -> Row:
    options = {}
    mtus = [other.network.mtu for other in router.ports]
    # The gateway checks for all the others. After DNAT the error would quote the fixed address, and the
    # sender would not know it for its own packet.
    if (mtu := min(mtus) if port.is_gateway else port.network.mtu) < max(mtus):
        options["gateway_mtu"] = str(mtu)
    if has_gateway and port.network.physical_network and not port.is_gateway:
        # Or the physical switches would see its MAC address on every chassis.
        options["reside-on-redirect-chassis"] = "true"
    columns = {
        "name": port_name(port),
        "mac": port.mac,
        "networks": [f"{ip}/{subnet.cidr.partition('/')[2]}" for ip, subnet in port.addresses],
        "enabled": port.enabled and port.network.enabled,
        "options": options,
        "ipv6_ra_configs": {} if port.is_gateway else _advertisements(port),
    }
    return Row(_port_key(router, port), columns, (Key(ROUTER, router.owner),))


def _port_key(router: Router, port: Port) -> Key:
    return Key(ROUTER_PORT, router.owner, str(port.id))


def _advertisements(port: Port) -> dict[str, str]:
    for _, subnet in port.addresses:
        if subnet.ra_mode:
            mode = subnet.ra_mode.replace("-", "_")
            settings = {"address_mode": mode, "send_periodic": "true", "mtu": str(port.network.mtu)}
            return settings | ({"rdnss": subnet.usable_dns[0]} if subnet.usable_dns else {})
    return {}


def _route(router: Router, destination: str, hop: str, port: str | None = None) -> Row:
    columns = {"ip_prefix": destination, "nexthop": hop, "output_port": port}
    return Row(Key(ROUTE, router.owner, f"{destination} {hop}"), columns, (Key(ROUTER, router.owner),))


def _default_routes(router: Router, gateway: Port) -> Iterator[Row]:
    """One for each IP version, unless the router's own routes have it."""
    routed = {destination for destination, _ in router.routes}
    for _, subnet in gateway.addresses:
        if subnet.gateway and (anywhere := ranges.ANYWHERE[subnet.version]) not in routed:
            routed.add(anywhere)
            yield _route(router, anywhere, subnet.gateway, port_name(gateway))


def _snat(router: Router, gateway: Port) -> Iterator[Row]:
    outside = next((ip for ip, subnet in gateway.addresses if subnet.version == 4), None)
    if not (router.snat and outside):
        return
    inside = router.inside_cidrs(4)
    beyond = [to for to, hop in router.routes if any(ranges.is_usable(cidr, hop) for cidr in inside)]
    for cidr in dict.fromkeys(inside + beyond):
        columns = {"type": "snat", "external_ip": outside, "logical_ip": cidr}
        yield Row(Key(NAT, router.owner, cidr), columns, (Key(ROUTER, router.owner),))


def _gateway_chassis(router: Router, gateway: Port) -> Iterator[Row]:
    """Rendezvous hashing: routers spread evenly, and a chassis that comes or goes moves only its share."""
    physical = gateway.network.physical_network
    able = [
        each.name for each in router.gateway_chassis if not physical or physical in each.physical_networks
    ]
    able.sort(key=lambda name: hashlib.blake2b(router.id.bytes + name.encode(), digest_size=8).digest())
    for rank, name in enumerate(able[:MAX_GATEWAY_CHASSIS] or [NOWHERE]):
        unique = f"{port_name(gateway)}_{name}"
        columns = {"name": unique, "chassis_name": name, "priority": MAX_GATEWAY_CHASSIS - rank}
        yield Row(Key(GATEWAY_CHASSIS, router.owner, unique), columns, (_port_key(router, gateway),))
