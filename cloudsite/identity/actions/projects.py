"""Create, change and delete projects."""

from collections.abc import Mapping, Sequence
from typing import TypedDict, Unpack

from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Project
from cloudsite.identity.queries import projects
from cloudsite.identity.store import projects as store
from cloudsite.identity.store import rows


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
    with rows.locked():
        return store.create(name, extra or {}, description=description, enabled=enabled, tags=list(tags))


def update(caller: Caller, project_id: str, **changes: Unpack[Changes]) -> Project:
    """Disabling a project revokes its tokens. Its servers run on."""
    with rows.locked():
        project = projects.get(caller, project_id)
        caller.require(policies.UPDATE_PROJECT, project_id=project_id)
        store.update(project, changes)
    return project


def delete(caller: Caller, project_id: str) -> None:
    """Its grants, tokens and credentials go with it.

    What it owns in other services is left as it is, for an admin to find by the project's id and delete.
    """
    with rows.locked():
        project = projects.get(caller, project_id)
        caller.require(policies.DELETE_PROJECT, project_id=project_id)
        store.delete(project)
