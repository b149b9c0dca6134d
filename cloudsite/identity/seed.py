"""The first roles and people of a cloud. Each function can be run again."""

from itertools import pairwise

from cloudsite.core.policy import SYSTEM
from cloudsite.identity.actions import grants, projects, roles, users
from cloudsite.identity.actions.logins import Named
from cloudsite.identity.models import RANKED_ROLES, STANDARD_ROLES, Project, Role, User


def seed(admin_password: str, member_password: str) -> None:
    """For a local cloud: `admin` in the project admin, and `demo`, a member of the project demo."""
    bootstrap("admin", admin_password, "admin")
    _enrol("demo", member_password, "demo", Role.objects.get(name="member"))


def bootstrap(user_name: str, password: str, project_name: str) -> User:
    """The standard roles, and an admin of a project and of the system, who can now log in with `password`."""
    admin = _standard_roles()["admin"]
    user = _enrol(user_name, password, project_name, admin)
    grants.grant(SYSTEM, user.id, None, admin.id)
    return user


def _standard_roles() -> dict[str, Role]:
    existing = {role.name: role for role in Role.objects.filter(name__in=STANDARD_ROLES)}
    every = {name: existing.get(name) or roles.create(SYSTEM, name) for name in STANDARD_ROLES}
    for prior, implied in pairwise(RANKED_ROLES):
        roles.imply(SYSTEM, every[prior].id, every[implied].id)
    return every


def _enrol(user_name: str, password: str, project_name: str, role: Role) -> User:
    if user := Named(name=user_name).among(User.objects.all()):
        users.update(SYSTEM, user.id, password=password, enabled=True)
    else:
        user = users.create(SYSTEM, user_name, password=password)
    project = Named(name=project_name).among(Project.objects.all()) or projects.create(SYSTEM, project_name)
    if not project.enabled:
        projects.update(SYSTEM, project.id, enabled=True)
    grants.grant(SYSTEM, user.id, project.id, role.id)
    return user if user.default_project_id else users.update(SYSTEM, user.id, default_project_id=project.id)
