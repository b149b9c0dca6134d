"""The IP protocols that a security group rule can name. Any other is given by its number."""

import re

from cloudsite.core.errors import InvalidField

NUMBERS = {
    "icmp": 1,
    "igmp": 2,
    "ipip": 4,
    "tcp": 6,
    "egp": 8,
    "udp": 17,
    "dccp": 33,
    "ipv6-encap": 41,
    "ipv6-route": 43,
    "ipv6-frag": 44,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "ipv6-icmp": 58,
    "icmpv6": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ospf": 89,
    "vrrp": 112,
    "pgm": 113,
    "sctp": 132,
    "udplite": 136,
}
NEW_NAMES = {"egp", "ipv6-encap", "ipv6-route", "ipv6-frag", "rsvp", "ipv6-nonxt", "ipv6-opts", "pgm"}
"""Release 2 cannot read a rule that has one of these."""
WITH_PORTS = {NUMBERS[name] for name in ("tcp", "udp", "dccp", "sctp", "udplite")}
ICMP, ICMPV6 = NUMBERS["icmp"], NUMBERS["icmpv6"]


def parse(given: str | int | None, field: str) -> str | None:
    """A name in lower case, a number as text, or None for any protocol."""
    text = "" if given is None else str(given).lower()
    if text in ("", "any", "0"):
        return None
    if text in NUMBERS or (re.fullmatch("[1-9][0-9]{0,2}", text) and int(text) <= 255):
        return text
    raise InvalidField(field, f"It must be a number up to 255, or one of {', '.join(NUMBERS)}.")


def number(protocol: str | None, ethertype: str) -> int | None:
    """None is any protocol. As in Neutron, `icmp` in an IPv6 rule means ICMPv6."""
    if protocol is None:
        return None
    found = NUMBERS.get(protocol) or int(protocol)
    return ICMPV6 if (found, ethertype) == (ICMP, "IPv6") else found
