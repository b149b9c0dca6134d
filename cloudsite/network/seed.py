"""The network that a new local cloud starts with."""

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.network import segments
from cloudsite.network.models import Network, NetworkType, Subnet


def seed(project_id: str = "cloudsite") -> Network:
    """Make the shared network `private`, unless it is there."""
    with transaction(CONTROL):
        lock("seed:network")
        if found := Network.objects.filter(name="private", shared=True).first():
            return found
        network = Network(project_id=project_id, name="private", shared=True, network_type=NetworkType.FLAT)
        segments.place(network)
        network.save(force_insert=True)
        Subnet.objects.create(
            project_id=project_id,
            network=network,
            name="private-subnet",
            ip_version=4,
            cidr="10.0.0.0/16",
            gateway_ip="10.0.0.1",
            allocation_pools=[["10.0.0.2", "10.0.255.254"]],
        )
        return network
