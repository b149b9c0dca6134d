"""Who holds which role where. A `project_id` of None means the system."""

from dataclasses import dataclass

from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Grant, Project, Role, User
from cloudsite.identity.queries.paging import EVERYTHING
from cloudsite.identity.store.grants import check_parties, existing


@dataclass(frozen=True)
class Assignment:
    user: User
    project: Project | None
    role: Role
    granted: Role
    """The same as `role`, unless that is only implied."""


def roles_of(caller: Caller, user_id: str, project_id: str | None) -> list[Role]:
    policy = policies.LIST_GRANTS if project_id else policies.LIST_SYSTEM_GRANTS
    caller.require(policy, user_id=user_id, project_id=project_id)
    check_parties(user_id, project_id)
    return EVERYTHING.of(Role.objects.filter(grants__user=user_id, grants__project=project_id))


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
) -> list[Assignment]:
    """Every grant that matches. If `effective`, the roles that they imply are listed too."""
    caller.require(policies.LIST_ASSIGNMENTS, user_id=user_id, project_id=project_id)
    grants = Grant.objects.select_related("user", "project", "role").order_by("pk")
    if user_id is not None:
        grants = grants.filter(user=user_id)
    if project_id is not None or system_only:
        grants = grants.filter(project=project_id)
    by_name = {role.name.lower(): role for role in Role.objects.all()} if effective else {}
    found: dict[object, Assignment] = {}
    for grant in grants:
        implied = [by_name[name] for name in grant.role.confers if name in by_name]
        for role in (grant.role, *implied):
            key = grant.user_id, grant.project_id, role.id
            if role_id in (None, role.id) and (key not in found or role == grant.role):
                found[key] = Assignment(grant.user, grant.project, role, grant.role)
    return list(found.values())
