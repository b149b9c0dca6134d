"""Create and delete server groups, and let new servers into one."""

from uuid import UUID

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet.members import require_final
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import exceeds
from compute import quota, scheduler
from compute.models import GroupPolicy, InstanceMapping, RequestSpec, ServerGroup
from compute.policies import server_groups as policies
from compute.queries import server_groups

_SINCE_RELEASE = 2
"""An older one's worker would reschedule a member without regard to its group."""


def create(
    caller: Caller, name: str, policy: GroupPolicy, max_server_per_host: int | None = None
) -> ServerGroup:
    caller.require(policies.CREATE)
    require_final(_SINCE_RELEASE, "Creating a server group")
    if max_server_per_host is not None and policy != GroupPolicy.ANTI_AFFINITY:
        raise BadRequest("Only the anti-affinity policy supports the rule max_server_per_host.")
    with transaction(CONTROL):
        lock(f"server groups:{caller.project}")
        allowed = quota.limits(caller.project, caller.user_id)
        theirs = ServerGroup.objects.filter(project_id=caller.project)
        for groups, bounds in (
            (theirs, allowed.project),
            (theirs.filter(user_id=caller.user_id), allowed.user),
        ):
            if exceeds(groups.count() + 1, most := bounds.get("server_groups", quota.UNLIMITED)):
                raise quota.OverQuota(f"Quota exceeded, too many server groups. The limit is {most}.")
        return ServerGroup.objects.create(
            name=name,
            project_id=caller.project,
            user_id=caller.user_id,
            policy=policy,
            max_server_per_host=max_server_per_host,
        )


def delete(caller: Caller, group_id: str) -> None:
    """Its members stay where they are, and are free from then on."""
    group = server_groups.find(caller, group_id, policies.DELETE)
    with transaction(CONTROL):
        scheduler.hold_group(group.uuid)
        RequestSpec.objects.filter(server_group=group.uuid).update(server_group=None)
        ServerGroup.objects.filter(pk=group.uuid).delete()


def named_in_boot(caller: Caller, group_id: str | None) -> UUID | None:
    try:
        return server_groups.find(caller, group_id).uuid if group_id else None
    except server_groups.NoSuchGroup as missing:
        raise BadRequest(missing.message) from None


def make_room(group: UUID, project_id: str, user_id: str, count: int, *, least: int | None = None) -> int:
    """How many of a user's `count` new servers may join: all, or no fewer than `least`, or it raises.

    Call it in the transaction that creates them.
    """
    scheduler.hold_group(group)
    if not ServerGroup.objects.filter(pk=group).exists():
        raise BadRequest(server_groups.NoSuchGroup(group).message)
    most = quota.limit(project_id, user_id, "server_group_members")
    members = InstanceMapping.objects.alive().filter(spec__server_group=group, user_id=user_id)
    room = count if most == quota.UNLIMITED else most - members.count()
    if room < (count if least is None else least):
        raise quota.OverQuota(f"Quota exceeded, too many servers in group. The limit is {most}.")
    return min(room, count)
