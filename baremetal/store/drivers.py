"""The way from a node's row to its driver, and what its choice of interfaces lets it do."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from baremetal.drivers.ipmi import Ipmi
from baremetal.drivers.protocol import FEATURES, Driver, Machine, NodeInfo
from baremetal.drivers.redfish import Redfish
from baremetal.drivers.simulator import Simulator
from baremetal.models import Node
from baremetal.states import Power
from baremetal.store.simulator import FakeMachine
from cloudsite.core.db import outside_transaction
from cloudsite.core.errors import BadRequest, Unavailable
from cloudsite.core.lanes import lane

DRIVERS: dict[str, Driver] = {each.name: each for each in (Simulator(FakeMachine), Redfish(), Ipmi())}


def of(node: Node) -> Driver:
    return DRIVERS[node.driver]


def describe(node: Node) -> NodeInfo:
    capabilities = str(node.properties.get("capabilities", ""))
    return NodeInfo(
        node.uuid, node.driver_info, node.sealed_driver_info, node.instance_info, node.host, capabilities
    )


def connect(node: Node) -> AbstractContextManager[Machine]:
    outside_transaction("A call to a BMC")
    return of(node).connect(describe(node))


@contextmanager
def for_request(node: Node) -> Iterator[Machine]:
    """`connect`, for a call that a request waits for. A hung BMC holds only a few of those."""
    busy = f"The BMC of node {node} has not answered earlier requests yet. Try again later."
    address = node.driver_info.get(f"{node.driver}_address") or node.uuid
    with lane(f"bmc {address}", lambda: Unavailable(busy)), connect(node) as machine:
        yield machine


def request_power(node: Node, machine: Machine, state: Power, *, soft: bool = False) -> None:
    if state is Power.ON and node.repeated_boot_device:
        machine.set_boot_device(node.repeated_boot_device, persistent=False)
    machine.request_power(state, soft=soft)


def problem(node: Node, interface: str) -> str | None:
    """Why the node cannot use this interface, as far as that shows without its hardware."""
    if (chosen := getattr(node, f"{interface}_interface")) == f"no-{interface}":
        feature = FEATURES[interface]
        return f"Driver {node.driver} does not support {feature} here: {interface}_interface is {chosen}."
    return of(node).problem(describe(node), interface)


def require(node: Node, *interfaces: str) -> None:
    for interface in interfaces:
        if reason := problem(node, interface):
            raise BadRequest(f"Node {node} cannot do this. {reason}")
