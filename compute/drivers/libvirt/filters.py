"""A port's security groups, as a libvirt network filter.

A filter has two layers. Frames pass ebtables first, which stops a guest from posing as another. IP packets
then pass iptables, which follows connections and lets through what a rule allows, with its replies.

libvirt can name only a few protocols to iptables, and any by its number to ebtables. So when a rule names
another, such as VRRP, iptables lets all the others through in that direction, and ebtables picks among them.
"""

import ipaddress
import logging
from collections.abc import Iterator
from uuid import UUID, uuid5
from xml.etree.ElementTree import Element

from cloudsite.network.service import ICMP, ICMPV6, PROTOCOL_NUMBERS, FirewallRule, Interface, Ipv6Mode
from compute.drivers.libvirt.markup import element

log = logging.getLogger(__name__)

_WITH_PORTS = ("tcp", "udp", "sctp")
_IN_BOTH = (*_WITH_PORTS, "udplite", "esp", "ah")
_PROTOCOLS: dict[int, dict[int | None, str]] = {
    4: {None: "all", ICMP: "icmp", PROTOCOL_NUMBERS["igmp"]: "igmp"}
    | {PROTOCOL_NUMBERS[name]: name for name in _IN_BOTH},
    6: {None: "all-ipv6", ICMPV6: "icmpv6"} | {PROTOCOL_NUMBERS[name]: f"{name}-ipv6" for name in _IN_BOTH},
}
_ROUTER_ADVERTISEMENT, _REDIRECT = 134, 137
_DISCOVERY = (130, 131, 132, 133, _ROUTER_ADVERTISEMENT, 135, 136, 143)
"""The ICMPv6 types without which IPv6 does not work: those of neighbours and multicast listeners."""

# Rules run from the lowest priority up.
_FORBIDDEN, _ALLOWED, _NAMED, _UNNAMED, _THE_REST = 100, 500, 600, 700, 1000
_DIRECTIONS = {"ingress": "in", "egress": "out"}
_FRAGMENT = PROTOCOL_NUMBERS["ipv6-frag"]
_DHCPV6_CLIENT, _DHCPV6_SERVER = 546, 547

Conditions = dict[str, object]
Sender = tuple[str, ipaddress.IPv4Network | ipaddress.IPv6Network]
"""A MAC address, and the IP addresses that the guest may use with it."""


def prefix(guest: UUID) -> str:
    return f"cloudsite-{guest}-"


def name(guest: UUID, port_id: str) -> str:
    return prefix(guest) + port_id


def definition(guest: UUID, interface: Interface) -> Element:
    """Defining it again replaces the rules of a running guest in one step."""
    rules = _rules(interface) if interface.port_security else ()
    identity = element("uuid", str(uuid5(guest, interface.port_id)))
    return element("filter", identity, *rules, name=name(guest, interface.port_id), chain="root")


def _rules(interface: Interface) -> Iterator[Element]:
    """libvirt runs several programs for each rule, so an IP version that the port lacks gets none."""
    own = [(address.ip, interface.mac_address) for address in interface.addresses]
    senders = [(mac, ipaddress.ip_network(ip, strict=False)) for ip, mac in (*own, *interface.address_pairs)]
    # QEMU announces a migrated guest with it.
    yield _rule("accept", "out", _ALLOWED, element("rarp", srcmacaddr=interface.mac_address))
    for version, basics in ((4, _ipv4), (6, _ipv6)):
        if theirs := [(mac, block) for mac, block in senders if block.version == version]:
            yield from basics(interface, theirs)
            yield from _firewall(interface, version)
    # Forged frames end here, and so do those with a VLAN tag, which would get past iptables.
    yield _rule("drop", "inout", _THE_REST, element("mac"))


def _ipv4(interface: Interface, senders: list[Sender]) -> Iterator[Element]:
    yield _rule("drop", "out", _FORBIDDEN, element("ip", protocol="udp", srcportstart=67, dstportstart=68))
    for mac, block in senders:
        claimed = _addresses("arpsrc", block)
        yield _rule("accept", "out", _ALLOWED, element("arp", srcmacaddr=mac, arpsrcmacaddr=mac, **claimed))
    yield _rule("accept", "in", _ALLOWED, element("arp"))
    yield from _frames(interface, 4, senders)


def _ipv6(interface: Interface, senders: list[Sender]) -> Iterator[Element]:
    yield _rule("drop", "out", _FORBIDDEN, element("ipv6", protocol="udp", srcportstart=_DHCPV6_SERVER))
    for kind in (_ROUTER_ADVERTISEMENT, _REDIRECT):
        yield _rule("drop", "out", _FORBIDDEN, element("ipv6", protocol="icmpv6", type=kind))
    macs = dict.fromkeys([interface.mac_address, *(mac for mac, _ in senders)])
    for mac in macs:
        yield _rule(
            "accept", "out", _ALLOWED, element("ipv6", srcmacaddr=mac, srcipaddr="::", protocol="icmpv6")
        )
    yield from _frames(
        interface, 6, [*senders, *((mac, ipaddress.ip_network(_link_local(mac))) for mac in macs)]
    )
    for direction in ("in", "out"):
        for kind in _DISCOVERY:
            yield _rule("accept", direction, _ALLOWED, element("icmpv6", type=kind), statematch="false")
    if any(address.mode in (Ipv6Mode.STATELESS, Ipv6Mode.STATEFUL) for address in interface.addresses):
        # A physical router answers from another address than was asked, which is no reply to iptables.
        asks = element("udp-ipv6", srcportstart=_DHCPV6_CLIENT, dstportstart=_DHCPV6_SERVER)
        answers = element(
            "udp-ipv6",
            srcipaddr="fe80::",
            srcipmask=64,
            srcportstart=_DHCPV6_SERVER,
            dstportstart=_DHCPV6_CLIENT,
        )
        yield _rule("accept", "out", _ALLOWED, asks)
        yield _rule("accept", "in", _ALLOWED, answers)


