from collections.abc import Iterable

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Role
from cloudsite.identity.queries.paging import EVERYTHING, Listing


def get(caller: Caller, role_id: str) -> Role:
    caller.require(policies.GET_ROLE)
    return existing(role_id)


def search(caller: Caller, listing: Listing = EVERYTHING) -> list[Role]:
    caller.require(policies.LIST_ROLES)
    return listing.of(Role.objects.all())


def implied_by(caller: Caller, role_id: str) -> tuple[Role, list[Role]]:
    """The role, and those that it implies directly."""
    caller.require(policies.LIST_IMPLIED_ROLES)
    prior = existing(role_id)
    return prior, EVERYTHING.of(prior.implies.all())


def implication(caller: Caller, prior_id: str, implied_id: str) -> tuple[Role, Role]:
    caller.require(policies.GET_IMPLIED_ROLE)
    return existing_implication(prior_id, implied_id)


def implications(caller: Caller) -> list[tuple[Role, list[Role]]]:
    caller.require(policies.LIST_INFERENCES)
    every = EVERYTHING.of(Role.objects.prefetch_related("implies"))
    return [(role, implied) for role in every if (implied := list(role.implies.all()))]


# The rest are for identity's own actions and queries, which have authorised already.


def existing(role_id: str) -> Role:
    role = Role.objects.filter(pk=role_id).first()
    if role is None:
        raise NotFound(f"Could not find role: {role_id[:64]}.")
    return role


def existing_implication(prior_id: str, implied_id: str) -> tuple[Role, Role]:
    prior, implied = existing(prior_id), existing(implied_id)
    if not prior.implies.contains(implied):
        raise NotFound(f"The role {prior.name} does not imply {implied.name}.")
    return prior, implied


def named(names: Iterable[str]) -> list[Role]:
    """`names` are in lower case, as a `Caller` has them."""
    wanted = set(names)
    return [role for role in Role.objects.order_by("name") if role.name.lower() in wanted]
