"""Keep a server off the hosts that cannot carry its ports. `store.host_networks` sets the traits."""

from collections.abc import Collection, Iterator

from cloudsite.network import service as network
from compute.models import RequestSpec
from compute.store.host_networks import LACKS_MAPPING, LACKS_OVN, OVN, lacks_mapping
from placement.service import Explanation

_NOTES = {
    LACKS_OVN: "The server needs a host on OVN: it has a tunnelled network, or has run on OVN before.",
    LACKS_MAPPING: "The server needs a host with a bridge to each of its provider networks.",
    OVN: "A server cannot migrate live from Linux bridges to OVN. Use a cold migration.",
}


def unfit_for(physical_networks: Collection[str]) -> set[str]:
    """The traits that rule a host out for ports on these. That of a tunnelled network is empty."""
    return {lacks_mapping(name) if name else LACKS_OVN for name in physical_networks}


def unfit_to_receive(spec: RequestSpec, source: str | None = None, *, live: bool = False) -> set[str]:
    """The same, for a server that exists, and is leaving `source`.

    A guest that has run on OVN may rely on DHCP, which Linux bridges lack, so it never goes back to them.
    """
    if not (physical_networks := network.physical_networks_of(str(spec.pk))):
        return set()
    traits = unfit_for(physical_networks)
    if spec.shelved_from_ovn or (source and network.is_ovn_host(source)):
        traits.add(LACKS_OVN)
    elif live:
        traits.add(OVN)
    return traits


def notes_on(explanation: Explanation) -> Iterator[str]:
    """A sentence for each of those traits that ruled a host out."""
    causes = [
        step.description for step in explanation.steps if step.removed and step.constraint == "root_required"
    ]
    for trait, note in _NOTES.items():
        if any(trait in cause for cause in causes):
            yield note
