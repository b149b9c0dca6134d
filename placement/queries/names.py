"""The names of traits and resource classes: OpenStack's standard ones, and operators' own."""

from collections.abc import Iterable

import os_resource_classes
import os_traits

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from placement import policies
from placement.models import CustomName, ProviderTrait

Kind = CustomName.Kind
TRAIT = Kind.TRAIT
RESOURCE_CLASS = Kind.RESOURCE_CLASS

# Dictionaries, to be both ordered and quick to search.
STANDARD: dict[Kind, dict[str, None]] = {
    TRAIT: dict.fromkeys(sorted(os_traits.get_traits())),
    RESOURCE_CLASS: dict.fromkeys(os_resource_classes.STANDARDS),
}


def resource_classes(caller: Caller) -> list[str]:
    caller.require(policies.LIST_CLASSES)
    return _every(RESOURCE_CLASS)


def traits(caller: Caller, *, associated: bool | None = None) -> list[str]:
    """All of them, or only those that some provider has, or that none has."""
    caller.require(policies.LIST_TRAITS)
    if associated is None:
        return _every(TRAIT)
    in_use = set(ProviderTrait.objects.values_list("name", flat=True).distinct())
    return [name for name in _every(TRAIT) if (name in in_use) == associated]


def check_exists(caller: Caller, kind: Kind, name: str) -> None:
    caller.require(policies.SHOW_TRAIT if kind is TRAIT else policies.SHOW_CLASS)
    if unknown(kind, [name]):
        raise NotFound(f"No such {kind} {name}.")


def _every(kind: Kind) -> list[str]:
    custom = CustomName.objects.filter(kind=kind).order_by("id").values_list("name", flat=True)
    return [*STANDARD[kind], *custom]


def unknown(kind: Kind, names: Iterable[str], *, lock: bool = False) -> list[str]:
    """Those of the names that do not exist. `lock` keeps the rest from being deleted meanwhile."""
    custom = {name for name in names if name not in STANDARD[kind]}
    if not custom:
        return []
    rows = CustomName.objects.filter(kind=kind, name__in=custom).order_by("id")
    if lock:
        rows = rows.select_for_update()
    return sorted(custom.difference(rows.values_list("name", flat=True)))


def standard_first(resource_class: str) -> tuple[int, str]:
    """A sort key that gives OpenStack's order of resource classes."""
    standard = os_resource_classes.STANDARDS
    known = resource_class in STANDARD[RESOURCE_CLASS]
    return standard.index(resource_class) if known else len(standard), resource_class
