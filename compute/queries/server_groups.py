"""Server groups and their members. They need no cell, so they are complete in an outage."""

from collections.abc import Iterable
from uuid import UUID

from cloudsite.core.policy import Caller, Policy
from cloudsite.core.values import looks_like_uuid
from compute.models import InstanceMapping, ServerGroup
from compute.policies import server_groups as policies
from compute.store.server_groups import NoSuchGroup


def page(caller: Caller, *, all_projects: bool = False, offset: int = 0, limit: int) -> list[ServerGroup]:
    """Oldest first."""
    caller.require(policies.LIST)
    groups = ServerGroup.objects.order_by("created_at", "uuid")
    if all_projects:
        caller.require(policies.LIST_ALL)
    else:
        groups = groups.filter(project_id=caller.project)
    return list(groups[offset : offset + limit])


def find(caller: Caller, group_id: str, policy: Policy = policies.SHOW) -> ServerGroup:
    group = ServerGroup.objects.filter(pk=group_id).first() if looks_like_uuid(group_id) else None
    if group is None or not (
        group.project_id == caller.project_id or caller.may(policies.SHOW, project_id=group.project_id)
    ):
        raise NoSuchGroup(group_id)
    caller.require(policy, project_id=group.project_id)
    return group


def members_of(groups: Iterable[ServerGroup]) -> dict[UUID, list[UUID]]:
    """The servers of each that are not deleted, oldest first."""
    members: dict[UUID, list[UUID]] = {group.uuid: [] for group in groups}
    mappings = InstanceMapping.objects.alive().filter(spec__server_group__in=list(members))
    for group, server in mappings.order_by("created_at").values_list("spec__server_group", "uuid"):
        if group:
            members[group].append(server)
    return members
