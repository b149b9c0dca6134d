"""The names of traits and resource classes: OpenStack's standard ones, and operators' own."""

import re
from collections.abc import Iterable

import os_resource_classes
import os_traits
from django.db import IntegrityError

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from placement.models import CustomName, Inventory, ProviderTrait
from placement.store import sql
from placement.store.locks import lock_providers

Kind = CustomName.Kind
TRAIT = Kind.TRAIT
RESOURCE_CLASS = Kind.RESOURCE_CLASS

# Dictionaries, to be both ordered and quick to search.
STANDARD: dict[Kind, dict[str, None]] = {
    TRAIT: dict.fromkeys(sorted(os_traits.get_traits())),
    RESOURCE_CLASS: dict.fromkeys(os_resource_classes.STANDARDS),
}
CUSTOM_NAME = re.compile(r"CUSTOM_[A-Z0-9_]{1,248}")


def every(kind: Kind) -> list[str]:
    custom = CustomName.objects.filter(kind=kind).order_by("id").values_list("name", flat=True)
    return [*STANDARD[kind], *custom]


def unknown(kind: Kind, names: Iterable[str], *, lock: bool = False) -> list[str]:
    """Those of the names that do not exist. `lock` keeps the rest from being deleted meanwhile."""
    custom = {name for name in names if name not in STANDARD[kind]}
    if not custom:
        return []
    # A shared lock, so that a long transaction which uses a name holds up nobody else who does.
    locking = "FOR KEY SHARE" if lock and sql.on_postgres() else ""
    for batch in sql.batches(sorted(custom)):
        query = f"""SELECT CAST(name AS text) FROM placement_customname
                    WHERE kind = %s AND name IN ({sql.marks(batch)}) ORDER BY id {locking}"""
        custom.difference_update(name for (name,) in sql.run_together([(query, [str(kind), *batch])]))
    return sorted(custom)


def standard_first(resource_class: str) -> tuple[int, str]:
    """A sort key that gives OpenStack's order of resource classes."""
    standard = os_resource_classes.STANDARDS
    known = resource_class in STANDARD[RESOURCE_CLASS]
    return standard.index(resource_class) if known else len(standard), resource_class


def ensure(kind: Kind, name: str) -> bool:
    """Returns whether it is new."""
    _check_form(kind, name)
    return CustomName.objects.get_or_create(kind=kind, name=name)[1]


def rename_resource_class(name: str, new_name: str) -> None:
    _check_form(RESOURCE_CLASS, new_name)
    try:
        with transaction(CONTROL, savepoint=True):
            row = _lock(RESOURCE_CLASS, name, "update")
            CustomName.objects.filter(id=row.id).update(name=new_name)
            inventories = Inventory.objects.filter(resource_class=name)
            lock_providers(list(inventories.values_list("provider__uuid", flat=True)))
            inventories.update(resource_class=new_name)
    except IntegrityError:
        raise Conflict(f"Resource class already exists: {new_name}") from None


def delete(kind: Kind, name: str) -> None:
    with transaction(CONTROL):
        row = _lock(kind, name, "delete")
        if kind is TRAIT and ProviderTrait.objects.filter(name=name).exists():
            raise Conflict(f"The trait {name} is in use by a resource provider.")
        if kind is RESOURCE_CLASS and Inventory.objects.filter(resource_class=name).exists():
            raise Conflict(f"Error in delete resource class {name}. Class is in use in inventory.")
        row.delete()


def _check_form(kind: Kind, name: str) -> None:
    if not CUSTOM_NAME.fullmatch(name):
        raise BadRequest(
            f"The {kind} is invalid. A valid {kind} must be no longer than 255 characters, start "
            'with the prefix "CUSTOM_" and use following characters: "A"-"Z", "0"-"9" and "_"'
        )


def _lock(kind: Kind, name: str, verb: str) -> CustomName:
    if name in STANDARD[kind]:
        raise BadRequest(f"Cannot {verb} standard {kind} {name}.")
    row = CustomName.objects.select_for_update().filter(kind=kind, name=name).first()
    if row is None:
        raise NotFound(f"No such {kind} {name}.")
    return row
