"""VIFs: ports of the Network API that a node's ports and portgroups carry. Call under the node's row lock."""

from uuid import UUID

from baremetal.models import Node, Port, Portgroup
from baremetal.store import records
from cloudsite.network import service as network

FLAT = "flat"


def of(node: Node) -> dict[UUID, Port | Portgroup]:
    if node.network_interface != FLAT:
        return {}
    parts: list[Port | Portgroup] = [*node.portgroups.order_by("pk"), *node.ports.order_by("pk")]
    return {part.vif: part for part in parts if part.vif}


def free_carrier(node: Node, physical_network: str) -> Port | Portgroup | None:
    """In Ironic's order: on that network before on an unknown one, then portgroups, then PXE's ports."""
    found: dict[Port | Portgroup, tuple[bool, bool, bool]] = {}
    ports = list(node.ports.select_related("portgroup").order_by("pk"))
    taken_groups = {port.portgroup_id for port in ports if port.vif}
    for port in ports:
        carrier = port.portgroup or port
        is_free = not carrier.vif and (carrier is port or carrier.uuid not in taken_groups)
        if is_free and port.physical_network in (None, physical_network):
            found[carrier] = (port.physical_network is None, carrier is port, not port.pxe_enabled)
    return min(found, key=found.__getitem__, default=None)


def record(carrier: Port | Portgroup, vif: UUID) -> None:
    records.write(carrier, vif=vif)


def detach(node: Node, carrier: Port | Portgroup) -> None:
    network.unplug_machine(str(carrier.vif), str(node.uuid))
    records.write(carrier, vif=None)


def detach_all(node: Node) -> None:
    for carrier in of(node).values():
        detach(node, carrier)
