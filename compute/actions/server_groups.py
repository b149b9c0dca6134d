"""Create and delete server groups."""

from uuid import UUID

from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet.members import require_final
from cloudsite.core.policy import Caller
from compute.models import GroupPolicy, ServerGroup
from compute.policies import server_groups as policies
from compute.queries.server_groups import find
from compute.store import server_groups

_SINCE_RELEASE = 2
"""An older one's worker would reschedule a member without regard to its group."""


def create(
    caller: Caller, name: str, policy: GroupPolicy, max_server_per_host: int | None = None
) -> ServerGroup:
    caller.require(policies.CREATE)
    require_final(_SINCE_RELEASE, "Creating a server group")
    if max_server_per_host is not None and policy != GroupPolicy.ANTI_AFFINITY:
        raise BadRequest("Only the anti-affinity policy supports the rule max_server_per_host.")
    group = ServerGroup(name=name, policy=policy, max_server_per_host=max_server_per_host)
    group.project_id, group.user_id = caller.project, caller.user_id
    return server_groups.create(group)


def delete(caller: Caller, group_id: str) -> None:
    """Its members stay where they are, and are free from then on."""
    server_groups.delete(find(caller, group_id, policies.DELETE).uuid)


def named_in_boot(caller: Caller, group_id: str | None) -> UUID | None:
    try:
        return find(caller, group_id).uuid if group_id else None
    except server_groups.NoSuchGroup as missing:
        raise BadRequest(missing.message) from None
