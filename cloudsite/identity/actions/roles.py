from collections import defaultdict
from typing import TypedDict, Unpack

from cloudsite.core.errors import BadRequest, Forbidden
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.actions import ranks
from cloudsite.identity.actions.writing import change, free_name, in_turn
from cloudsite.identity.models import STANDARD_ROLES, Role, Token
from cloudsite.identity.queries import roles


class Changes(TypedDict, total=False):
    name: str
    description: str | None


def create(caller: Caller, name: str, *, description: str | None = None) -> Role:
    caller.require(policies.CREATE_ROLE)
    with in_turn():
        name = free_name(name, Role.objects.all())
        return Role.objects.create(name=name, description=description, confers=[name.lower()])


def update(caller: Caller, role_id: str, **changes: Unpack[Changes]) -> Role:
    caller.require(policies.UPDATE_ROLE)
    with in_turn():
        role = roles.existing(role_id)
        if changes.get("name", role.name) != role.name:
            _refuse_standard(role)
            # Its holders lose the old name and gain the new, and the policy file may give rights to either.
            ranks.require_held(caller, [*role.confers, changes["name"].lower()], "rename a role from or to")
            changes["name"] = free_name(changes["name"], Role.objects.exclude(pk=role_id))
        change(role, changes)
        _work_out_conferred()
    return role


def delete(caller: Caller, role_id: str) -> None:
    """Everyone who holds it loses it."""
    caller.require(policies.DELETE_ROLE)
    with in_turn():
        role = roles.existing(role_id)
        _refuse_standard(role)
        ranks.require_held(caller, role.confers, "delete")
        Token.objects.filter(credential__roles=role).delete()
        role.delete()
        _work_out_conferred()


def imply(caller: Caller, prior_id: str, implied_id: str) -> tuple[Role, Role]:
    caller.require(policies.CREATE_IMPLIED_ROLE)
    with in_turn():
        prior, implied = roles.existing(prior_id), roles.existing(implied_id)
        if implied.name == "admin":
            raise Forbidden("No role may imply admin. Grant it directly.")
        ranks.require_held(caller, implied.confers, "make a role imply")
        if prior.name.lower() in implied.confers:
            raise BadRequest(f"{implied.name} already confers {prior.name}, so this would make a loop.")
        prior.implies.add(implied)
        _work_out_conferred()
    return prior, implied


def stop_implying(caller: Caller, prior_id: str, implied_id: str) -> None:
    caller.require(policies.DELETE_IMPLIED_ROLE)
    with in_turn():
        prior, implied = roles.existing_implication(prior_id, implied_id)
        ranks.require_held(caller, prior.confers, "change")
        prior.implies.remove(implied)
        _work_out_conferred()


def _refuse_standard(role: Role) -> None:
    if role.name in STANDARD_ROLES:
        raise Forbidden(f"The default policy names the role {role.name}, so it cannot be renamed or deleted.")


def _work_out_conferred() -> None:
    every = Role.objects.in_bulk()
    implied = defaultdict(list)
    for prior_id, implied_id in Role.implies.through.objects.values_list("from_role", "to_role"):
        implied[prior_id].append(implied_id)
    for role in every.values():
        reached = [role.id]
        for role_id in reached:
            reached += [other for other in implied[role_id] if other not in reached]
        names = [every[role_id].name.lower() for role_id in reached]
        if set(role.confers) - set(names):  # Tokens from credentials hold a copy of the old names.
            Token.objects.filter(credential__roles=role).delete()
        if names != role.confers:
            change(role, {"confers": names})
