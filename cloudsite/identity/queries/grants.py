"""Who holds which role where. A `project_id` of None means the system."""

from collections import defaultdict
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Grant, Group, GroupGrant, Membership, Project, Role, User
from cloudsite.identity.queries.paging import EVERYTHING
from cloudsite.identity.store.grants import check_parties, direct, existing


@dataclass(frozen=True)
class Assignment:
    user: User
    project: Project | None
    role: Role
    granted: Role
    """The same as `role`, unless that is only implied."""
    group: Group | None = None
    """The user's group, if the grant was made to that."""


def roles_of(caller: Caller, user_id: str, project_id: str | None) -> list[Role]:
    policy = policies.LIST_GRANTS if project_id else policies.LIST_SYSTEM_GRANTS
    caller.require(policy, user_id=user_id, project_id=project_id)
    check_parties(user_id, project_id)
    granted = direct().filter(user=user_id, project=project_id)
    return EVERYTHING.of(Role.objects.filter(pk__in=granted.values("role")))


def check(caller: Caller, user_id: str, project_id: str | None, role_id: str) -> None:
    policy = policies.CHECK_GRANT if project_id else policies.CHECK_SYSTEM_GRANT
    caller.require(policy, user_id=user_id, project_id=project_id)
    existing(user_id, project_id, role_id)


def on_the_system(caller: Caller) -> bool:
    """Whether the caller can log in with system scope."""
    caller.require(policies.GET_AUTH_SYSTEM)
    return Grant.objects.filter(user=caller.user_id, project=None).exists()


def assignments(
    caller: Caller,
    *,
    user_id: str | None = None,
    project_id: str | None = None,
    role_id: str | None = None,
    system_only: bool = False,
    effective: bool = False,
    through_groups: bool = False,
) -> list[Assignment]:
    """Every grant to a user that matches.

    With `through_groups`, a group's grants are listed too, once for each member. `effective` adds both
    those and the roles that are implied.
    """
    caller.require(policies.LIST_ASSIGNMENTS, user_id=user_id, project_id=project_id)
    where = _in_scope(project_id, system_only)
    whose = Q() if user_id is None else Q(user=user_id)
    grants = direct().filter(where, whose).select_related("user", "project", "role").order_by("pk")
    granted = [Assignment(each.user, each.project, each.role, each.role) for each in grants]
    if effective or through_groups:
        granted += _through_groups(where, whose)
    by_name = {role.name.lower(): role for role in Role.objects.all()} if effective else {}
    found: dict[object, Assignment] = {}
    for grant in granted:
        implied = [by_name[name] for name in grant.role.confers if name in by_name]
        for role in (grant.role, *implied):
            key = grant.user, grant.group, grant.project, role
            if role_id in (None, role.id) and (key not in found or role == grant.role):
                found[key] = replace(grant, role=role)
    return list(found.values())


def to_groups(
    caller: Caller,
    *,
    group_id: str | None = None,
    project_id: str | None = None,
    role_id: str | None = None,
    system_only: bool = False,
) -> list[GroupGrant]:
    """Every grant to a group that matches."""
    caller.require(policies.LIST_ASSIGNMENTS, user_id=None, project_id=project_id)
    asked = {name: value for name, value in (("group", group_id), ("role", role_id)) if value is not None}
    return list(_group_grants(_in_scope(project_id, system_only)).filter(**asked))


def _in_scope(project_id: str | None, system_only: bool) -> Q:
    return Q(project=project_id) if project_id is not None or system_only else Q()


def _group_grants(where: Q) -> QuerySet[GroupGrant]:
    return GroupGrant.objects.filter(where).select_related("group", "project", "role").order_by("pk")


def _through_groups(where: Q, whose: Q) -> list[Assignment]:
    grants, members = _group_grants(where), defaultdict(list)
    memberships = Membership.objects.filter(whose, group__in=grants.values("group"))
    for membership in memberships.select_related("user").order_by("pk"):
        members[membership.group_id].append(membership.user)
    return [
        Assignment(user, grant.project, grant.role, grant.role, grant.group)
        for grant in grants
        for user in members[grant.group_id]
    ]
