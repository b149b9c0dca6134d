from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Role
from cloudsite.identity.queries.paging import EVERYTHING, Listing
from cloudsite.identity.store.roles import existing, existing_implication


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
