"""Groups, their members and their roles. A `project_id` of None means the system."""

from collections.abc import Mapping

from cloudsite.core.errors import NotFound
from cloudsite.identity.models import Group, GroupGrant, Membership, Role, User
from cloudsite.identity.store import grants, projects, roles, rows


def existing(group_id: str) -> Group:
    return rows.one(Group.objects.all(), group_id)


def create(name: str, description: str, extra: Mapping[str, object]) -> Group:
    name = rows.free_name(name, Group.objects.all())
    return Group.objects.create(name=name, description=description, extra=rows.merged({}, extra))


def delete(group: Group) -> None:
    members = _members(group.id)
    group.delete()
    grants.copy_from_groups(members)


def existing_membership(group_id: str, user_id: str) -> Membership:
    group, user = existing(group_id), rows.one(User.objects.all(), user_id)
    membership = group.memberships.filter(user=user).first()
    if membership is None:
        raise NotFound(f"User {user_id} is not in the group {group.name}.")
    return membership


def add_member(group: Group, user_id: str) -> None:
    Membership.objects.get_or_create(group=group, user=rows.one(User.objects.all(), user_id))
    grants.copy_from_groups([user_id])


def remove_member(membership: Membership) -> None:
    membership.delete()
    grants.copy_from_groups([membership.user_id])


def check_parties(group_id: str, project_id: str | None) -> None:
    existing(group_id)
    if project_id:
        projects.require(project_id)


def existing_grant(group_id: str, project_id: str | None, role_id: str) -> GroupGrant:
    check_parties(group_id, project_id)
    role = roles.existing(role_id)
    found = GroupGrant.objects.filter(group=group_id, project=project_id, role=role).first()
    if found is None:
        raise grants.not_granted(f"Group {group_id}", role, project_id)
    return found


def grant(group_id: str, project_id: str | None, role: Role) -> None:
    GroupGrant.objects.get_or_create(group_id=group_id, project_id=project_id, role=role)
    grants.copy_from_groups(_members(group_id))


def revoke(found: GroupGrant) -> None:
    found.delete()
    grants.copy_from_groups(_members(found.group_id))


def _members(group_id: str) -> list[str]:
    return list(Membership.objects.filter(group=group_id).values_list("user", flat=True))
