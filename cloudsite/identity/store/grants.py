"""Grants of roles to users, and the credentials that lend them. A `project_id` of None means the system."""

from collections.abc import Collection
from typing import Any

from cloudsite.core.errors import NotFound
from cloudsite.identity.models import ApplicationCredential, Grant, Role, User
from cloudsite.identity.store import projects, roles, rows


def check_parties(user_id: str, project_id: str | None) -> None:
    rows.one(User.objects.all(), user_id)
    if project_id:
        projects.require(project_id)


def existing(user_id: str, project_id: str | None, role_id: str) -> Grant:
    check_parties(user_id, project_id)
    role = roles.existing(role_id)
    grant = Grant.objects.filter(user=user_id, project=project_id, role=role).first()
    if grant is None:
        where = f"project {project_id}" if project_id else "the system"
        raise NotFound(f"User {user_id} has no grant of the role {role.name} on {where}.")
    return grant


def held(user_id: str, project_id: str | None) -> set[str]:
    """The names of the roles that the user has there, implied ones included."""
    grants = Grant.objects.filter(user=user_id, project=project_id)
    return {name for conferred in grants.values_list("role__confers", flat=True) for name in conferred}


def in_force(user_ids: Collection[str]) -> dict[tuple[str, str | None], set[str]]:
    """`held`, by user and project. A disabled user holds nothing, and nobody does in a disabled project."""
    grants = Grant.objects.filter(user__in=user_ids, user__enabled=True).exclude(project__enabled=False)
    found: dict[tuple[str, str | None], set[str]] = {}
    for user_id, project_id, conferred in grants.values_list("user", "project", "role__confers"):
        found.setdefault((user_id, project_id), set()).update(conferred)
    return found


def grant(user_id: str, project_id: str | None, role: Role) -> None:
    Grant.objects.get_or_create(user_id=user_id, project_id=project_id, role=role)


def revoke(found: Grant) -> None:
    found.delete()
    left = held(found.user_id, found.project_id)
    credentials = ApplicationCredential.objects.filter(user=found.user_id, project=found.project_id)
    for credential in credentials.select_for_update().prefetch_related("roles"):
        if any(role.name.lower() not in left for role in credential.roles.all()):
            credential.delete()


def create_credential(user_id: str, name: str, lent: list[Role], **columns: Any) -> ApplicationCredential:
    name = rows.free_name(name, ApplicationCredential.objects.filter(user=user_id))
    credential = ApplicationCredential.objects.create(user_id=user_id, name=name, **columns)
    credential.roles.add(*lent)
    return credential
