"""Create, change and delete users."""

from collections.abc import Mapping
from typing import TypedDict, Unpack

from cloudsite.core.errors import InvalidField
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.identity import passwords, policies
from cloudsite.identity.actions import escalation, logins
from cloudsite.identity.models import User
from cloudsite.identity.queries import users
from cloudsite.identity.store import rows
from cloudsite.identity.store import users as store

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
    with rows.locked():
        return store.create(
            name, default_project_id, extra or {}, password_hash=password_hash, enabled=enabled
        )


def update(caller: Caller, user_id: str, **changes: Unpack[Changes]) -> User:
    """Disabling a user, or setting their password, revokes their tokens."""
    users.get(caller, user_id)
    caller.require(policies.UPDATE_USER, user_id=user_id)
    columns = {name: value for name, value in changes.items() if name != "password"}
    if "password" in changes:
        columns["password_hash"] = _hashed(changes["password"])
    with rows.locked():
        user = users.get(caller, user_id)
        escalation.require_not_above(caller, user_id)
        store.update(user, columns)
    return user


def change_password(user_id: str, *, original: str, new: str, address: str) -> None:
    """The original password is the authority, so this needs no caller. It revokes the user's tokens."""
    proof = logins.by_password(logins.Named(id=user_id), original, address=address)
    password_hash = _hashed(new)
    with rows.locked():
        logins.hold(proof)
        store.update(proof.user, {"password_hash": password_hash})


def delete(caller: Caller, user_id: str) -> None:
    """Their grants, tokens and credentials go with them. What they made stays with its project."""
    with rows.locked():
        user = users.get(caller, user_id)
        caller.require(policies.DELETE_USER, user_id=user_id)
        escalation.require_not_above(caller, user_id)
        rows.delete(user)


def _hashed(password: str | None) -> str:
    if password is None:
        return ""
    if len(password) < (fewest := max(MIN_PASSWORD_LENGTH.value, 1)):
        raise InvalidField("password", f"It must have at least {fewest} characters.")
    return passwords.hashed(password)
