"""A provider's inventories. Each write takes a provider that its caller has locked."""

from collections.abc import Iterable, Mapping

from cloudsite.core.errors import BadRequest
from placement.errors import InventoryInUse
from placement.models import Inventory
from placement.solver.cloud import Stock
from placement.store import names
from placement.store.locks import Locked

Inventories = Mapping[str, Stock]  # by resource class; `used` is not written

FIELDS = ("total", "reserved", "min_unit", "max_unit", "step_size", "allocation_ratio")


def require_classes(classes: Iterable[str], refusal: str) -> None:
    if missing := names.unknown(names.RESOURCE_CLASS, classes, lock=True):
        raise BadRequest(f"{refusal}: No such resource class {', '.join(missing)}.")


def upsert(provider: Locked, inventories: Inventories) -> None:
    rows = [
        Inventory(
            provider_id=provider.id, resource_class=name, **{field: getattr(stock, field) for field in FIELDS}
        )
        for name, stock in inventories.items()
    ]
    Inventory.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["provider", "resource_class"], update_fields=FIELDS
    )


def drop_all_but(provider: Locked, kept: Iterable[str]) -> None:
    used = usage(provider)
    doomed = sorted(used.keys() - set(kept), key=names.standard_first)
    if in_use := [name for name in doomed if used[name]]:
        raise InventoryInUse(
            f"Inventory for '{', '.join(in_use)}' on resource provider '{provider.uuid}' in use. "
            "Move or delete its allocations first."
        )
    if doomed:
        Inventory.objects.filter(provider_id=provider.id, resource_class__in=doomed).delete()


def usage(provider: Locked) -> dict[str, int]:
    rows = Inventory.objects.filter(provider_id=provider.id)
    return dict(rows.values_list("resource_class", "used"))