def _frames(interface: Interface, version: int, senders: list[Sender]) -> Iterator[Element]:
    """The IP packets that ebtables leaves to iptables."""
    tag = "ip" if version == 4 else "ipv6"
    for passed in _passed(interface, version, "ingress"):
        yield _rule("accept", "in", _ALLOWED, element(tag, **passed))
    for passed in _passed(interface, version, "egress"):
        for mac, block in senders:
            source = _addresses("src", block)
            yield _rule("accept", "out", _ALLOWED, element(tag, srcmacaddr=mac, **source, **passed))


def _passed(interface: Interface, version: int, direction: str) -> list[Conditions]:
    if not (unnamed := _unnamed(interface, version, direction)):
        return [{}]
    named = [*filter(None, _PROTOCOLS[version]), *([_FRAGMENT] if version == 6 else [])]
    of_any = [rule for rule in _going(interface, version, direction) if rule.protocol is None]
    passed: list[Conditions] = [{"protocol": number} for number in named]
    return passed + [{"protocol": rule.protocol, **_remote(rule)} for rule in (*unnamed, *of_any)]


def _going(interface: Interface, version: int, direction: str) -> list[FirewallRule]:
    return [rule for rule in interface.rules if (rule.version, rule.direction) == (version, direction)]


def _unnamed(interface: Interface, version: int, direction: str) -> list[FirewallRule]:
    """The rules that only ebtables can apply. There are none if another lets everything through."""
    rules = _going(interface, version, direction)
    if any(rule.protocol is None and not _remote(rule) for rule in rules):
        return []
    return list(filter(_is_unnamed, rules))


def _is_unnamed(rule: FirewallRule) -> bool:
    """To ebtables, protocol 0 is every one."""
    return bool(rule.protocol) and rule.protocol not in _PROTOCOLS[rule.version] and rule.port_min is None


def _firewall(interface: Interface, version: int) -> Iterator[Element]:
    protocols = _PROTOCOLS[version]
    # Errors such as "fragmentation needed", and the replies to a rule that names an ICMP type.
    icmp = "icmp" if version == 4 else "icmpv6"
    for direction in ("in", "out"):
        yield _rule("accept", direction, _ALLOWED, element(icmp, state="ESTABLISHED,RELATED"))
    for rule in (rule for rule in interface.rules if rule.version == version):
        if (match := _match(rule)) is not None:
            yield _rule("accept", _DIRECTIONS[rule.direction], _ALLOWED, match)
        elif not _is_unnamed(rule):
            log.warning("Port %s: libvirt cannot express %s. Its traffic stays out.", interface.port_id, rule)
    if opened := [way for direction, way in _DIRECTIONS.items() if _unnamed(interface, version, direction)]:
        for number in filter(None, protocols):
            yield _rule("drop", "inout", _NAMED, element(protocols[number]))
        for way in opened:
            yield _rule("accept", way, _UNNAMED, element(protocols[None]))
    yield _rule("drop", "inout", _THE_REST, element(protocols[None]))


def _match(rule: FirewallRule) -> Element | None:
    protocol = _PROTOCOLS[rule.version].get(rule.protocol)
    if protocol is None:
        return None
    conditions = _remote(rule)
    if rule.protocol in (ICMP, ICMPV6):
        conditions |= {"type": rule.port_min, "code": rule.port_max}
    elif protocol.removesuffix("-ipv6") in _WITH_PORTS:
        conditions |= {"dstportstart": rule.port_min, "dstportend": rule.port_max}
    elif rule.port_min is not None:
        return None
    return element(protocol, **conditions)


def _remote(rule: FirewallRule) -> Conditions:
    side = "src" if rule.direction == "ingress" else "dst"
    return _addresses(side, ipaddress.ip_network(rule.remote, strict=False)) if rule.remote else {}


def _addresses(side: str, block: ipaddress.IPv4Network | ipaddress.IPv6Network) -> Conditions:
    return (
        {f"{side}ipaddr": block.network_address, f"{side}ipmask": block.prefixlen} if block.prefixlen else {}
    )


def _rule(action: str, direction: str, priority: int, match: Element, **more: str) -> Element:
    return element("rule", match, action=action, direction=direction, priority=priority, **more)


def _link_local(mac: str) -> str:
    octets = bytes.fromhex(mac.replace(":", ""))
    suffix = bytes([octets[0] ^ 2]) + octets[1:3] + b"\xff\xfe" + octets[3:]
    return str(ipaddress.IPv6Address(b"\xfe\x80" + bytes(6) + suffix))
