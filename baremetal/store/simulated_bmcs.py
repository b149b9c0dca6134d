"""The nodes of a local cloud's simulated hosts, made in bulk because there may be thousands."""

from collections.abc import Mapping
from uuid import UUID

from baremetal.models import Node
from baremetal.states import Power, Provision
from baremetal.store import drivers, hosts, records, simulator
from cloudsite.core.errors import BadRequest, Conflict

DRIVER = "fake-hardware"


def fit(names: Mapping[str, str]) -> dict[str, Node]:
    """In a transaction, link each host to a node `HOST-bmc`. Both mappings are by the host's UUID.

    A host is left out if a node has that name and is in other use.
    """
    linked = {str(node.instance_uuid): node for node in hosts.nodes_of(names)}
    wanted = {f"{name}-bmc": host for host, name in names.items() if host not in linked}
    namesakes = {node.name: node for node in Node.objects.filter(name__in=wanted)}
    new = [_new(name, host, names[host]) for name, host in wanted.items() if name not in namesakes]
    fitted = {str(node.instance_uuid): node for node in Node.objects.bulk_create(new)}
    for name, host in wanted.items():
        if name in namesakes and (node := _reuse(namesakes[name], host, names[host])):
            fitted[host] = node
    simulator.deliver_running([node.uuid for node in fitted.values()])
    return linked | fitted


def press_button(host: str, power: Power) -> bool:
    """Switch the machine behind a simulated host's BMC. Returns whether it has one."""
    if node := hosts.nodes_of([host]).filter(driver=DRIVER).first():
        simulator.FakeMachine(drivers.describe(node)).switch(power)
        records.write(node, power_state=power.value)
    return node is not None


def _new(name: str, host: str, host_name: str) -> Node:
    interfaces = drivers.DRIVERS[DRIVER].interfaces
    return Node(
        name=name,
        driver=DRIVER,
        host=host_name,
        instance_uuid=UUID(host),
        provision_state=Provision.MANAGEABLE.value,
        power_state=Power.ON.value,
        **{f"{interface}_interface": choices[0] for interface, choices in interfaces.items()},
    )


def _reuse(node: Node, host: str, host_name: str) -> Node | None:
    if node.host == host_name:  # A host of that name was removed, and its unlinking has not run yet.
        hosts.unlink([str(node.instance_uuid)])
    try:
        node = hosts.link(host, host_name, str(node.uuid), is_real=False)
    except (BadRequest, Conflict):
        return None
    records.write(node, power_state=Power.ON.value)
    return node
