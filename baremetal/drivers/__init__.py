"""The drivers, and what a node's choice of interfaces lets it do."""

from contextlib import AbstractContextManager

from baremetal.drivers.protocol import Driver, Machine
from baremetal.drivers.redfish import Redfish
from baremetal.drivers.simulator import Simulator
from baremetal.models import Node
from cloudsite.core.db import outside_transaction
from cloudsite.core.errors import BadRequest

DRIVERS: dict[str, Driver] = {Simulator.name: Simulator(), Redfish.name: Redfish()}

FEATURES = {
    "bios": "BIOS settings",
    "console": "a console",
    "inspect": "inspection",
    "raid": "RAID configuration",
    "rescue": "rescue",
    "vendor": "vendor passthru",
}


def of(node: Node) -> Driver:
    return DRIVERS[node.driver]


def connect(node: Node) -> AbstractContextManager[Machine]:
    outside_transaction("A call to a BMC")
    return of(node).connect(node)


def problem(node: Node, interface: str) -> str | None:
    """Why the node cannot use this interface, as far as that shows without its hardware."""
    if (chosen := getattr(node, f"{interface}_interface")) == f"no-{interface}":
        feature = FEATURES[interface]
        return f"Driver {node.driver} does not support {feature} here: {interface}_interface is {chosen}."
    return of(node).problem(node, interface)


def require(node: Node, *interfaces: str) -> None:
    for interface in interfaces:
        if reason := problem(node, interface):
            raise BadRequest(f"Node {node} cannot do this. {reason}")
