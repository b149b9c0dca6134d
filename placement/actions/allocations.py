"""Writing consumers' allocations, alone or together with the inventories under them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from placement import policies
from placement.claims import ANY_GENERATION, Claim, Owner
from placement.errors import UnknownProvider
from placement.store import allocations, inventories
from placement.store.locks import check_generation, lock_provider, lock_providers


@dataclass(frozen=True, slots=True)
class Reshaped:
    """A provider's inventories after a reshape, and its generation before."""

    inventories: inventories.Inventories
    generation: int


def set_allocations(caller: Caller, claim: Claim) -> None:
    caller.require(policies.UPDATE_ALLOCATIONS)
    with transaction(CONTROL):
        allocations.write([claim])


def set_many_allocations(caller: Caller, claims: Sequence[Claim]) -> None:
    """All or nothing. What one consumer gives up, another may take in the same write."""
    caller.require(policies.MANAGE_ALLOCATIONS)
    with transaction(CONTROL):
        allocations.write(claims)


def delete_allocations(caller: Caller, consumer: str) -> None:
    caller.require(policies.DELETE_ALLOCATIONS)
    nothing = Claim(consumer, {}, Owner("", ""), ANY_GENERATION)
    with transaction(CONTROL):
        if not allocations.write([nothing], advance_providers=False):
            raise NotFound(f"No allocations for consumer '{consumer}'.")


def reshape(caller: Caller, providers: Mapping[str, Reshaped], claims: Sequence[Claim]) -> None:
    """Move inventories between providers, and their allocations with them, in one step."""
    caller.require(policies.RESHAPE)
    with transaction(CONTROL):
        before = allocations.lock_consumers(claims)
        classes = {name for shape in providers.values() for name in shape.inventories}
        inventories.require_classes(classes, "Unable to reshape")
        claimed = (uuid for claim in claims for uuid in claim.allocations)
        locked = lock_providers({*providers, *claimed, *(entry.provider for entry in before)})
        for uuid, shape in providers.items():
            if uuid not in locked:
                raise UnknownProvider(f"Resource provider {uuid} in inventories not found.")
            check_generation(uuid, locked[uuid].generation, shape.generation)
            if shape.inventories:
                inventories.upsert(lock_provider(uuid), shape.inventories)
        allocations.replace(claims, before, strict=True)
        for uuid, shape in providers.items():
            inventories.drop_all_but(lock_provider(uuid), shape.inventories)
