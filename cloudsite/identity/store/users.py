"""Users."""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.errors import InvalidField
from cloudsite.identity.models import Token, User
from cloudsite.identity.store import rows
from cloudsite.identity.store.projects import project_exists


def create(name: str, default_project_id: str | None, extra: Mapping[str, object], **columns: Any) -> User:
    _check_default_project(default_project_id)
    name, extra = rows.free_name(name, User.objects.all()), rows.merged({}, extra)
    return User.objects.create(name=name, default_project_id=default_project_id, extra=extra, **columns)


def update(user: User, changes: Mapping[str, Any]) -> None:
    _check_default_project(changes.get("default_project_id"))
    rows.edit(user, changes)
    if "password_hash" in changes or not user.enabled:
        Token.objects.filter(user=user).delete()


def _check_default_project(project_id: str | None) -> None:
    if project_id is not None and not project_exists(project_id):
        raise InvalidField("default_project_id", "No project has that id.")
