"""Networks, and the segment of the physical network (flat, or a VLAN) that carries each."""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.db import CONTROL, lock, locked, transaction
from cloudsite.core.errors import Conflict, InvalidField, Unavailable
from cloudsite.core.options import Option
from cloudsite.network.models import STAND_IN_PROJECT, Network, NetworkType, Subnet
from cloudsite.network.store import locks, quarantine, quotas, resources

PHYSICAL_NETWORK = Option("physical_network", "physnet1", "The physical network of networks that name none.")
FIRST_VLAN = Option("first_project_vlan", 100, "The lowest VLAN given to a network that names none.")
LAST_VLAN = Option("last_project_vlan", 4094, "The highest VLAN given to a network that names none.")
MIN_IPV6_MTU = 1280


def create(network: Network) -> None:
    with transaction(CONTROL):
        quotas.make_room(network.project_id, "network")
        assign_segment(network)
        network.save(force_insert=True)


def ensure_shared(network: Network, subnet: Subnet) -> Network:
    """Store a shared network and its subnet, whatever the quota, unless one of that name exists."""
    with locked(CONTROL, "seed:network"):
        if found := Network.objects.filter(name=network.name, shared=True).first():
            return found
        assign_segment(network)
        network.save(force_insert=True)
        subnet.save(force_insert=True)
        return network


def update(network: Network, changes: Mapping[str, Any]) -> None:
    """The caller has locked it."""
    foreign_ports = network.ports.exclude(project_id__in=[network.project_id, STAND_IN_PROJECT])
    if network.shared and not changes.get("shared", True) and foreign_ports.exists():
        message = f"Network {network.id} must stay shared while other projects have ports on it."
        raise Conflict(message, "InvalidSharedSetting")
    if changes.get("mtu", MIN_IPV6_MTU) < MIN_IPV6_MTU and network.subnets.filter(ip_version=6).exists():
        raise InvalidField("mtu", f"A network with an IPv6 subnet needs at least {MIN_IPV6_MTU}.")
    resources.revise(network, **changes)


def delete(network: Network) -> None:
    with transaction(CONTROL):
        network = locks.for_update(network)
        if network.ports.exists():
            quarantine.require_no_stand_in(network.ports.all(), "NetworkInUse")
            message = f"Network {network.id} still has ports. Delete them, or their servers, first."
            raise Conflict(message, "NetworkInUse")
        network.delete()


def assign_segment(network: Network) -> None:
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
