"""Changing what a provider has to give. Each action returns the provider's new generation."""

from collections.abc import Iterable, Mapping

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from cloudsite.core.policy import Caller
from placement import policies
from placement.actions.locks import Locked, lock_provider
from placement.errors import InventoryInUse
from placement.models import Inventory
from placement.queries import names
from placement.solver.cloud import Stock

Inventories = Mapping[str, Stock]  # by resource class; `used` is not written

FIELDS = ("total", "reserved", "min_unit", "max_unit", "step_size", "allocation_ratio")


def set_inventories(
    caller: Caller, uuid: str, inventories: Inventories, generation: int | None = None
) -> int:
    """Replace all of them. One may shrink below its use, but none in use may go."""
    caller.require(policies.UPDATE_INVENTORIES)
    with transaction(CONTROL):
        require_classes(inventories, f"Unknown resource class in inventory for provider {uuid}")
        provider = lock_provider(uuid, generation)
        drop_all_but(provider, inventories)
        store(provider, inventories)
    return provider.generation


def merge_inventories(caller: Caller, uuid: str, inventories: Inventories) -> int:
    """Set these, and leave those of other classes as they are."""
    caller.require(policies.UPDATE_INVENTORIES)
    with transaction(CONTROL):
        require_classes(inventories, f"Unknown resource class in inventory for provider {uuid}")
        provider = lock_provider(uuid)
        store(provider, inventories)
    return provider.generation


def add_inventory(caller: Caller, uuid: str, name: str, stock: Stock) -> int:
    caller.require(policies.CREATE_INVENTORY)
    with transaction(CONTROL):
        require_classes([name], f"Unable to create inventory for resource provider {uuid}")
        provider = lock_provider(uuid)
        if name in _usage(provider):
            raise Conflict(f"Update conflict: {uuid} has {name} already. Change it with PUT.")
        store(provider, {name: stock})
    return provider.generation


def update_inventory(caller: Caller, uuid: str, name: str, stock: Stock, generation: int) -> int:
    caller.require(policies.UPDATE_INVENTORIES)
    with transaction(CONTROL):
        provider = lock_provider(uuid, generation)
        if names.unknown(names.RESOURCE_CLASS, [name]):
            raise NotFound(f"No such resource class {name}.")
        if name not in _usage(provider):
            raise BadRequest(
                f"Unable to update inventory for resource provider {uuid}: "
                f"No inventory record with resource class {name} found."
            )
        store(provider, {name: stock})
    return provider.generation


def delete_inventory(caller: Caller, uuid: str, name: str) -> None:
    caller.require(policies.DELETE_INVENTORIES)
    with transaction(CONTROL):
        provider = lock_provider(uuid)
        held = _usage(provider)
        if name not in held:
            raise NotFound(f"No inventory of class {name} found for delete.")
        drop_all_but(provider, held.keys() - {name})


def delete_inventories(caller: Caller, uuid: str) -> None:
    caller.require(policies.DELETE_INVENTORIES)
    with transaction(CONTROL):
        drop_all_but(lock_provider(uuid), ())


def require_classes(classes: Iterable[str], refusal: str) -> None:
    if missing := names.unknown(names.RESOURCE_CLASS, classes, lock=True):
        raise BadRequest(f"{refusal}: No such resource class {', '.join(missing)}.")


def store(provider: Locked, inventories: Inventories) -> None:
    rows = [
        Inventory(
            provider_id=provider.id,
            resource_class=name,
            **{field: getattr(stock, field) for field in FIELDS},
        )
        for name, stock in inventories.items()
    ]
    Inventory.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["provider", "resource_class"],
        update_fields=FIELDS,
    )


def drop_all_but(provider: Locked, kept: Iterable[str]) -> None:
    usage = _usage(provider)
    doomed = sorted(usage.keys() - set(kept), key=names.standard_first)
    if in_use := [name for name in doomed if usage[name]]:
        raise InventoryInUse(
            f"Inventory for '{', '.join(in_use)}' on resource provider '{provider.uuid}' in use. "
            "Move or delete its allocations first."
        )
    if doomed:
        Inventory.objects.filter(provider_id=provider.id, resource_class__in=doomed).delete()


def _usage(provider: Locked) -> dict[str, int]:
    rows = Inventory.objects.filter(provider_id=provider.id)
    return dict(rows.values_list("resource_class", "used"))
