"""A provider's traits and aggregates. Each action returns the provider's new generation."""

from collections.abc import Collection

from cloudsite.core.policy import Caller
from placement import policies
from placement.store import labels


def set_traits(caller: Caller, uuid: str, traits: Collection[str], generation: int | None = None) -> int:
    caller.require(policies.UPDATE_PROVIDER_TRAITS)
    return labels.change_traits(uuid, traits, None, generation)


def change_traits(caller: Caller, uuid: str, add: Collection[str] = (), remove: Collection[str] = ()) -> int:
    """Add and remove some, and leave the rest to whoever set them."""
    caller.require(policies.UPDATE_PROVIDER_TRAITS)
    return labels.change_traits(uuid, add, remove)


def delete_traits(caller: Caller, uuid: str) -> int:
    caller.require(policies.DELETE_PROVIDER_TRAITS)
    return labels.change_traits(uuid, (), None)


def set_aggregates(
    caller: Caller, uuid: str, aggregates: Collection[str], generation: int | None = None
) -> int:
    """With no generation to check, none is raised either, as in the API before 1.19."""
    caller.require(policies.UPDATE_AGGREGATES)
    return labels.change_aggregates(uuid, aggregates, None, generation)


def change_aggregates(
    caller: Caller, uuid: str, add: Collection[str] = (), remove: Collection[str] = ()
) -> int:
    """Join and leave some, and stay in the rest."""
    caller.require(policies.UPDATE_AGGREGATES)
    return labels.change_aggregates(uuid, add, remove)
