"""Networks as logical switches, subnets as DHCP options, and ports as switch ports."""

import hashlib
from collections.abc import Iterator, Mapping
from ipaddress import ip_network
from typing import Any
from uuid import UUID

from cloudsite.network import dhcp_options, ranges
from cloudsite.network.drivers.ovn import routing, security
from cloudsite.network.drivers.ovn.resources import Network, Port, Subnet
from cloudsite.network.drivers.ovn.rows import DHCP, NOWHERE, SWITCH_PORT, Key, Row, switch_key

LEASE_SECONDS = 43200
_ANYWHERE = "0.0.0.0/0"


def network_rows(network: Network) -> Iterator[Row]:
    switch = switch_key(network.id)
    yield Row(switch, {"name": f"cloudsite-{network.id}"})
    if network.physical_network:
        columns = {
            "name": f"provnet-{network.id}",
            "type": "localnet",
            "addresses": ["unknown"],
            "options": {"network_name": network.physical_network},
            "tag": network.vlan,
        }
        yield Row(Key(SWITCH_PORT, network.owner), columns, (switch,))


def subnet_rows(subnet: Subnet) -> Iterator[Row]:
    if _has_dhcp(subnet):
        yield _dhcp_row(Key(DHCP, subnet.owner), subnet, {})
        if subnet.version == 4:
            yield security.dhcp_renewal(subnet, _server_ip(subnet))


def port_rows(port: Port, cloud_id: UUID) -> Iterator[Row]:
    columns: dict[str, Any] = {"name": str(port.id), "enabled": port.enabled and port.network.enabled}
    member_of = [switch_key(port.network.id)]
    if port.router_id:
        options = {"router-port": routing.port_name(port)}
        if port.is_gateway:
            options["nat-addresses"] = "router"  # Announce its addresses when it moves to another chassis.
        columns |= {"type": "router", "addresses": ["router"], "options": options}
    else:
        columns |= _addressing(port) | _binding(port)
        for version in (4, 6):
            served = (a.subnet for a in port.addresses if a.subnet.version == version and _has_dhcp(a.subnet))
            if subnet := next(served, None):
                key = Key(DHCP, subnet.owner)
                if extra := dict(dhcp_options.for_ovn(*o) for o in port.dhcp_options if o[2] == version):
                    key = Key(DHCP, port.owner, str(version))
                    yield _dhcp_row(key, subnet, extra)
                columns[f"dhcpv{version}_options"] = key
        if port.secured:
            member_of += [security.default_drop_key(cloud_id), *map(security.group_key, port.groups)]
    yield Row(Key(SWITCH_PORT, port.owner), columns, tuple(member_of))


def _addressing(port: Port) -> dict[str, Any]:
    own = [address.ip for address in port.addresses]
    addresses = [" ".join([port.mac, *own])]
    if not port.secured:
        return {"addresses": [*addresses, "unknown"]}
    # A MAC address with no IP address beside it could send from any.
    allowed = {port.mac: own or [ranges.eui64("fe80::/64", port.mac)]}
    for address, mac in port.address_pairs:
        block = ip_network(address, strict=False)
        allowed.setdefault(mac, []).append(str(block if block.num_addresses > 1 else block[0]))
    if len(allowed) > 1:
        # Several ports may share such a MAC address. Each is sent its frames, and port security filters them.
        addresses.append("unknown")
    entries = [" ".join([mac, *dict.fromkeys(ips)]) for mac, ips in allowed.items()]
    return {"addresses": addresses, "port_security": entries}


def _binding(port: Port) -> dict[str, Any]:
    if port.shared_with:
        # It only reserves an address, which OVN sends to whichever of the others last announced it.
        ip = port.shared_with[0][0]
        parents = ",".join(str(parent) for shared, parent in port.shared_with if shared == ip)
        return {"type": "virtual", "options": {"virtual-ip": ip, "virtual-parents": parents}}
    if not port.chassis:
        return {}
    chassis = list(dict.fromkeys(name for name in port.chassis if name))
    options = {"requested-chassis": ",".join(chassis) or NOWHERE}
    if len(chassis) > 1:
        options["activation-strategy"] = "rarp"
    return {"options": options}


def _has_dhcp(subnet: Subnet) -> bool:
    return subnet.dhcp and (subnet.address_mode or subnet.ra_mode) != "slaac"


def _dhcp_row(key: Key, subnet: Subnet, extra: Mapping[str, str]) -> Row:
    options = _dhcpv4(subnet, extra.get("router", subnet.gateway)) if subnet.version == 4 else _dhcpv6(subnet)
    if subnet.usable_dns:
        options["dns_server"] = "{" + ", ".join(subnet.usable_dns) + "}"
    return Row(key, {"cidr": subnet.cidr, "options": {**options, **extra}})


def _dhcpv4(subnet: Subnet, gateway: str | None) -> dict[str, str]:
    options = {
        "server_id": _server_ip(subnet),
        "server_mac": _server_mac(subnet),
        "lease_time": str(LEASE_SECONDS),
        "mtu": str(subnet.mtu),
    }
    if gateway:
        options["router"] = gateway
    if routes := list(subnet.routes):
        # A client that is given classless routes ignores `router` (RFC 3442).
        if gateway and _ANYWHERE not in dict(routes):
            routes.append((_ANYWHERE, gateway))
        options["classless_static_route"] = "{" + ", ".join(f"{to},{hop}" for to, hop in routes) + "}"
    return options


def _dhcpv6(subnet: Subnet) -> dict[str, str]:
    options = {"server_id": _server_mac(subnet)}
    if (subnet.address_mode or subnet.ra_mode) == "dhcpv6-stateless":
        options["dhcpv6_stateless"] = "true"
    return options


def _server_ip(subnet: Subnet) -> str:
    """With no gateway it is the subnet's own address, which no port can have."""
    return subnet.gateway or subnet.cidr.partition("/")[0]


def _server_mac(subnet: Subnet) -> str:
    return "fa:" + hashlib.blake2b(subnet.id.bytes, digest_size=5).digest().hex(":")
