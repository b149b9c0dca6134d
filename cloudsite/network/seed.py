"""The network that a new local cloud starts with."""

from cloudsite.network.models import Network, NetworkType, Subnet
from cloudsite.network.store import networks


def seed(project_id: str = "cloudsite") -> Network:
    """Make the shared network `private`, unless it is there."""
    network = Network(project_id=project_id, name="private", shared=True, network_type=NetworkType.FLAT)
    subnet = Subnet(
        project_id=project_id,
        network=network,
        name="private-subnet",
        ip_version=4,
        cidr="10.0.0.0/16",
        gateway_ip="10.0.0.1",
        allocation_pools=[["10.0.0.2", "10.0.255.254"]],
    )
    return networks.ensure_shared(network, subnet)
