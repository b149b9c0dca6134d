"""Whom a change to users, projects or roles would lock out."""

from collections.abc import Callable
from dataclasses import replace

from cloudsite.core.policy import Caller
from cloudsite.identity.queries import grants
from cloudsite.identity.queries.grants import Assignment

NO_ADMIN_LEFT = "That would leave the cloud with no admin. Make someone else one, in another project, first."


def leaves_no_admin(caller: Caller, is_lost: Callable[[Assignment], bool]) -> bool:
    held = [
        each
        for each in grants.assignments(caller, effective=True)
        if each.role.name.lower() == "admin"
        and each.user.enabled
        and (each.project is None or each.project.enabled)
    ]
    return bool(held) and all(map(is_lost, held))


def in_project(project_id: str) -> Callable[[Assignment], bool]:
    return lambda each: each.project is not None and each.project.id == project_id


def from_grant(grant: Assignment) -> Callable[[Assignment], bool]:
    return lambda each: replace(each, role=each.granted) == grant
