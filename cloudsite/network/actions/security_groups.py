"""Create, change and delete security groups and their rules."""

from ipaddress import ip_interface
from typing import TypedDict

from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import backend, policies, protocols, ranges
from cloudsite.network.models import DEFAULT_GROUP, Rule, SecurityGroup
from cloudsite.network.queries import resources
from cloudsite.network.store import security_groups


class Fields(TypedDict, total=False):
    name: str
    description: str


class RuleFields(TypedDict, total=False):
    description: str
    direction: str
    ethertype: str
    protocol: str | None
    port_range_min: int | None
    port_range_max: int | None
    remote_ip_prefix: str | None
    remote_group_id: str | None


def ensure_default(caller: Caller) -> None:
    """Whoever first looks at a project's groups finds `default` there."""
    if caller.project_id is not None and caller.may(policies.GROUP.get):
        security_groups.default_group(caller.project_id)


def create(caller: Caller, project_id: str, fields: Fields) -> SecurityGroup:
    policies.GROUP.create.require(caller, project_id)
    return security_groups.create(project_id, fields.get("name", ""), fields.get("description", ""))


def update(caller: Caller, group: SecurityGroup, changes: Fields) -> SecurityGroup:
    policies.GROUP.update.require(caller, group.project_id)
    return security_groups.update(group, changes)


def delete(caller: Caller, group: SecurityGroup) -> None:
    """Rules of other groups that name it go too."""
    policies.GROUP.delete.require(caller, group.project_id)
    if group.name == DEFAULT_GROUP and not caller.may(
        policies.DELETE_DEFAULT_GROUP, **policies.target_of(group)
    ):
        raise Conflict(
            "Insufficient rights for removing default security group.", "SecurityGroupCannotRemoveDefault"
        )
    security_groups.delete(group)


def add_rule(caller: Caller, group_id: str, fields: RuleFields) -> Rule:
    group = resources.get(caller, SecurityGroup, group_id)
    policies.require_in(caller, policies.CREATE_RULE, group.project_id)
    rule = Rule(project_id=group.project_id, security_group=group, **{"ethertype": "IPv4", **fields})
    if rule.remote_group_id is not None:
        if rule.remote_ip_prefix:
            raise InvalidField("remote_group_id", "Give either it or remote_ip_prefix.")
        rule.remote_group = resources.get(caller, SecurityGroup, rule.remote_group_id)
    if rule.remote_ip_prefix is not None:
        block = ranges.block(
            rule.remote_ip_prefix, "remote_ip_prefix", ranges.version_of(rule.remote_ip_prefix)
        )
        if rule.ethertype != f"IPv{block.version}":
            raise InvalidField(
                "remote_ip_prefix", f"Conflicting value ethertype {rule.ethertype} for {block}."
            )
        given = ip_interface(rule.remote_ip_prefix).with_prefixlen
        rule.remote_ip_prefix, rule.given_prefix = str(block), None if given == str(block) else given
    if rule.protocol in protocols.NEW_NAMES:
        backend.require_final(f"The name {rule.protocol}, for protocol {protocols.NUMBERS[rule.protocol]},")
    _check_ports(rule)
    security_groups.add_rule(group, rule)
    return rule


def delete_rule(caller: Caller, rule: Rule) -> None:
    policies.require_in(caller, policies.DELETE_RULE, rule.project_id)
    security_groups.delete_rule(rule)


def _check_ports(rule: Rule) -> None:
    protocol, low, high = (
        protocols.number(rule.protocol, rule.ethertype),
        rule.port_range_min,
        rule.port_range_max,
    )
    if (protocol, rule.ethertype) == (protocols.ICMPV6, "IPv4"):
        raise InvalidField("ethertype", "ICMPv6 needs IPv6.")
    if low is None and high is None:
        return
    for field, value in (("port_range_min", low), ("port_range_max", high)):
        if value is not None and not 0 <= value <= 65535:
            raise InvalidField(field, f"Invalid value for port {value}.")
    if protocol in protocols.WITH_PORTS:
        if low is None or high is None or not 1 <= low <= high:
            reason = "A range needs both ends, from 1, and port_range_min must be <= port_range_max."
            raise InvalidField("port_range_min", reason)
        if backend.uses_ovn() and protocol in (protocols.NUMBERS["dccp"], protocols.NUMBERS["udplite"]):
            raise InvalidField("protocol", "OVN cannot filter DCCP or UDP-Lite by port. Give no port range.")
    elif protocol in (protocols.ICMP, protocols.ICMPV6):
        if low is None:
            raise InvalidField(
                "port_range_min", "A code is given, but the ICMP type (port-range-min) is missing."
            )
        for field, part, value in (("port_range_min", "type", low), ("port_range_max", "code", high or 0)):
            if value > 255:
                raise InvalidField(field, f"Invalid value for ICMP {part} {value}. It must be from 0 to 255.")
    else:
        raise InvalidField("protocol", "A port range needs a protocol that has ports, such as tcp.")
