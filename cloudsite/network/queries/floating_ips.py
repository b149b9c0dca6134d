"""Floating IPs and external networks, as Compute's proxies find them: by project, address and name."""

from collections.abc import Sequence
from uuid import UUID

from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.policy import Caller
from cloudsite.network.models import FloatingIp, Network, Port
from cloudsite.network.queries import resources
from cloudsite.network.store import topologies


def get_floating_ip(caller: Caller, floating_ip_id: str) -> FloatingIp:
    return resources.get(caller, FloatingIp, floating_ip_id)


def list_floating_ips(caller: Caller) -> list[FloatingIp]:
    """Those of the caller's project, oldest first, with their `network` fetched."""
    own = resources.visible(caller, FloatingIp).filter(project_id=caller.project)
    return list(own.select_related("network").order_by("created_at", "id"))


def find_floating_ip(caller: Caller, ip: str) -> FloatingIp:
    found = list(resources.visible(caller, FloatingIp).filter(ip=ip)[:2])
    if not found:
        raise NotFound(f"Floating IP {ip} could not be found.")
    if len(found) > 1:
        raise Conflict(f"Several external networks have a floating IP {ip}. Use the network service.")
    return found[0]


def servers_behind(floating_ips: Sequence[FloatingIp]) -> dict[UUID | None, str]:
    """By port, the server that each leads to, if it leads to one."""
    ports = Port.objects.filter(pk__in=[each.port_id for each in floating_ips if each.port_id])
    return dict(ports.exclude(position=None).values_list("id", "device_id"))


def list_external_networks(caller: Caller) -> list[Network]:
    return list(resources.visible(caller, Network).filter(external=True).order_by("name", "id"))


def find_external_network(caller: Caller, reference: str | None) -> Network:
    """By name or id. With neither, the default one."""
    if not reference:
        if (default := topologies.external_network()) is None:
            raise NotFound("Floating IP pool not found: no external network is the default. Name a pool.")
        return default
    found = [each for each in list_external_networks(caller) if reference in (each.name, str(each.id))]
    if not found:
        raise NotFound(f"Floating IP pool {reference} not found.")
    if len(found) > 1:
        raise Conflict(f"Several floating IP pools are named {reference}. Use an ID to be more specific.")
    return found[0]
