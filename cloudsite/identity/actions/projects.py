"""Create, change and delete projects."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypedDict, Unpack

from cloudsite.core.errors import InvalidField
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller, Policy
from cloudsite.identity import policies
from cloudsite.identity.models import Project
from cloudsite.identity.queries import projects
from cloudsite.identity.store import projects as store
from cloudsite.identity.store import rows

MOST_TAGS = 80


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


def add_tag(caller: Caller, project_id: str, tag: str) -> None:
    with _tagging(caller, project_id, policies.CREATE_TAG) as project:
        tags = list(dict.fromkeys([*project.tags, tag]))
        if len(tags) > MOST_TAGS:
            raise InvalidField("tags", f"A project can have at most {MOST_TAGS}. Remove one.")
        rows.change(project, {"tags": tags})


def remove_tag(caller: Caller, project_id: str, tag: str) -> None:
    with _tagging(caller, project_id, policies.DELETE_TAG) as project:
        projects.require_tag(project, tag)
        rows.change(project, {"tags": [each for each in project.tags if each != tag]})


def replace_tags(caller: Caller, project_id: str, tags: Sequence[str]) -> None:
    with _tagging(caller, project_id, policies.UPDATE_TAGS) as project:
        rows.change(project, {"tags": list(tags)})


def clear_tags(caller: Caller, project_id: str) -> None:
    with _tagging(caller, project_id, policies.DELETE_TAGS) as project:
        rows.change(project, {"tags": []})


@contextmanager
def _tagging(caller: Caller, project_id: str, policy: Policy) -> Iterator[Project]:
    with rows.locked():
        project = projects.get(caller, project_id)
        caller.require(policy, project_id=project_id)
        members.require_final(3, "Changing a project's tags by this route")
        yield project
