"""Keep a server off the hosts that cannot carry its ports. `store.host_networks` sets the traits."""

from collections.abc import Collection, Iterator

from cloudsite.network import service as network
from compute.models import RequestSpec
from compute.store.host_networks import (
    LACKS_MAPPING,
    LACKS_OVN,
    LACKS_SECURITY_GROUPS,
    LACKS_VLAN_SEPARATION,
    OVN,
    lacks_mapping,
)
from placement.service import Explanation

_OR_ALLOW = "or allow unprotected servers there with `host set NAME --allow-unprotected`."
_NOTES = {
    LACKS_SECURITY_GROUPS: "The server needs a host that enforces security groups. Use ports without port "
    f"security. Otherwise an operator must mend the host, {_OR_ALLOW}",
    LACKS_VLAN_SEPARATION: "The server needs a host that separates VLANs. "
    f"An operator must mend the host, {_OR_ALLOW}",
    LACKS_OVN: "The server needs a host on OVN: it has a tunnelled network, or has run on OVN before.",
    LACKS_MAPPING: "The server needs a host with a bridge to each of its provider networks.",
    OVN: "A server cannot migrate live from Linux bridges to OVN. Use a cold migration.",
}


def unfit_for(wirings: Collection[network.Wiring]) -> set[str]:
    """The traits that rule a host out for these ports."""
    return {trait for wiring in wirings for trait, _ in _obstacles(wiring)}


def why_unfit(traits: Collection[str], wiring: network.Wiring) -> str | None:
    """What keeps the port off a host with these traits, and what to do. It follows "the server's host"."""
    return next((cause for trait, cause in _obstacles(wiring) if trait in traits), None)


def unfit_to_receive(spec: RequestSpec, source: str | None = None, *, live: bool = False) -> set[str]:
    """The same, for a server that exists, and is leaving `source`.

    A guest that has run on OVN may rely on DHCP, which Linux bridges lack, so it never goes back to them.
    """
    if not (wirings := network.wirings_of(str(spec.pk))):
        return set()
    traits = unfit_for(wirings)
    if spec.shelved_from_ovn or (source and network.is_ovn_host(source)):
        traits.add(LACKS_OVN)
    elif live:
        traits.add(OVN)
    return traits


def notes_on(explanation: Explanation) -> Iterator[str]:
    """A sentence for each of those traits that ruled a host out."""
    return (note for trait, note in _NOTES.items() if explanation.blames(trait))


def _obstacles(wiring: network.Wiring) -> Iterator[tuple[str, str]]:
    mend = "An operator must mend that, or migrate the server"
    if wiring.physical_network:
        yield lacks_mapping(wiring.physical_network), f"has no bridge to it. {mend}."
    else:
        yield LACKS_OVN, f"is not connected to OVN. {mend}."
    if wiring.port_security:
        yield LACKS_SECURITY_GROUPS, f"cannot enforce security groups. {mend}, {_OR_ALLOW}"
    if wiring.is_vlan:
        yield LACKS_VLAN_SEPARATION, f"cannot separate VLANs. {mend}, {_OR_ALLOW}"
