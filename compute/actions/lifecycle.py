"""What every action on an existing server shares: authorising, locking its row and starting its workflow."""

from collections.abc import Iterator
from contextlib import contextmanager

from cloudsite.core.db import transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.policy import Caller, Policy
from compute.models import Server
from compute.queries import servers
from compute.states import State, Transition
from compute.store import undelivered
from compute.store.servers import LOCKED_BY_UUID
from compute.workflows.boot import deliver_now
from compute.workflows.server import ServerWorkflow, begin, is_down, require_state


def simple_action(workflow: type[ServerWorkflow], caller: Caller, server_id: str) -> None:
    """Start a workflow that needs no arguments, under the policy that it names."""
    if workflow.policy is None:
        raise TypeError(f"{workflow.kind} names no policy, so it needs an action of its own.")
    with changing(caller, server_id, workflow.policy) as server:
        begin(caller, server, workflow)


@contextmanager
def changing(
    caller: Caller, server_id: str, policy: Policy, *, despite_lock: bool = False
) -> Iterator[Server]:
    """Authorise, then hold the server's row in a transaction on its cell.

    The block cannot touch the control database: read what it needs before. If the cell is down this
    raises its 500, and nothing has changed.
    """
    place = servers.locate(caller, server_id, policy)
    if delivery := undelivered.delivery_of(place.uuid):
        deliver_now(delivery)
    with transaction(place.cell):
        server = LOCKED_BY_UUID.first(uuid=place.uuid)
        if server is None or server.state == State.DELETED:
            raise servers.NoSuchServer(server_id)
        if not despite_lock:
            require_unlocked(caller, server)
        yield server


def ready_for(
    caller: Caller, server_id: str, policy: Policy, transition: Transition, *, despite_lock: bool = False
) -> Server:
    """The server, for an action that must look things up before `changing`. Its refusals come first."""
    server = servers.get(caller, server_id, policy)
    if not despite_lock:
        require_unlocked(caller, server)
    require_state(server, transition)
    return server


def require_unlocked(caller: Caller, server: Server) -> None:
    if server.locked_by and not servers.may_ignore_lock(caller, server):
        raise Conflict(f"Instance {server.uuid} is locked. Unlock it first.")


def require_unchanged(server: Server, earlier: Server) -> None:
    """What `ready_for` gave, and so all that was worked out from it, must still hold."""
    if server.action_id != earlier.action_id:
        raise Conflict(f"Another action on instance {server.uuid} came first. Try again.")


def require_host_up(server: Server) -> None:
    if is_down(server.cell, server.host):
        raise Conflict(f"The host of instance {server.uuid} is down. Wait for it, or have it evacuated.")
