"""Changing what a provider has to give. Each action returns the provider's new generation."""

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from cloudsite.core.policy import Caller
from placement import policies
from placement.solver.cloud import Stock
from placement.store import names
from placement.store.inventories import Inventories, drop_all_but, require_classes, upsert, usage
from placement.store.locks import lock_provider


def set_inventories(
    caller: Caller, uuid: str, inventories: Inventories, generation: int | None = None
) -> int:
    """Replace all of them. One may shrink below its use, but none in use may go."""
    caller.require(policies.UPDATE_INVENTORIES)
    with transaction(CONTROL):
        require_classes(inventories, f"Unknown resource class in inventory for provider {uuid}")
        provider = lock_provider(uuid, generation)
        drop_all_but(provider, inventories)
        upsert(provider, inventories)
    return provider.generation


def merge_inventories(caller: Caller, uuid: str, inventories: Inventories) -> int:
    """Set these, and leave those of other classes as they are."""
    caller.require(policies.UPDATE_INVENTORIES)
    with transaction(CONTROL):
        require_classes(inventories, f"Unknown resource class in inventory for provider {uuid}")
        provider = lock_provider(uuid)
        upsert(provider, inventories)
    return provider.generation


def add_inventory(caller: Caller, uuid: str, name: str, stock: Stock) -> int:
    caller.require(policies.CREATE_INVENTORY)
    with transaction(CONTROL):
        require_classes([name], f"Unable to create inventory for resource provider {uuid}")
        provider = lock_provider(uuid)
        if name in usage(provider):
            raise Conflict(f"Update conflict: {uuid} has {name} already. Change it with PUT.")
        upsert(provider, {name: stock})
    return provider.generation


def update_inventory(caller: Caller, uuid: str, name: str, stock: Stock, generation: int) -> int:
    caller.require(policies.UPDATE_INVENTORIES)
    with transaction(CONTROL):
        provider = lock_provider(uuid, generation)
        if names.unknown(names.RESOURCE_CLASS, [name]):
            raise NotFound(f"No such resource class {name}.")
        if name not in usage(provider):
            raise BadRequest(
                f"Unable to update inventory for resource provider {uuid}: "
                f"No inventory record with resource class {name} found."
            )
        upsert(provider, {name: stock})
    return provider.generation


def delete_inventory(caller: Caller, uuid: str, name: str) -> None:
    caller.require(policies.DELETE_INVENTORIES)
    with transaction(CONTROL):
        provider = lock_provider(uuid)
        held = usage(provider)
        if name not in held:
            raise NotFound(f"No inventory of class {name} found for delete.")
        drop_all_but(provider, held.keys() - {name})


def delete_inventories(caller: Caller, uuid: str) -> None:
    caller.require(policies.DELETE_INVENTORIES)
    with transaction(CONTROL):
        drop_all_but(lock_provider(uuid), ())
