"""Create and delete server groups, and let new servers into one."""

from uuid import UUID

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.quotas.engine import UNLIMITED
from compute.models import InstanceMapping, RequestSpec, ServerGroup
from compute.store import quotas


class NoSuchGroup(NotFound):
    def __init__(self, group_id: object) -> None:
        super().__init__(f"Instance group {str(group_id)[:64]} could not be found.")


def hold(group: UUID) -> None:
    """Until the transaction ends, nobody else places a member, adds one, or deletes the group."""
    lock(f"server group:{group}")


def create(group: ServerGroup) -> ServerGroup:
    with transaction(CONTROL):
        quotas.QUOTAS.make_room(group.project_id, "server_groups", user_id=group.user_id)
        group.save(force_insert=True)
    return group


def delete(group: UUID) -> None:
    with transaction(CONTROL):
        hold(group)
        RequestSpec.objects.filter(server_group=group).update(server_group=None)
        ServerGroup.objects.filter(pk=group).delete()


def make_room(group: UUID, project_id: str, user_id: str, count: int, *, least: int | None = None) -> int:
    """How many of a user's `count` new servers may join: all, or no fewer than `least`, or it raises.

    Call it in the transaction that creates them.
    """
    hold(group)
    if not ServerGroup.objects.filter(pk=group).exists():
        raise BadRequest(NoSuchGroup(group).message)
    most = quotas.limit(project_id, user_id, "server_group_members")
    members = InstanceMapping.objects.alive().filter(spec__server_group=group, user_id=user_id)
    room = count if most == UNLIMITED else most - members.count()
    if room < (count if least is None else least):
        raise quotas.QUOTAS.refusal("server_group_members", most)
    return min(room, count)
