from collections.abc import Mapping
from typing import TypedDict, Unpack

from cloudsite.core.errors import InvalidField
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.identity import passwords, policies
from cloudsite.identity.actions import logins, ranks
from cloudsite.identity.actions.writing import change, free_name, in_turn, merged
from cloudsite.identity.models import Project, Token, User
from cloudsite.identity.queries import users

MIN_PASSWORD_LENGTH = Option("min_password_length", 1, "The fewest characters in a new password.")


class Changes(TypedDict, total=False):
    name: str
    password: str | None
    enabled: bool
    default_project_id: str | None
    extra: Mapping[str, object]


def create(
    caller: Caller,
    name: str,
    *,
    password: str | None = None,
    enabled: bool = True,
    default_project_id: str | None = None,
    extra: Mapping[str, object] | None = None,
) -> User:
    caller.require(policies.CREATE_USER)
    password_hash = _hashed(password)
    with in_turn():
        _check_default_project(default_project_id)
        return User.objects.create(
            name=free_name(name, User.objects.all()),
            password_hash=password_hash,
            enabled=enabled,
            default_project_id=default_project_id,
            extra=merged({}, extra or {}),
        )


def update(caller: Caller, user_id: str, **changes: Unpack[Changes]) -> User:
    """Disabling a user, or setting their password, revokes their tokens."""
    users.get(caller, user_id)
    caller.require(policies.UPDATE_USER, user_id=user_id)
    columns = {name: value for name, value in changes.items() if name != "password"}
    if "password" in changes:
        columns["password_hash"] = _hashed(changes["password"])
    with in_turn():
        user = users.get(caller, user_id)
        ranks.require_not_above(caller, user_id)
        _check_default_project(changes.get("default_project_id"))
        if "name" in changes:
            columns["name"] = free_name(changes["name"], User.objects.exclude(pk=user_id))
        if "extra" in changes:
            columns["extra"] = merged(user.extra, changes["extra"])
        change(user, columns)
        if "password" in changes or not user.enabled:
            Token.objects.filter(user=user).delete()
    return user


def change_password(user_id: str, *, original: str, new: str, address: str) -> None:
    """The original password is the authority, so this needs no caller. It revokes the user's tokens."""
    proof = logins.by_password(logins.Named(id=user_id), original, address=address)
    password_hash = _hashed(new)
    with in_turn():
        logins.hold(proof)
        change(proof.user, {"password_hash": password_hash})
        Token.objects.filter(user=proof.user).delete()


def delete(caller: Caller, user_id: str) -> None:
    """Their grants, tokens and credentials go with them. What they made stays with its project."""
    with in_turn():
        users.get(caller, user_id)
        caller.require(policies.DELETE_USER, user_id=user_id)
        ranks.require_not_above(caller, user_id)
        User.objects.select_for_update().get(pk=user_id).delete()


def _hashed(password: str | None) -> str:
    if password is None:
        return ""
    if len(password) < (fewest := max(MIN_PASSWORD_LENGTH.value, 1)):
        raise InvalidField("password", f"It must have at least {fewest} characters.")
    return passwords.hashed(password)


def _check_default_project(project_id: str | None) -> None:
    if project_id is not None and not Project.objects.filter(pk=project_id).exists():
        raise InvalidField("default_project_id", "No project has that id.")
