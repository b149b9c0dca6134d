"""The way from a node's row to its driver, and what its choice of interfaces lets it do."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from baremetal import disks, image_source
from baremetal.bmcs import bmc_of
from baremetal.drivers.ipmi import Ipmi
from baremetal.drivers.protocol import FEATURES, WITH_AGENT, Driver, Machine, NodeInfo
from baremetal.drivers.redfish import Redfish
from baremetal.drivers.simulator import Simulator
from baremetal.models import Node
from baremetal.states import Power
from baremetal.store import agents
from baremetal.store.simulator import FakeMachine
from cloudsite.core.db import outside_transaction
from cloudsite.core.errors import BadRequest, Unavailable
from cloudsite.core.lanes import lane

DRIVERS: dict[str, Driver] = {each.name: each for each in (Simulator(FakeMachine), Redfish(), Ipmi())}


def of(node: Node) -> Driver:
    return DRIVERS[node.driver]


def choices(driver: Driver) -> dict[str, tuple[str, ...]]:
    """For each interface in this cloud, the default first."""
    offered = dict(driver.interfaces)
    if driver.can_boot_agent and agents.is_configured():
        for interface, default in WITH_AGENT.items():
            offered[interface] = tuple(dict.fromkeys((default, *offered[interface])))
    return offered


def writes_image(node: Node) -> bool:
    """`direct` boots an ISO as `ramdisk` does, if that is all that the node is given."""
    only_iso = "boot_iso" in node.instance_info and "image_source" not in node.instance_info
    return node.deploy_interface == WITH_AGENT["deploy"] and not only_iso


def inspects_with_agent(node: Node) -> bool:
    return node.inspect_interface == WITH_AGENT["inspect"]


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
    if interface in ("boot", "deploy") and writes_image(node):
        return writing_problem(node) or _image_problem(node)
    if interface == "inspect" and inspects_with_agent(node):
        return agent_problem(node)
    return of(node).problem(describe(node), interface)


def writing_problem(node: Node) -> str | None:
    """Why the agent may not write to its disks, or erase them."""
    if reason := agent_problem(node):
        return reason
    return None if node.ports.exists() else "It has no port to know its machine by. Add one, or inspect it."


def agent_problem(node: Node) -> str | None:
    """Why the agent cannot be booted on it."""
    if not of(node).can_boot_agent:
        return f"Driver {node.driver} cannot boot the agent, which erases disks."
    if node.host:
        return f"Booting the agent would stop the hypervisor {node.host}."
    if reason := agents.configuration_problem() or of(node).problem(describe(node), "power"):
        return reason
    try:
        disks.skip_list(node.properties)
        disks.root_hints(node.properties, node.instance_info)
    except ValueError as error:
        return str(error)
    if _shares_its_machine(node):
        return "Another node has the same BMC and system, so the agent could erase that one's disks."
    return None


def require(node: Node, *interfaces: str) -> None:
    for interface in interfaces:
        if reason := problem(node, interface):
            raise BadRequest(f"Node {node} cannot do this. {reason}")


def _image_problem(node: Node) -> str | None:
    try:
        image_source.read(node.instance_info)
    except ValueError as error:
        return str(error)
    return None


def _shares_its_machine(node: Node) -> bool:
    if (bmc := bmc_of(node.driver_info)) is None:
        return False
    others = Node.objects.filter(driver_info__icontains=bmc.host).exclude(pk=node.pk)
    theirs = map(bmc_of, others.values_list("driver_info", flat=True))
    return any(other and bmc.may_be(other) for other in theirs)
