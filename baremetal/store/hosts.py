"""Nodes that are hypervisors. The host is such a node's instance, so no allocation can take it."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from baremetal.models import Node
from baremetal.states import Provision
from baremetal.store import drivers, records
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.values import looks_like_uuid


def nodes_of(hosts: Collection[str]) -> QuerySet[Node]:
    return Node.objects.filter(instance_uuid__in=hosts).exclude(host=None)


def link(host: str, name: str, ident: str, *, is_real: bool) -> Node:
    """In a transaction. Any node that the host had is freed."""
    wanted = Q(uuid=ident) if looks_like_uuid(ident) else Q(name=ident)
    node = Node.objects.select_for_update(no_key=True).filter(wanted).first()
    if node is None:
        raise BadRequest(records.missing(Node, ident).message)
    if not (node.host and node.instance_uuid == UUID(host)):
        _require_free(node, is_real=is_real)
        unlink([host])
        # Once it is unlinked it may still run guests, and must not go to the next allocation.
        state = Provision.MANAGEABLE if node.provision_state == Provision.AVAILABLE else node.provision_state
        linked = {"host": name, "instance_uuid": UUID(host), "provision_state": str(state), "erasure": None}
        records.update(node, linked)
    return node


def unlink(hosts: Collection[str]) -> None:
    nodes_of(hosts).update(host=None, instance_uuid=None)


def require_no_host(node: Node) -> None:
    if node.host:
        raise Conflict(
            f"Node {node} is the hypervisor {node.host}. "
            f"To use it for anything else, first run `host set {node.host} --no-node`."
        )


def _require_free(node: Node, *, is_real: bool) -> None:
    require_no_host(node)
    if node.instance_uuid:
        raise Conflict(f"Node {node} has instance {node.instance_uuid}. Free it first.")
    if node.locked_by:
        raise Conflict(f"Node {node} is locked by other work. Try again when that has finished.")
    if node.owner:
        raise Conflict(f"Node {node} has an owner, who could cut the host's power. Unset its owner first.")
    if drivers.of(node).needs_bmc_address != is_real:
        need = "A real host needs a real BMC" if is_real else "A simulated host needs a simulated BMC"
        raise BadRequest(f"{need}, and node {node} has the driver {node.driver}.")
    drivers.require(node, "power")
