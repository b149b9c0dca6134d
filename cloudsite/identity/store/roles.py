"""Roles, and the roles that they imply. Every write brings `Role.confers` up to date."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from cloudsite.core.errors import NotFound
from cloudsite.identity.models import Role, Token
from cloudsite.identity.store import rows


def existing(role_id: str) -> Role:
    return rows.one(Role.objects.all(), role_id)


def existing_implication(prior_id: str, implied_id: str) -> tuple[Role, Role]:
    prior, implied = existing(prior_id), existing(implied_id)
    if not prior.implies.contains(implied):
        raise NotFound(f"The role {prior.name} does not imply {implied.name}.")
    return prior, implied


def named(names: Iterable[str]) -> list[Role]:
    """`names` are in lower case, as a `Caller` has them."""
    wanted = set(names)
    return [role for role in Role.objects.order_by("name") if role.name.lower() in wanted]


def create(name: str, description: str | None) -> Role:
    name = rows.free_name(name, Role.objects.all())
    return Role.objects.create(name=name, description=description, confers=[name.lower()])


def update(role: Role, changes: Mapping[str, Any]) -> None:
    if changes.get("name", role.name) != role.name:
        changes = {**changes, "name": rows.free_name(changes["name"], Role.objects.exclude(pk=role.pk))}
    rows.change(role, changes)
    _work_out_conferred()


def delete(role: Role) -> None:
    Token.objects.filter(credential__roles=role).delete()
    role.delete()
    _work_out_conferred()


def imply(prior: Role, implied: Role) -> None:
    prior.implies.add(implied)
    _work_out_conferred()


def stop_implying(prior: Role, implied: Role) -> None:
    prior.implies.remove(implied)
    _work_out_conferred()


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
            rows.change(role, {"confers": names})
