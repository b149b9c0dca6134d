"""The networks that a new local cloud starts with."""

from cloudsite.core.db import CONTROL, locked
from cloudsite.network import backend, ranges
from cloudsite.network.models import Network, NetworkType, Router, Subnet
from cloudsite.network.store import networks, routers, topologies


def seed(project_id: str = "cloudsite") -> Network:
    """Make the shared network `private`, unless it is there. Without OVN it is flat, to suit any host."""
    kind = NetworkType.GENEVE if backend.uses_ovn() else NetworkType.FLAT
    network = Network(project_id=project_id, name="private", shared=True, network_type=kind)
    dns = topologies.dns_servers() if backend.can_route() else []
    return networks.ensure(network, _subnet(network, "private-subnet", "10.0.0.0/16", dns_nameservers=dns))


def seed_public(project_id: str = "cloudsite") -> Network:
    """Make the external network `public`, and a router between it and `private`, unless they are there."""
    network = Network(
        project_id=project_id,
        name="public",
        external=True,
        is_default=True,
        network_type=NetworkType.FLAT,
        physical_network="public",
    )
    with locked(CONTROL, "seed:network"):
        private = seed(project_id)
        public = networks.ensure(
            network,
            _subnet(network, "public-subnet", "172.24.4.0/24", enable_dhcp=False),
            _subnet(network, "ipv6-public-subnet", "2001:db8::/64", enable_dhcp=False),
        )
        # In a cloud that is not new, somebody may have replaced the subnet, or given it a router.
        subnet = private.subnets.filter(name="private-subnet").first()
        routed = private.ports.filter(device_owner__startswith="network:router").exists()
        if (
            subnet
            and not routed
            and not Router.objects.filter(project_id=project_id, name="router1").exists()
        ):
            router = routers.create(project_id, {"name": "router1"}, routers.Gateway(public.id))
            routers.add_subnet(router, subnet)
    return public


def _subnet(network: Network, name: str, cidr: str, **columns: object) -> Subnet:
    block = ranges.subnet_block(cidr, ranges.version_of(cidr))
    return Subnet(
        project_id=network.project_id,
        network=network,
        name=name,
        ip_version=block.version,
        cidr=cidr,
        gateway_ip=str(block[1]),
        allocation_pools=ranges.default_pools(block, str(block[1])),
        **columns,
    )
