"""A guest's network cards, the bridges that they join and the filters that guard them.

On an OVN host a card joins Open vSwitch under its port's id, and OVN does the rest: it filters, and it cuts
off a port that is administratively down.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol
from uuid import UUID
from xml.etree.ElementTree import Element, fromstring

import libvirt

from cloudsite.network.service import Interface
from compute.drivers.errors import DriverError, Unprotected
from compute.drivers.libvirt import filters, uris
from compute.drivers.libvirt.cards import CardSettings
from compute.drivers.libvirt.connection import Refused, Remote, tolerating
from compute.drivers.libvirt.markup import attribute, element, render
from compute.drivers.libvirt.options import BRIDGES, OVN_BRIDGE, VLANS
from compute.drivers.protocol import HostSpec

_ALIAS = "ua-port-"
_LIVE, _SAVED = libvirt.VIR_DOMAIN_AFFECT_LIVE, libvirt.VIR_DOMAIN_AFFECT_CONFIG
_UNPLUGGED = element("interface", element("link", state="down"))


def bridges() -> dict[str, str]:
    """By physical network."""
    pairs = (pair.partition("=") for pair in BRIDGES.value.split(","))
    return {network.strip(): bridge.strip() for network, _, bridge in pairs if bridge.strip()}


class OvnHosts(Protocol):
    def is_ovn_host(self, host: str) -> bool: ...

    def mapped_networks(self, host: str) -> frozenset[str] | None:
        """The physical networks for which an OVN host has a bridge. None while its chassis is away."""


class Ports:
    """Those of one host's guests."""

    def __init__(self, connection: Remote, host: HostSpec, ovn_hosts: OvnHosts) -> None:
        self._connection = connection
        self._host = host
        self._ovn_hosts = ovn_hosts

    @cached_property
    def on_ovn(self) -> bool:
        return self._ovn_hosts.is_ovn_host(self._host.name)

    def admit(self, interfaces: Sequence[Interface]) -> None:
        """Refuse new ports that this host would leave unprotected. Those that it has already are kept."""
        host = self._host
        if not interfaces or host.allows_unprotected or self.on_ovn:
            return
        unfiltered = host.enforces_security_groups is False or uris.is_session(host.uri)
        if unfiltered and any(each.port_security for each in interfaces):
            raise Unprotected("enforce security groups")
        if host.separates_vlans is False and any(each.vlan is not None for each in interfaces):
            raise Unprotected("separate VLANs")

    def prepare(self, guest: UUID, interfaces: Sequence[Interface]) -> list[Element]:
        """Define each port's filter, and return its card."""
        if interfaces and self.on_ovn:
            self._require_mappings(interfaces)
            return [ovs_card_for(interface) for interface in interfaces]
        cards = []
        for interface in interfaces:
            card = card_for(interface)
            if self._can_filter:
                self._connection.nwfilterDefineXML(render(filters.definition(guest, interface)))
                card.append(element("filterref", filter=filters.name(guest, interface.port_id)))
            cards.append(card)
        return cards

    def attach(self, guest: UUID, domain: Remote, interface: Interface) -> None:
        if all(card is None for _, card in _cards(domain, interface.port_id)):
            self.admit([interface])
        (wanted,) = self.prepare(guest, [interface])
        CardSettings.recorded_in(fromstring(domain.XMLDesc())).apply(wanted)
        for scope, card in _cards(domain, interface.port_id):
            if card is None:
                domain.attachDeviceFlags(render(wanted), scope)
            else:
                _update(domain, scope, card, wanted)

    def refresh(self, guest: UUID, domain: Remote, interfaces: Sequence[Interface]) -> None:
        """Bring the rules and the link of each card that the guest has up to date."""
        cards = {interface.port_id: list(_cards(domain, interface.port_id)) for interface in interfaces}
        # One that is missing from either description is being attached or detached.
        held = [each for each in interfaces if all(card is not None for _, card in cards[each.port_id])]
        # Every filter comes first: a card cannot be changed while the guest migrates, and a filter can.
        # A bridge mapping that has gone is no reason to leave a guest's other cards as they are.
        fresh = list(map(ovs_card_for, held)) if self.on_ovn else self.prepare(guest, held)
        for interface, wanted in zip(held, fresh, strict=True):
            for scope, card in cards[interface.port_id]:
                assert card is not None
                _update(domain, scope, card, wanted)
        # An attachment that failed half-way leaves a card whose address the next port may get.
        known = {interface.port_id for interface in interfaces}
        for scope, cards_there in _cards_by_scope(domain):
            for port_id in cards_there.keys() - known:
                _update(domain, scope, cards_there[port_id], _UNPLUGGED)

    def detach(self, guest: UUID, domain: Remote, port_id: str) -> None:
        """A running guest must agree to give up a card. Its link is cut first, in case it never does."""
        # The saved card goes first, so that a refresh never finds both and mends the link.
        for scope, card in reversed(list(_cards(domain, port_id))):
            if card is None:
                continue
            if scope == _LIVE:
                _update(domain, scope, card, _UNPLUGGED)
            # Refused if it was asked before, or has just gone.
            with tolerating(libvirt.VIR_ERR_DEVICE_MISSING, libvirt.VIR_ERR_INTERNAL_ERROR):
                domain.detachDeviceAlias(_ALIAS + port_id, scope)
        # In use if a refresh has just put it back on a card that the guest still holds. The next refresh
        # cuts that card's link again, and the filter goes with the guest.
        with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):
            self._drop_filters(filters.name(guest, port_id))

    def release(self, guest: UUID) -> None:
        """Remove what a guest that has gone left behind."""
        self._drop_filters(filters.prefix(guest))

    def adopt(self, guest: UUID, description: Element, interfaces: Sequence[Interface]) -> None:
        """Make the cards of a guest that is about to arrive use this host's filters."""
        wanted = {attribute(card, "alias", "name"): card for card in self.prepare(guest, interfaces)}
        for card in description.iterfind("devices/interface"):
            _take(card, wanted.get(attribute(card, "alias", "name"), _UNPLUGGED))

    def _require_mappings(self, interfaces: Sequence[Interface]) -> None:
        needed = {interface.physical_network for interface in interfaces if not interface.is_tunnelled}
        mapped = self._ovn_hosts.mapped_networks(self._host.name) if needed else None
        if mapped is not None and (missing := sorted(needed - mapped)):
            raise DriverError(
                f"The host has no bridge for the physical network {missing[0]}. "
                "An operator must add it to the host's ovn-bridge-mappings."
            )

    @cached_property
    def _can_filter(self) -> bool:
        if uris.is_session(self._host.uri):
            return False  # It would count its filters, and refuse to make one.
        try:
            self._connection.numOfNWFilters()
        except Refused:
            # Only a host that is on record as unable to filter may run a guest without.
            if self._host.enforces_security_groups is not False and not self.on_ovn:
                raise
            return False
        return True

    def _drop_filters(self, prefix: str) -> None:
        for name in self._connection.listNWFilters() if self._can_filter else ():
            if name.startswith(prefix):
                with tolerating(libvirt.VIR_ERR_NO_NWFILTER):
                    self._connection.nwfilterLookupByName(name).undefine()


