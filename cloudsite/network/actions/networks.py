"""Create, change and delete networks."""

from typing import TypedDict

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Network
from cloudsite.network.store import locks, networks

_GUARDED = {
    "shared": "shared",
    "external": "router:external",
    "is_default": "is_default",
    "network_type": "provider:network_type",
    "physical_network": "provider:physical_network",
    "segmentation_id": "provider:segmentation_id",
}


class Changes(TypedDict, total=False):
    name: str
    description: str
    shared: bool
    external: bool
    is_default: bool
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
    networks.create(network, mtu_given="mtu" in fields)
    return network


def update(caller: Caller, network: Network, changes: Changes) -> Network:
    with transaction(CONTROL):
        network = locks.for_update(network)
        changed = [
            column
            for column, value in changes.items()
            if (value or None) != (getattr(network, column) or None)
        ]
        policies.NETWORK.update.require(
            caller, network.project_id, [_GUARDED.get(each, each) for each in changed], network=network
        )
        networks.update(network, changes)
    return network


def delete(caller: Caller, network: Network) -> None:
    """Its subnets go with it."""
    policies.NETWORK.delete.require(caller, network.project_id, network=network)
    networks.delete(network)
