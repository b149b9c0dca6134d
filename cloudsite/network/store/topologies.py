"""A network, a subnet and a router for a project that has none, made in one transaction on first use."""

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.options import Option
from cloudsite.network import backend
from cloudsite.network.models import Network, SubnetPool, Topology
from cloudsite.network.store import networks, quotas, routers, subnets

CIDR = Option(
    "automatic_subnet", "192.168.100.0/24", "An automatic network's range, if no subnet pool is the default."
)
DNS_SERVERS = Option(
    "dns_servers", "9.9.9.9", "The DNS servers of subnets that Cloudsite makes itself, with commas between."
)


def dns_servers() -> list[str]:
    return DNS_SERVERS.value.replace(",", " ").split()


def external_network() -> Network | None:
    """The default external network, or else the only one."""
    found = list(Network.objects.filter(is_default=True)) or list(Network.objects.filter(external=True)[:2])
    return found[0] if len(found) == 1 else None


def is_possible() -> bool:
    return backend.can_route() and backend.is_final() and external_network() is not None


def require_possible() -> Network:
    backend.require("An automatic network")
    if (external := external_network()) is None:
        raise Conflict("Deployment error: No default router:external network.", "AutoAllocationFailure")
    return external


def ensure(project_id: str) -> Topology:
    with transaction(CONTROL):
        quotas.hold(project_id)
        if found := Topology.objects.filter(project_id=project_id).first():
            return found
        external = require_possible()
        network = Network(project_id=project_id, name="auto_allocated_network")
        networks.create(network)
        router = routers.create(project_id, {"name": "auto_allocated_router"}, routers.Gateway(external.id))
        pools = {pool.ip_version: pool for pool in SubnetPool.objects.filter(is_default=True)}
        for version in sorted({4, *pools}):
            fields = {"name": f"auto_allocated_subnet_v{version}", "ip_version": version} | (
                {"dns_nameservers": dns_servers(), "cidr": "" if 4 in pools else CIDR.value}
                if version == 4
                else {"ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"}
            )
            length = 64 if version == 6 else None  # As SLAAC needs, whatever the pool's default.
            routers.add_subnet(
                router, subnets.create(project_id, network, fields, pools.get(version), length)
            )
        return Topology.objects.create(project_id=project_id, network=network, router=router)


def delete(project_id: str) -> None:
    """All of it, or nothing if some of it is in use."""
    with transaction(CONTROL):
        quotas.hold(project_id)
        if (found := Topology.objects.filter(project_id=project_id).first()) is None:
            return
        network = Network.objects.get(pk=found.network_id)
        if router := found.router:
            for address in routers.addresses_of(router).filter(subnet__network=network):
                routers.remove_interface(router, port_id=None, subnet_id=address.subnet_id)
            routers.delete(router)
        networks.delete(network)