def card_for(interface: Interface) -> Element:
    """On a host with Linux bridges."""
    if interface.is_tunnelled:
        raise DriverError(f"Network {interface.network_id} is tunnelled, and the host is not on OVN.")
    bridge, vlan = bridges().get(interface.physical_network), None
    if bridge is None:
        raise DriverError(
            f"No bridge is set for the physical network {interface.physical_network}. "
            f"An operator must add it to {BRIDGES.variable}."
        )
    if interface.vlan is not None and VLANS.value == "tags":
        vlan = element("vlan", element("tag", id=interface.vlan))
    elif interface.vlan is not None:
        bridge = f"{bridge}v{interface.vlan}"
    return _card(interface, element("source", bridge=bridge), vlan, link_up=interface.link_up)


def ovs_card_for(interface: Interface) -> Element:
    return _card(interface, *ovs_socket(interface.port_id), element("mtu", size=interface.mtu), link_up=True)


def ovs_socket(port_id: str) -> tuple[Element, Element]:
    """The parts of a card that plug it into OVN's port of that name."""
    port = element("virtualport", element("parameters", interfaceid=port_id), type="openvswitch")
    return element("source", bridge=OVN_BRIDGE.value), port


def _card(interface: Interface, *wiring: Element | None, link_up: bool) -> Element:
    return element(
        "interface",
        element("mac", address=interface.mac_address),
        *wiring,
        element("model", type="virtio"),
        element("link", state="up" if link_up else "down"),
        element("rom", enabled="no"),
        element("alias", name=_ALIAS + interface.port_id),
        type="bridge",
    )


def cards_in(description: Element) -> dict[str, Element]:
    """The cards that Cloudsite made, by their ports' ids."""
    named = {attribute(card, "alias", "name"): card for card in description.iterfind("devices/interface")}
    return {name.removeprefix(_ALIAS): named[name] for name in named if name.startswith(_ALIAS)}


def _cards(domain: Remote, port_id: str) -> Iterator[tuple[int, Element | None]]:
    """The port's card in the running guest, if it runs, and in the one that will next start."""
    return ((scope, cards.get(port_id)) for scope, cards in _cards_by_scope(domain))


def _cards_by_scope(domain: Remote) -> Iterator[tuple[int, dict[str, Element]]]:
    scopes = {_LIVE: 0} if domain.isActive() else {}
    for scope, flags in (scopes | {_SAVED: libvirt.VIR_DOMAIN_XML_INACTIVE}).items():
        yield scope, cards_in(fromstring(domain.XMLDesc(flags)))


def _update(domain: Remote, scope: int, card: Element, wanted: Element) -> None:
    if _take(card, wanted):
        domain.updateDeviceFlags(render(card), scope)


def _take(card: Element, wanted: Element) -> bool:
    """Give a card the link state and the filter of another. Returns whether that changed it."""
    changed = False
    for tag, name in (("link", "state"), ("filterref", "filter")):
        if attribute(card, tag, name) != attribute(wanted, tag, name):
            card[:] = [*(child for child in card if child.tag != tag), *wanted.findall(tag)]
            changed = True
    return changed
