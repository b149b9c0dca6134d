"""A provider's traits and aggregates. Each action returns the provider's new generation."""

from collections.abc import Collection

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import Caller
from placement import policies
from placement.actions.locks import lock_provider
from placement.models import ProviderAggregate, ProviderTrait
from placement.queries import names


def set_traits(caller: Caller, uuid: str, traits: Collection[str], generation: int | None = None) -> int:
    caller.require(policies.UPDATE_PROVIDER_TRAITS)
    return _change_traits(uuid, traits, None, generation)


def change_traits(caller: Caller, uuid: str, add: Collection[str] = (), remove: Collection[str] = ()) -> int:
    """Add and remove some, and leave the rest to whoever set them."""
    caller.require(policies.UPDATE_PROVIDER_TRAITS)
    return _change_traits(uuid, add, remove)


def delete_traits(caller: Caller, uuid: str) -> int:
    caller.require(policies.DELETE_PROVIDER_TRAITS)
    return _change_traits(uuid, (), None)


def set_aggregates(
    caller: Caller, uuid: str, aggregates: Collection[str], generation: int | None = None
) -> int:
    """With no generation to check, none is raised either, as in the API before 1.19."""
    caller.require(policies.UPDATE_AGGREGATES)
    with transaction(CONTROL):
        provider = lock_provider(uuid, generation, advance=generation is not None)
        ProviderAggregate.objects.filter(provider_id=provider.id).delete()
        _join(provider.id, aggregates)
    return provider.generation


def change_aggregates(
    caller: Caller, uuid: str, add: Collection[str] = (), remove: Collection[str] = ()
) -> int:
    """Join and leave some, and stay in the rest."""
    caller.require(policies.UPDATE_AGGREGATES)
    with transaction(CONTROL):
        provider = lock_provider(uuid)
        ProviderAggregate.objects.filter(provider_id=provider.id, uuid__in=remove).delete()
        _join(provider.id, add)
    return provider.generation


def _join(provider_id: int, aggregates: Collection[str]) -> None:
    rows = [ProviderAggregate(provider_id=provider_id, uuid=uuid) for uuid in aggregates]
    ProviderAggregate.objects.bulk_create(rows, ignore_conflicts=True)


def _change_traits(
    uuid: str, add: Collection[str], remove: Collection[str] | None, generation: int | None = None
) -> int:
    """`remove` is None for all the others. A write that changes nothing keeps the generation."""
    with transaction(CONTROL):
        missing = names.unknown(names.TRAIT, add, lock=True)
        provider = lock_provider(uuid, generation, advance=False)
        if missing:
            raise BadRequest(f"No such trait {', '.join(missing)}. Create it first.")
        rows = ProviderTrait.objects.filter(provider_id=provider.id)
        held = set(rows.values_list("name", flat=True))
        wanted = set(add) if remove is None else held.difference(remove).union(add)
        if wanted == held:
            return provider.generation
        if held - wanted:
            rows.filter(name__in=held - wanted).delete()
        ProviderTrait.objects.bulk_create(
            ProviderTrait(provider_id=provider.id, name=name) for name in wanted - held
        )
        return lock_provider(uuid).generation
