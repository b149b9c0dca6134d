"""Grants of roles to users, and the credentials that lend them. A `project_id` of None means the system.

What a user holds through groups is kept as `Grant` rows too, marked `only_by_group` unless they were granted
the same themselves. So whatever asks what a user may do reads one table, and a token costs no more for
groups. Every change to a membership or to a group's grants must end with `copy_from_groups`.
"""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet

from cloudsite.core.errors import NotFound
from cloudsite.identity.models import ApplicationCredential, Grant, Membership, Role, User
from cloudsite.identity.store import projects, roles, rows

_BATCH = 500


def direct() -> QuerySet[Grant]:
    """Those that were made to the users themselves."""
    return Grant.objects.filter(only_by_group=None)


def check_parties(user_id: str, project_id: str | None) -> None:
    rows.one(User.objects.all(), user_id)
    if project_id:
        projects.require(project_id)


def existing(user_id: str, project_id: str | None, role_id: str) -> Grant:
    check_parties(user_id, project_id)
    role = roles.existing(role_id)
    grant = direct().filter(user=user_id, project=project_id, role=role).first()
    if grant is None:
        raise not_granted(f"User {user_id}", role, project_id)
    return grant


def not_granted(grantee: str, role: Role, project_id: str | None) -> NotFound:
    where = f"project {project_id}" if project_id else "the system"
    return NotFound(f"{grantee} has no grant of the role {role.name} on {where}.")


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
    Grant.objects.update_or_create(
        user_id=user_id, project_id=project_id, role=role, defaults={"only_by_group": None}
    )


def revoke(found: Grant) -> None:
    """The user keeps the role if one of their groups has it."""
    rows.change(found, {"only_by_group": True})
    copy_from_groups([found.user_id])


def copy_from_groups(user_ids: Iterable[str]) -> None:
    """Make these users' grants agree with their groups', and delete the credentials that lend a lost role."""
    every = list(user_ids)
    for start in range(0, len(every), _BATCH):
        _copy_from_groups(every[start : start + _BATCH])


def _copy_from_groups(user_ids: list[str]) -> None:
    memberships = Membership.objects.filter(user__in=user_ids, group__grants__isnull=False)
    due = set(memberships.values_list("user", "group__grants__project", "group__grants__role"))
    present = {(g.user_id, g.project_id, g.role_id): g for g in Grant.objects.filter(user__in=user_ids)}
    Grant.objects.bulk_create(
        (
            Grant(user_id=user_id, project_id=project_id, role_id=role_id, only_by_group=True)
            for user_id, project_id, role_id in due - present.keys()
        ),
        batch_size=_BATCH,
    )
    lost = [each for key, each in present.items() if each.only_by_group and key not in due]
    for start in range(0, len(lost), _BATCH):
        Grant.objects.filter(pk__in=[each.pk for each in lost[start : start + _BATCH]]).delete()
    _delete_overdrawn_credentials({(each.user_id, each.project_id) for each in lost})


def _delete_overdrawn_credentials(places: set[tuple[str, str | None]]) -> None:
    """Of these users in these projects, the credentials that lend a role which the user no longer has."""
    credentials = ApplicationCredential.objects.filter(user__in={user_id for user_id, _ in places})
    for credential in credentials.select_for_update().prefetch_related("roles"):
        if (place := (credential.user_id, credential.project_id)) in places:
            left = held(*place)
            if any(role.name.lower() not in left for role in credential.roles.all()):
                credential.delete()


def create_credential(user_id: str, name: str, lent: list[Role], **columns: Any) -> ApplicationCredential:
    name = rows.free_name(name, ApplicationCredential.objects.filter(user=user_id))
    credential = ApplicationCredential.objects.create(user_id=user_id, name=name, **columns)
    credential.roles.add(*lent)
    return credential
