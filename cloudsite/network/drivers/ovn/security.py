"""Security groups as port groups. One more, of every port with port security, drops what none allows."""

from collections.abc import Iterator
from uuid import UUID

from cloudsite.network import protocols
from cloudsite.network.drivers.ovn.resources import Kind, Owner, Rule, SecurityGroup, Subnet
from cloudsite.network.drivers.ovn.rows import PORT_GROUP, Key, Row, acl, switch_key

_DROP, _ALLOW, _FORBID = 1001, 1002, 1003
_WITH_PORTS = {protocols.NUMBERS[name]: name for name in ("tcp", "udp", "sctp")}
_ICMP = {(4, protocols.ICMP): "icmp4", (6, protocols.ICMPV6): "icmp6"}


def group_key(group_id: UUID) -> Key:
    return Key(PORT_GROUP, Owner(Kind.SECURITY_GROUP, group_id))


def default_drop_key(cloud_id: UUID) -> Key:
    return Key(PORT_GROUP, Owner(Kind.CLOUD, cloud_id))


def default_drop(cloud_id: UUID) -> Iterator[Row]:
    """A guest may always ask for an address, and never give one out. OVN lets its own answers through."""
    group, name = default_drop_key(cloud_id), f"cloudsite_{cloud_id.hex}_drop"
    yield Row(group, {"name": name})
    yield acl(group, group.owner, "in", "to-lport", _DROP, f"outport == @{name} && ip", "drop")
    yield acl(group, group.owner, "out", "from-lport", _DROP, f"inport == @{name} && ip", "drop")
    for ip, servers, client, server in (("ip4", "255.255.255.255", 68, 67), ("ip6", "ff02::1:2", 546, 547)):
        request = f"inport == @{name} && {ip}.dst == {servers} && udp.src == {client} && udp.dst == {server}"
        answer = f"inport == @{name} && {ip} && udp.dst == {client}"
        yield acl(group, group.owner, f"{ip} dhcp client", "from-lport", _ALLOW, request, "allow")
        yield acl(group, group.owner, f"{ip} dhcp server", "from-lport", _FORBID, answer, "drop")


def dhcp_renewal(subnet: Subnet, server: str) -> Row:
    """Unlike a first request, a renewal is sent to the server's own address."""
    match = f"ip4.src == {subnet.cidr} && ip4.dst == {server} && udp.src == 68 && udp.dst == 67"
    return acl(switch_key(subnet.network_id), subnet.owner, "renewal", "from-lport", _ALLOW, match, "allow")


def group_rows(group: SecurityGroup) -> Iterator[Row]:
    """Each rule has an ACL of its own, even if another's match is equal, so that either can be deleted."""
    key = group_key(group.id)
    yield Row(key, {"name": _name(group.id)})
    for rule in filter(_can_match, group.rules):
        direction, port = ("to-lport", "outport") if rule.ingress else ("from-lport", "inport")
        match = " && ".join([f"{port} == @{_name(group.id)}", *_remote(rule), *_traffic(rule)])
        yield acl(key, group.owner, str(rule.id), direction, _ALLOW, match, "allow-related")


def _name(group_id: UUID) -> str:
    return f"pg_{group_id.hex}"


def _can_match(rule: Rule) -> bool:
    """OVN cannot see the ports of DCCP or UDP-Lite. Such a rule allows nothing, and not every port."""
    return rule.port_min is None or rule.protocol in _WITH_PORTS or (rule.version, rule.protocol) in _ICMP


def _remote(rule: Rule) -> Iterator[str]:
    ip = f"ip{rule.version}"
    field = f"{ip}.src" if rule.ingress else f"{ip}.dst"
    yield ip
    if rule.remote_group:
        yield f"{field} == ${_name(rule.remote_group)}_{ip}"  # OVN keeps this set for each port group.
    elif rule.remote_cidr and not rule.remote_cidr.endswith("/0"):
        yield f"{field} == {rule.remote_cidr}"


def _traffic(rule: Rule) -> Iterator[str]:
    if rule.protocol is None:
        return
    if icmp := _ICMP.get((rule.version, rule.protocol)):
        yield icmp
        for field, value in (("type", rule.port_min), ("code", rule.port_max)):
            if value is not None:
                yield f"{icmp}.{field} == {value}"
    elif name := _WITH_PORTS.get(rule.protocol):
        yield name
        if rule.port_min is not None and rule.port_max in (None, rule.port_min):
            yield f"{name}.dst == {rule.port_min}"
        elif rule.port_min is not None:
            yield f"{name}.dst >= {rule.port_min} && {name}.dst <= {rule.port_max}"
    else:
        yield f"ip.proto == {rule.protocol}"
