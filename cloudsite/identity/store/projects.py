"""Projects."""

from collections.abc import Mapping
from typing import Any

from cloudsite.identity.models import Project, Token, User
from cloudsite.identity.store import rows


def project_exists(project_id: str) -> bool:
    return Project.objects.filter(pk=project_id).exists()


def require(project_id: str) -> None:
    rows.one(Project.objects.all(), project_id)


def create(name: str, extra: Mapping[str, object], **columns: Any) -> Project:
    name = rows.free_name(name, Project.objects.all())
    return Project.objects.create(name=name, extra=rows.merged({}, extra), **columns)


def update(project: Project, changes: Mapping[str, Any]) -> None:
    rows.edit(project, changes)
    if not project.enabled:
        Token.objects.filter(project=project).delete()


def delete(project: Project) -> None:
    # Users before the project, which is the order in which a login locks them.
    User.objects.filter(default_project=project).update(default_project=None)
    rows.delete(project)
