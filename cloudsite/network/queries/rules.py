"""What a security group's rule allows, as a test and in words."""

from dataclasses import dataclass

from cloudsite.network import protocols
from cloudsite.network.models import Rule

_ECHO = {"IPv4": 8, "IPv6": 128}


@dataclass(frozen=True, slots=True)
class Traffic:
    protocol: str
    """`tcp`, `udp`, or `icmp` for a ping."""
    port: int | None = None

    def __str__(self) -> str:
        return "ping" if self.protocol == "icmp" else f"{self.protocol.upper()} {self.port}"

    def fits(self, rule: Rule) -> bool:
        """Whatever its direction and its other end."""
        if (number := protocols.number(rule.protocol, rule.ethertype)) is None:
            return True
        if number != protocols.number(self.protocol, rule.ethertype):
            return False
        low, high = rule.port_range_min, rule.port_range_max
        if self.port is None:
            return low in (None, _ECHO[rule.ethertype]) and not high
        return low is None or low <= self.port <= (high or low)


def traffic_of(rule: Rule) -> str:
    if rule.protocol is None:
        return f"all of {rule.ethertype}"
    name = f"protocol {rule.protocol}" if rule.protocol.isdigit() else rule.protocol.upper()
    low, high = rule.port_range_min, rule.port_range_max
    if low is None:
        return f"any {name}"
    if protocols.number(rule.protocol, rule.ethertype) in (protocols.ICMP, protocols.ICMPV6):
        return f"{name} type {low}" + ("" if high is None else f" code {high}")
    return f"{name} {low}" if high in (None, low) else f"{name} {low}-{high}"


def remote_of(rule: Rule) -> str:
    """Fetch its `remote_group` first."""
    if group := rule.remote_group:
        return f"group {group.name if group.project_id == rule.project_id else str(group.id)[:8]}"
    is_any = not rule.remote_ip_prefix or rule.remote_ip_prefix.endswith("/0")
    return f"any {rule.ethertype} address" if is_any else str(rule.remote_ip_prefix)


def describe(rule: Rule) -> str:
    return f"{traffic_of(rule)} {'from' if rule.direction == 'ingress' else 'to'} {remote_of(rule)}"
