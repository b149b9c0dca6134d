"""List and look up traits and resource classes."""

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from placement import policies
from placement.models import ProviderTrait
from placement.store.names import RESOURCE_CLASS, TRAIT, Kind, every, unknown


def resource_classes(caller: Caller) -> list[str]:
    caller.require(policies.LIST_CLASSES)
    return every(RESOURCE_CLASS)


def traits(caller: Caller, *, associated: bool | None = None) -> list[str]:
    """All of them, or only those that some provider has, or that none has."""
    caller.require(policies.LIST_TRAITS)
    if associated is None:
        return every(TRAIT)
    in_use = set(ProviderTrait.objects.values_list("name", flat=True).distinct())
    return [name for name in every(TRAIT) if (name in in_use) == associated]


def check_exists(caller: Caller, kind: Kind, name: str) -> None:
    caller.require(policies.SHOW_TRAIT if kind is TRAIT else policies.SHOW_CLASS)
    if unknown(kind, [name]):
        raise NotFound(f"No such {kind} {name}.")
