"""Delete a server, for good or until it is reclaimed, and restore one."""

from contextlib import suppress

from cloudsite.core.db import CONTROL, DatabaseUnavailable, transaction
from cloudsite.core.fleet import members
from cloudsite.core.policy import SYSTEM, Caller
from compute import states
from compute.actions.lifecycle import changing, ready_for
from compute.models import Server
from compute.policies import servers as policies
from compute.queries.quotas import over_quota, yielding
from compute.states import Task
from compute.store import mappings, quotas, restore_holds, stale_guests
from compute.store.servers import update_server
from compute.workflows.deletion import RECLAIM_INTERVAL, Delete, Restore, SoftDelete
from compute.workflows.server import begin

_ENDS_LEAVING_SINCE = 2
"""The first release whose workers clear a mapping's `leaving`."""


def delete(caller: Caller, server_id: str) -> None:
    """With a reclaim interval, an idle server that has run is only soft-deleted. Any other goes for good."""
    with changing(caller, server_id, policies.DELETE) as server:
        restorable = (
            server.host and server.launched_at and states.SOFT_DELETE.allowed(server.state, server.task)
        )
        if server.task not in (Task.DELETING, Task.SOFT_DELETING):
            soft = RECLAIM_INTERVAL.value > 0 and restorable
            begin(caller, server, SoftDelete if soft else Delete)
            if soft:
                update_server(server, yields_quota=True)
    _free_quota(server)


def force_delete(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.FORCE_DELETE) as server:
        if server.task != Task.DELETING:
            begin(caller, server, Delete)
    _free_quota(server)


def restore(caller: Caller, server_id: str) -> None:
    found = ready_for(caller, server_id, policies.RESTORE, states.RESTORE, despite_lock=True)
    stale_guests.require_no_other_guest(found)
    with transaction(CONTROL):  # For a prompt refusal. The workflow checks again as it takes the quota.
        size = found.size
        quotas.check(found.project_id, found.user_id, instances=1, cores=size.vcpus, ram=size.memory_mb)
    with changing(caller, server_id, policies.RESTORE) as server:
        begin(caller, server, Restore)


def reclaim_over_quota(project_id: str, user_id: str) -> None:
    """Delete for good the older soft-deleted servers that no longer fit in the quota with the rest.

    They take no quota, but hold claims and addresses. Call this once the project has grown. What an outage
    leaves undone, the project's next growth does.
    """
    if RECLAIM_INTERVAL.value <= 0:
        return
    with suppress(DatabaseUnavailable):
        for found in over_quota(project_id, user_id):
            if restore_holds.is_on(found.cell):
                continue
            with transaction(found.cell):
                unchanged = yielding().filter(uuid=found.uuid, action_id=found.action_id)
                if server := unchanged.select_for_update().first():
                    begin(SYSTEM, server, Delete)
            if server:
                _free_quota(server)


def _free_quota(server: Server) -> None:
    """The workflow does this too, but the owner's next boot may come sooner."""
    leaving = server.task == Task.DELETING and members.current().converted >= _ENDS_LEAVING_SINCE
    mappings.mark_deleting(server.uuid, server.action_id or 0, leaving=leaving)
