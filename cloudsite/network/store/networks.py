"""Networks, and what carries each: a tunnel, or a flat or VLAN segment of a physical network."""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.db import CONTROL, lock, locked, transaction
from cloudsite.core.errors import Conflict, InvalidField, Unavailable
from cloudsite.core.options import Option
from cloudsite.network import backend
from cloudsite.network.models import NO_PROJECT, STAND_IN_PROJECT, Network, NetworkType, Subnet
from cloudsite.network.store import changes, floating_ips, locks, quarantine, quotas, resources

PHYSICAL_NETWORK = Option("physical_network", "physnet1", "The physical network of networks that name none.")
FIRST_VLAN = Option("first_project_vlan", 100, "The lowest VLAN given to a network that names none.")
LAST_VLAN = Option("last_project_vlan", 4094, "The highest VLAN given to a network that names none.")
TUNNEL_MTU = Option(
    "tunnel_mtu", 1442, "The default and largest MTU of a tunnelled network: that between hosts, less 58."
)
MIN_IPV6_MTU = 1280


def create(network: Network, *, mtu_given: bool = False) -> None:
    with transaction(CONTROL):
        quotas.make_room(network.project_id, "network")
        _insert(network, mtu_given=mtu_given)


def _insert(network: Network, *, mtu_given: bool = False) -> None:
    assign_segment(network)
    if network.network_type == NetworkType.GENEVE and not mtu_given:
        network.mtu = TUNNEL_MTU.value
    _check_mtu(network, network.mtu)
    if network.is_default:
        _check_default(network, external=network.external)
    resources.insert(network)


def ensure(network: Network, *subnets: Subnet) -> Network:
    """Store a shared or external network and its subnets, whatever the quota, unless its like exists."""
    with locked(CONTROL, "seed:network"):
        if found := Network.objects.filter(
            name=network.name, shared=network.shared, external=network.external
        ).first():
            return found
        _insert(network)
        for subnet in subnets:
            resources.insert(subnet)
        return network


def update(network: Network, fields: Mapping[str, Any]) -> None:
    """The caller has locked it."""
    foreign_ports = network.ports.exclude(project_id__in=[network.project_id, STAND_IN_PROJECT, NO_PROJECT])
    if network.shared and not fields.get("shared", True) and foreign_ports.exists():
        message = f"Network {network.id} must stay shared while other projects have ports on it."
        raise Conflict(message, "InvalidSharedSetting")
    if fields.get("mtu", MIN_IPV6_MTU) < MIN_IPV6_MTU and network.subnets.filter(ip_version=6).exists():
        raise InvalidField("mtu", f"A network with an IPv6 subnet needs at least {MIN_IPV6_MTU}.")
    if "mtu" in fields:
        _check_mtu(network, fields["mtu"])
    external = fields.get("external", network.external)
    if network.external and not external and network.ports.filter(project_id=NO_PROJECT).exists():
        message = f"Network {network.id} must stay external while it has routers' gateways or floating IPs."
        raise Conflict(message, "ExternalNetworkInUse")
    if fields.get("is_default"):
        _check_default(network, external=external)
    resources.revise(network, **{**fields, **({} if external else {"is_default": None})})


def delete(network: Network) -> None:
    """Its subnets go with it, and so do its floating IPs that are not in use."""
    with transaction(CONTROL):
        floating_ips.delete_unused(network)
        network = locks.for_update(network)
        if network.ports.exists():
            quarantine.require_no_stand_in(network.ports.all(), "NetworkInUse")
            message = (
                f"There are one or more ports still in use on the network {network.id}. "
                "Delete them, their servers or routers first."
            )
            raise Conflict(message, "NetworkInUse")
        changes.record(Subnet, network.subnets.values_list("pk", flat=True))
        resources.delete(network)


def assign_segment(network: Network) -> None:
    """Check the provider attributes that a new network has, and fill in the rest."""
    on_a_segment = network.physical_network or network.segmentation_id is not None
    if not network.network_type:
        tunnelled = backend.uses_ovn() and backend.is_final() and not (on_a_segment or network.external)
        network.network_type = NetworkType.GENEVE if tunnelled else NetworkType.VLAN
    if network.network_type == NetworkType.GENEVE:
        backend.require("A tunnelled network")
        if on_a_segment:
            raise InvalidField(
                "provider:network_type", "geneve takes no physical_network or segmentation_id."
            )
        return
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


def _check_mtu(network: Network, mtu: int) -> None:
    if network.network_type == NetworkType.GENEVE and mtu > TUNNEL_MTU.value:
        raise InvalidField("mtu", f"Requested MTU is too big, maximum is {TUNNEL_MTU.value}.")


def _check_default(network: Network, *, external: bool) -> None:
    if not external:
        raise InvalidField("is_default", "Only an external network can be the default.")
    lock("default-network")
    if other := Network.objects.filter(is_default=True).exclude(pk=network.pk).first():
        message = f"A default external network already exists: {other.id}."
        raise Conflict(message, "DefaultExternalNetworkExists")
