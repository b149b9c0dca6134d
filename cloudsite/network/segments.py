"""Which piece of the physical network carries a network."""

from cloudsite.core.db import lock
from cloudsite.core.errors import Conflict, InvalidField, Unavailable
from cloudsite.core.options import Option
from cloudsite.network.models import Network, NetworkType

PHYSICAL_NETWORK = Option("physical_network", "physnet1", "Carries the networks that name no other.")
FIRST_VLAN = Option("first_project_vlan", 100, "The lowest VLAN given to a network that names none.")
LAST_VLAN = Option("last_project_vlan", 4094, "The highest VLAN given to a network that names none.")


def place(network: Network) -> None:
    """Check the provider attributes that a new network has, and fill in the rest."""
    network.network_type = network.network_type or NetworkType.VLAN
    physical = network.physical_network = network.physical_network or PHYSICAL_NETWORK.value
    lock(f"segments:{physical}")
    taken = set(Network.objects.filter(physical_network=physical).values_list("segmentation_id", flat=True))
    vlan = network.segmentation_id
    if network.network_type == NetworkType.FLAT:
        if vlan is not None:
            raise InvalidField("provider:segmentation_id", "A flat network has none.")
        if None in taken:
            raise Conflict(f"Physical network {physical} has a flat network already.", "FlatNetworkInUse")
    elif vlan is None:
        free = (each for each in range(FIRST_VLAN.value, LAST_VLAN.value + 1) if each not in taken)
        network.segmentation_id = next(free, None)
        if network.segmentation_id is None:
            raise Unavailable(f"No VLAN is left on {physical} for a new network.", "NoNetworkAvailable")
    elif vlan in taken:
        raise Conflict(f"The VLAN {vlan} on physical network {physical} is in use.", "VlanIdInUse")
