"""Change a server's interfaces and security groups."""

from functools import partial

from cloudsite.core.errors import BadRequest, Conflict, NotFound, Unavailable
from cloudsite.core.operations.actions import run_now
from cloudsite.core.operations.models import Operation
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from compute import scheduler, states
from compute.actions.lifecycle import changing, ready_for, require_host_up, simple_action
from compute.policies import server_actions as policies
from compute.queries import hosts
from compute.workflows.networking import AttachInterface, DetachInterface, RefreshNetwork
from compute.workflows.server import begin
from placement import service as placement

HEAD_START = 2.0
"""Seconds that workers leave to the API to do the work itself. Clients plug one port right after another."""


def interface(server_id: str, port_id: str) -> network.Interface:
    for each in network.interfaces(server_id):
        if each.port_id == port_id:
            return each
    raise NotFound(f"Instance {server_id} does not have a port with id {port_id[:64]}.")


def attach_interface(
    caller: Caller, server_id: str, wanted: network.NetworkRequest | None
) -> network.Interface:
    """With nothing `wanted`, the project's only network is."""
    found = ready_for(caller, server_id, policies.ATTACH_INTERFACE, states.ATTACH_INTERFACE)
    try:
        plan = network.plan(caller, [wanted] if wanted else "auto", project_id=found.project_id)
    except BadRequest as refusal:
        if refusal.code in ("NetworkNotFound", "PortNotFound"):  # A 400 only in a boot.
            raise NotFound(refusal.message) from None
        raise
    _require_carried(str(found.host), plan)
    with changing(caller, server_id, policies.ATTACH_INTERFACE) as server:
        require_host_up(server)
        operation = begin(caller, server, AttachInterface, {"plan": plan.as_json()}, delay=HEAD_START)
    _finish(operation)
    if operation.finished_at is None:
        raise Unavailable("The interface is still being attached. List the server's interfaces later.")
    return interface(str(server.uuid), operation.data["port"])


def detach_interface(caller: Caller, server_id: str, port_id: str) -> None:
    found = ready_for(caller, server_id, policies.DETACH_INTERFACE, states.DETACH_INTERFACE)
    interface(str(found.uuid), port_id)
    with changing(caller, server_id, policies.DETACH_INTERFACE) as server:
        require_host_up(server)
        operation = begin(caller, server, DetachInterface, {"port": port_id}, delay=HEAD_START)
    _finish(operation)


refresh = partial(simple_action, RefreshNetwork)


def add_security_group(caller: Caller, server_id: str, group: str) -> None:
    """By name or id. A host picks up changed rules by itself, as when a group is edited."""
    server = ready_for(
        caller, server_id, policies.ADD_SECURITY_GROUP, states.ADD_SECURITY_GROUP, despite_lock=True
    )
    network.add_security_group(str(server.uuid), server.project_id, group)


def remove_security_group(caller: Caller, server_id: str, group: str) -> None:
    server = ready_for(
        caller, server_id, policies.REMOVE_SECURITY_GROUP, states.REMOVE_SECURITY_GROUP, despite_lock=True
    )
    network.remove_security_group(str(server.uuid), server.project_id, group)


def _require_carried(host_name: str, plan: network.Plan) -> None:
    """The driver refuses too, but by then the port has been made."""
    provider = placement.cloud().provider(str(hosts.mapping_named(host_name).uuid))
    for port in plan.ports:
        if provider and port.wiring and (cause := scheduler.why_unfit(provider.traits, port.wiring)):
            raise Conflict(f"Network {port.network_id} cannot be attached: the server's host {cause}")


def _finish(operation: Operation) -> None:
    run_now(operation)
    if operation.undoing:
        raise Conflict(f"The server's interfaces could not be changed. {operation.error}")
