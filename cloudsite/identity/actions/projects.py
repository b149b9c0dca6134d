from collections.abc import Mapping, Sequence
from typing import TypedDict, Unpack

from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.actions.writing import change, free_name, in_turn, merged
from cloudsite.identity.models import Project, Token, User
from cloudsite.identity.queries import projects


class Changes(TypedDict, total=False):
    name: str
    description: str
    enabled: bool
    tags: Sequence[str]
    extra: Mapping[str, object]


def create(
    caller: Caller,
    name: str,
    *,
    description: str = "",
    enabled: bool = True,
    tags: Sequence[str] = (),
    extra: Mapping[str, object] | None = None,
) -> Project:
    caller.require(policies.CREATE_PROJECT)
    with in_turn():
        return Project.objects.create(
            name=free_name(name, Project.objects.all()),
            description=description,
            enabled=enabled,
            tags=list(tags),
            extra=merged({}, extra or {}),
        )


def update(caller: Caller, project_id: str, **changes: Unpack[Changes]) -> Project:
    """Disabling a project revokes its tokens. Its servers run on."""
    with in_turn():
        project = projects.get(caller, project_id)
        caller.require(policies.UPDATE_PROJECT, project_id=project_id)
        if "name" in changes:
            changes["name"] = free_name(changes["name"], Project.objects.exclude(pk=project_id))
        if "extra" in changes:
            changes["extra"] = merged(project.extra, changes["extra"])
        change(project, changes)
        if not project.enabled:
            Token.objects.filter(project=project).delete()
    return project


def delete(caller: Caller, project_id: str) -> None:
    """Its grants, tokens and credentials go with it.

    What it owns in other services is left as it is, for an admin to find by the project's id and delete.
    """
    with in_turn():
        project = projects.get(caller, project_id)
        caller.require(policies.DELETE_PROJECT, project_id=project_id)
        # Users before the project, which is the order in which a login locks them.
        User.objects.filter(default_project=project).update(default_project=None)
        Project.objects.select_for_update().get(pk=project_id).delete()
