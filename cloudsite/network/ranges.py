"""IP arithmetic for a subnet's range, gateway, pools and routes. Each check returns the canonical text."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from itertools import pairwise

from cloudsite.core.errors import Conflict, InvalidField

Block = IPv4Network | IPv6Network
Pairs = Sequence[Sequence[str]]
ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}


def canonical(ip: str, field: str) -> str:
    try:
        if "%" not in ip:
            return str(ip_address(ip))
    except ValueError:
        pass
    raise InvalidField(field, f"{ip[:60]!r} is not a valid IP address.")


def version_of(ip_or_cidr: str) -> int:
    return 6 if ":" in ip_or_cidr else 4


def eui64(cidr: str, mac_address: str) -> str:
    """The address that SLAAC gives this MAC address in a /64 (RFC 4291, appendix A)."""
    mac = bytes.fromhex(mac_address.replace(":", ""))
    return str(ip_network(cidr)[int.from_bytes(bytes([mac[0] ^ 2, *mac[1:3], 0xFF, 0xFE, *mac[3:]]))])


def is_usable(cidr: str, ip: str) -> bool:
    """Whether a host may have this address: in the range, and not its network or broadcast address."""
    block, address = ip_network(cidr), ip_address(ip)
    if address not in block:
        return False
    if block.num_addresses <= 2:
        return True
    return address != block.network_address and (block.version == 6 or address != block.broadcast_address)


def block(cidr: str, field: str, version: int) -> Block:
    try:
        parsed = ip_network(cidr, strict=False)
    except ValueError:
        parsed = None
    if parsed is None or parsed.version != version or "%" in cidr:
        raise InvalidField(field, f"{cidr[:60]!r} is not an IPv{version} range in CIDR notation.")
    return parsed


def address_or_block(text: str, field: str) -> str:
    return str(block(text, field, version_of(text))) if "/" in text else canonical(text, field)


def overlap(one: str, other: str) -> bool:
    return version_of(one) == version_of(other) and ip_network(one).overlaps(ip_network(other))


def subnet_block(cidr: str, version: int) -> Block:
    parsed = block(cidr, "cidr", version)
    if parsed.num_addresses < 4:
        raise InvalidField("cidr", "It must hold at least four addresses.")
    first = parsed.network_address
    if first.is_multicast or first.is_loopback or first.is_unspecified or getattr(first, "ipv4_mapped", None):
        raise InvalidField("cidr", "Hosts cannot have addresses in that range.")
    return parsed


def host(within: Block, ip: str, field: str) -> str:
    ip = canonical(ip, field)
    if not is_usable(str(within), ip):
        raise InvalidField(field, f"{ip} is not an address for a host in {within}.")
    return ip


def default_pools(within: Block, gateway: str | None) -> list[list[str]]:
    """Every usable address but the gateway."""
    first, last = int(within[1]), int(within[-2 if within.version == 4 else -1])
    spans = [(first, last)]
    if gateway is not None:
        gap = int(ip_address(gateway))
        spans = [(first, gap - 1), (gap + 1, last)]
    address = type(within.network_address)
    return [[str(address(low)), str(address(high))] for low, high in spans if low <= high]


def pools(within: Block, given: Pairs, gateway: str | None) -> list[list[str]]:
    checked = [[host(within, end, "allocation_pools") for end in pool] for pool in given]
    checked.sort(key=lambda pool: _number(pool[0]))
    for first, last in checked:
        if _number(first) > _number(last):
            raise InvalidField("allocation_pools", f"The pool {first}-{last} ends before it starts.")
        if gateway is not None and _number(first) <= _number(gateway) <= _number(last):
            message = f"Gateway ip {gateway} conflicts with allocation pool {first}-{last}."
            raise Conflict(message, "GatewayConflictWithAllocationPools")
    for (_, end), (start, _) in pairwise(checked):
        if _number(start) <= _number(end):
            raise Conflict(f"Found overlapping allocation pools at {start}.", "OverlappingAllocationPools")
    return checked


def pool_size(pools: Pairs) -> int:
    return sum(_number(last) - _number(first) + 1 for first, last in pools)


def routes(within: Block, given: Pairs) -> list[list[str]]:
    """As in Neutron, a next hop may be outside the subnet: a guest can reach it by another route."""
    checked = [
        [str(block(destination, "host_routes", within.version)), canonical(hop, "host_routes")]
        for destination, hop in given
    ]
    for _, hop in checked:
        if version_of(hop) != within.version:
            raise InvalidField("host_routes", f"{hop} is not an IPv{within.version} address.")
    return checked


def _number(ip: str) -> int:
    return int(ip_address(ip))
