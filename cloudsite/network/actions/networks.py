from typing import TypedDict

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import locks, policies, records, segments
from cloudsite.network.actions import quotas
from cloudsite.network.models import STAND_IN_PROJECT, Network
from cloudsite.network.queries import rests

MIN_IPV6_MTU = 1280

_GUARDED = {
    "shared": "shared",
    "external": "router:external",
    "network_type": "provider:network_type",
    "physical_network": "provider:physical_network",
    "segmentation_id": "provider:segmentation_id",
}


class Changes(TypedDict, total=False):
    name: str
    description: str
    shared: bool
    external: bool
    admin_state_up: bool
    port_security_enabled: bool
    mtu: int


class Fields(Changes, total=False):
    network_type: str
    physical_network: str
    segmentation_id: int | None


def create(caller: Caller, project_id: str, fields: Fields) -> Network:
    network = Network(project_id=project_id, **fields)
    using = [name for column, name in _GUARDED.items() if getattr(network, column)]
    policies.NETWORK.create.require(caller, project_id, using, network=network)
    with transaction(CONTROL):
        quotas.make_room(project_id, "network")
        segments.place(network)
        network.save(force_insert=True)
    return network


def update(caller: Caller, network: Network, changes: Changes) -> Network:
    with transaction(CONTROL):
        network = locks.seize(network)
        changed = [column for column, value in changes.items() if value != getattr(network, column)]
        policies.NETWORK.update.require(
            caller, network.project_id, [_GUARDED.get(each, each) for each in changed], network=network
        )
        if (
            network.shared
            and "shared" in changed
            and network.ports.exclude(project_id__in=[network.project_id, STAND_IN_PROJECT]).exists()
        ):
            message = f"Network {network.id} must stay shared while other projects have ports on it."
            raise Conflict(message, "InvalidSharedSetting")
        if changes.get("mtu", MIN_IPV6_MTU) < MIN_IPV6_MTU and network.subnets.filter(ip_version=6).exists():
            raise InvalidField("mtu", f"A network with an IPv6 subnet needs at least {MIN_IPV6_MTU}.")
        records.revise(network, **changes)
    return network


def delete(caller: Caller, network: Network) -> None:
    """Its subnets go with it."""
    policies.NETWORK.delete.require(caller, network.project_id, network=network)
    with transaction(CONTROL):
        network = locks.seize(network)
        if network.ports.exists():
            rests.require_no_stand_in(network.ports.all(), "NetworkInUse")
            message = f"Network {network.id} still has ports. Delete them, or their servers, first."
            raise Conflict(message, "NetworkInUse")
        network.delete()
