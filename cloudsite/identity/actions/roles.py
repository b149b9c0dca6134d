"""Create, change and delete roles, and make one imply another."""

from typing import TypedDict, Unpack

from cloudsite.core.errors import BadRequest, Forbidden
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.actions import escalation
from cloudsite.identity.models import STANDARD_ROLES, Role
from cloudsite.identity.store import roles as store
from cloudsite.identity.store import rows


class Changes(TypedDict, total=False):
    name: str
    description: str | None


def create(caller: Caller, name: str, *, description: str | None = None) -> Role:
    caller.require(policies.CREATE_ROLE)
    with rows.locked():
        return store.create(name, description)


def update(caller: Caller, role_id: str, **changes: Unpack[Changes]) -> Role:
    caller.require(policies.UPDATE_ROLE)
    with rows.locked():
        role = store.existing(role_id)
        if changes.get("name", role.name) != role.name:
            _refuse_standard(role)
            # Its holders lose the old name and gain the new, and the policy file may give rights to either.
            escalation.require_held(
                caller, [*role.confers, changes["name"].lower()], "rename a role from or to"
            )
        store.update(role, changes)
    return role


def delete(caller: Caller, role_id: str) -> None:
    """Everyone who holds it loses it."""
    caller.require(policies.DELETE_ROLE)
    with rows.locked():
        role = store.existing(role_id)
        _refuse_standard(role)
        escalation.require_held(caller, role.confers, "delete")
        store.delete(role)


def imply(caller: Caller, prior_id: str, implied_id: str) -> tuple[Role, Role]:
    caller.require(policies.CREATE_IMPLIED_ROLE)
    with rows.locked():
        prior, implied = store.existing(prior_id), store.existing(implied_id)
        if implied.name == "admin":
            raise Forbidden("No role may imply admin. Grant it directly.")
        escalation.require_held(caller, implied.confers, "make a role imply")
        if prior.name.lower() in implied.confers:
            raise BadRequest(f"{implied.name} already confers {prior.name}, so this would make a loop.")
        store.imply(prior, implied)
    return prior, implied


def stop_implying(caller: Caller, prior_id: str, implied_id: str) -> None:
    caller.require(policies.DELETE_IMPLIED_ROLE)
    with rows.locked():
        prior, implied = store.existing_implication(prior_id, implied_id)
        escalation.require_held(caller, prior.confers, "change")
        store.stop_implying(prior, implied)


def _refuse_standard(role: Role) -> None:
    if role.name in STANDARD_ROLES:
        raise Forbidden(f"The default policy names the role {role.name}, so it cannot be renamed or deleted.")
