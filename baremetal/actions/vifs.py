"""Attach a port of a flat network to a node, and detach it."""

from baremetal import fields, policies
from baremetal.models import Node
from baremetal.store import locks, vifs
from cloudsite.core.errors import BadRequest, Conflict, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import service as network


def attach(caller: Caller, node: Node, vif: str) -> None:
    caller.require(policies.NODE_VIF_ATTACH, project_id=node.owner)
    if (uuid := fields.as_uuid(vif)) is None:
        raise InvalidField("id", "It must be the UUID of a port of the Network API.")
    with locks.idle(node) as node:
        if node.network_interface != vifs.FLAT:
            raise BadRequest(f"Node {node} takes no VIFs. Set its network_interface to {vifs.FLAT}.")
        if uuid in vifs.of(node):
            raise Conflict(f"VIF {uuid} is attached to node {node} already.")
        physical_network = network.flat_network_of(caller, str(uuid))
        if (carrier := vifs.free_carrier(node, physical_network)) is None:
            raise BadRequest(f"Node {node} has no free port or portgroup that can reach that network.")
        network.plug_machine(caller, str(uuid), str(node.uuid), carrier.address)
        vifs.record(carrier, uuid)


def detach(caller: Caller, node: Node, vif: str) -> None:
    caller.require(policies.NODE_VIF_DETACH, project_id=node.owner)
    with locks.idle(node) as node:
        uuid, attached = fields.as_uuid(vif), vifs.of(node)
        if uuid is None or uuid not in attached:
            raise BadRequest(f"VIF {fields.quoted(vif)} is not attached to node {node}.")
        vifs.detach(node, attached[uuid])
