"""A port's security groups, as a libvirt network filter.

A filter has two layers. Frames pass ebtables first, which stops a guest from posing as another. IP packets
then pass iptables, which follows connections and lets through what a rule allows, with its replies.
"""

import ipaddress
import logging
from collections.abc import Iterator
from uuid import UUID, uuid5
from xml.etree.ElementTree import Element

from cloudsite.network.service import ICMP, ICMPV6, PROTOCOL_NUMBERS, FirewallRule, Interface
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
_FORBIDDEN, _ALLOWED, _THE_REST = 100, 500, 1000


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
    mac = interface.mac_address
    yield _rule("drop", "out", _FORBIDDEN, element("mac", match="no", srcmacaddr=mac))
    yield _rule("accept", "out", _ALLOWED, element("rarp"))  # QEMU announces a migrated guest with it.
    for version, basics in ((4, _ipv4), (6, _ipv6)):
        if ips := [address.ip for address in interface.addresses if address.version == version]:
            yield from basics(mac, ips)
            yield from _firewall(interface, version)
    # Frames with a VLAN tag end here too. They would get past iptables.
    yield _rule("drop", "inout", _THE_REST, element("mac"))


def _ipv4(mac: str, ips: list[str]) -> Iterator[Element]:
    yield _rule("drop", "out", _FORBIDDEN, element("ip", protocol="udp", srcportstart=67, dstportstart=68))
    for ip in ips:
        yield _rule("accept", "out", _ALLOWED, element("ip", srcipaddr=ip))
        yield _rule("accept", "out", _ALLOWED, element("arp", arpsrcmacaddr=mac, arpsrcipaddr=ip))
    for protocol in ("arp", "ip"):
        yield _rule("accept", "in", _ALLOWED, element(protocol))


def _ipv6(mac: str, ips: list[str]) -> Iterator[Element]:
    yield _rule("drop", "out", _FORBIDDEN, element("ipv6", protocol="udp", srcportstart=547))
    for kind in (_ROUTER_ADVERTISEMENT, _REDIRECT):
        yield _rule("drop", "out", _FORBIDDEN, element("ipv6", protocol="icmpv6", type=kind))
    for ip in (*ips, _link_local(mac)):
        yield _rule("accept", "out", _ALLOWED, element("ipv6", srcipaddr=ip))
    yield _rule("accept", "out", _ALLOWED, element("ipv6", srcipaddr="::", protocol="icmpv6"))
    yield _rule("accept", "in", _ALLOWED, element("ipv6"))
    for direction in ("in", "out"):
        for kind in _DISCOVERY:
            yield _rule("accept", direction, _ALLOWED, element("icmpv6", type=kind), statematch="false")


def _firewall(interface: Interface, version: int) -> Iterator[Element]:
    # Errors such as "fragmentation needed", and the replies to a rule that names an ICMP type.
    icmp = "icmp" if version == 4 else "icmpv6"
    for direction in ("in", "out"):
        yield _rule("accept", direction, _ALLOWED, element(icmp, state="ESTABLISHED,RELATED"))
    for rule in (rule for rule in interface.rules if rule.version == version):
        if (match := _match(rule)) is not None:
            yield _rule("accept", "in" if rule.direction == "ingress" else "out", _ALLOWED, match)
        else:
            log.warning("Port %s: libvirt cannot express %s. Its traffic stays out.", interface.port_id, rule)
    yield _rule("drop", "inout", _THE_REST, element(_PROTOCOLS[version][None]))


def _match(rule: FirewallRule) -> Element | None:
    protocol = _PROTOCOLS[rule.version].get(rule.protocol)
    if protocol is None:
        return None
    conditions: dict[str, object] = {}
    if rule.remote and (remote := ipaddress.ip_network(rule.remote, strict=False)).prefixlen:
        side = "src" if rule.direction == "ingress" else "dst"
        conditions = {f"{side}ipaddr": remote.network_address, f"{side}ipmask": remote.prefixlen}
    if rule.protocol in (ICMP, ICMPV6):
        conditions |= {"type": rule.port_min, "code": rule.port_max}
    elif protocol.removesuffix("-ipv6") in _WITH_PORTS:
        conditions |= {"dstportstart": rule.port_min, "dstportend": rule.port_max}
    elif rule.port_min is not None:
        return None
    return element(protocol, **conditions)


def _rule(action: str, direction: str, priority: int, match: Element, **more: str) -> Element:
    return element("rule", match, action=action, direction=direction, priority=priority, **more)


def _link_local(mac: str) -> str:
    octets = bytes.fromhex(mac.replace(":", ""))
    suffix = bytes([octets[0] ^ 2]) + octets[1:3] + b"\xff\xfe" + octets[3:]
    return str(ipaddress.IPv6Address(b"\xfe\x80" + bytes(6) + suffix))
