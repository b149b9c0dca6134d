"""ACLs on an external network's switch, which limit what crosses each router's gateway port.

All projects' routers are neighbours there, and a project chooses its own ranges and routes. Left alone, OVN
would let one route to another's private addresses through that router's gateway, and claim to be one of its
guests. The switch sees packets outside the NAT, so it can tell these from traffic for a floating IP.
"""

from collections.abc import Iterator
from uuid import UUID

from cloudsite.network.drivers.ovn.resources import FloatingIp, Owner, Port, Router
from cloudsite.network.drivers.ovn.rows import Key, Row, acl, switch_key

_CLOSED, _TRANSLATED, _FORGED = 1001, 1002, 1003


def router_rows(router: Router, gateway: Port) -> Iterator[Row]:
    switch = switch_key(gateway.network.id)
    inward, outward = _directions(gateway.id)
    for version in (4, 6):
        if inside := router.inside_cidrs(version):
            match = f"{inward} && ip{version}.src == {{{', '.join(inside)}}}"
            yield acl(switch, router.owner, f"forged ip{version}", "to-lport", _FORGED, match, "drop")
    if router.snat:
        yield acl(switch, router.owner, "closed in", "to-lport", _CLOSED, f"{inward} && ip4", "drop")
        yield acl(switch, router.owner, "closed out", "from-lport", _CLOSED, f"{outward} && ip4", "drop")
        for ip, subnet in gateway.addresses:
            if subnet.version == 4:
                yield from _admit(switch, router.owner, gateway.id, ip)


def floating_ip_rows(floating: FloatingIp) -> Iterator[Row]:
    if floating.gateway_id:
        yield from _admit(switch_key(floating.network_id), floating.owner, floating.gateway_id, floating.ip)


def _admit(switch: Key, owner: Owner, gateway_id: UUID, ip: str) -> Iterator[Row]:
    inward, outward = _directions(gateway_id)
    yield acl(switch, owner, f"to {ip}", "to-lport", _TRANSLATED, f"{inward} && ip4.dst == {ip}", "allow")
    yield acl(
        switch, owner, f"from {ip}", "from-lport", _TRANSLATED, f"{outward} && ip4.src == {ip}", "allow"
    )


def _directions(gateway_id: UUID) -> tuple[str, str]:
    """Matches for packets into the router, and out of it."""
    return f'outport == "{gateway_id}"', f'inport == "{gateway_id}"'
