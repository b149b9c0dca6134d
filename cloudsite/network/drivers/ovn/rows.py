"""Rows of OVN's northbound database, as this cloud wants them to be."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from cloudsite.network.drivers.ovn.resources import Kind, Owner

SWITCH = "Logical_Switch"
SWITCH_PORT = "Logical_Switch_Port"
DHCP = "DHCP_Options"
PORT_GROUP = "Port_Group"
ACL = "ACL"
ROUTER = "Logical_Router"
ROUTER_PORT = "Logical_Router_Port"
GATEWAY_CHASSIS = "Gateway_Chassis"
ROUTE = "Logical_Router_Static_Route"
NAT = "NAT"

NOWHERE = "cloudsite-nowhere"
"""The name of no chassis. To name none at all would let any chassis take the port."""

COLUMNS: Mapping[str, Mapping[str, str]] = {
    SWITCH: {"name": "string", "other_config": "map"},
    SWITCH_PORT: {
        "name": "string",
        "type": "string",
        "options": "map",
        "addresses": "string*",
        "port_security": "string*",
        "enabled": "boolean?",
        "tag": "integer?",
        "parent_name": "string?",
        "dhcpv4_options": "uuid?",
        "dhcpv6_options": "uuid?",
    },
    DHCP: {"cidr": "string", "options": "map"},
    PORT_GROUP: {"name": "string"},
    ACL: {"priority": "integer", "direction": "string", "match": "string", "action": "string"},
    ROUTER: {"name": "string", "enabled": "boolean?", "options": "map"},
    ROUTER_PORT: {
        "name": "string",
        "mac": "string",
        "networks": "string*",
        "enabled": "boolean?",
        "peer": "string?",
        "options": "map",
        "ipv6_ra_configs": "map",
    },
    GATEWAY_CHASSIS: {"name": "string", "chassis_name": "string", "priority": "integer"},
    ROUTE: {
        "ip_prefix": "string",
        "nexthop": "string",
        "output_port": "string?",
        "policy": "string?",
        "route_table": "string",
    },
    NAT: {
        "type": "string",
        "external_ip": "string",
        "logical_ip": "string",
        "logical_port": "string?",
        "external_mac": "string?",
        "options": "map",
    },
}
"""The columns that are kept as we want them, with their types: `?` is optional, and `*` a set."""

MEMBERS: Mapping[str, Mapping[str, str]] = {
    SWITCH: {SWITCH_PORT: "ports", ACL: "acls"},
    PORT_GROUP: {SWITCH_PORT: "ports", ACL: "acls"},
    ROUTER: {ROUTER_PORT: "ports", ROUTE: "static_routes", NAT: "nat"},
    ROUTER_PORT: {GATEWAY_CHASSIS: "gateway_chassis"},
}
"""For each table, the column that lists its members from another."""

ROOTS = frozenset({SWITCH, DHCP, PORT_GROUP, ROUTER})
"""A row of any other table lasts only while it is a member of something."""


class Key(NamedTuple):
    """Names a row. Its UUID in OVN follows from this and the cloud's id."""

    table: str
    owner: Owner
    part: str = ""
    """Tells apart one resource's rows in a table."""


@dataclass(frozen=True, slots=True)
class Row:
    key: Key
    columns: Mapping[str, Any]
    """One left out is empty. A set is a list, an optional value may be None, and a uuid is a `Key`."""
    member_of: tuple[Key, ...] = ()
    """The member names what it is in, so that adding one to a switch or a group never reads the others."""


def switch_key(network_id: UUID) -> Key:
    return Key(SWITCH, Owner(Kind.NETWORK, network_id))


def acl(parent: Key, owner: Owner, part: str, direction: str, priority: int, match: str, action: str) -> Row:
    """A rule of a switch or a port group."""
    columns = {"priority": priority, "direction": direction, "match": match, "action": action}
    return Row(Key(ACL, owner, part), columns, (parent,))
