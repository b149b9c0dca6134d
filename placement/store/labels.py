"""A provider's traits and aggregates. Each write returns the provider's new generation."""

from collections.abc import Collection

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest
from placement.models import ProviderAggregate, ProviderTrait
from placement.store import names
from placement.store.locks import lock_provider


def change_aggregates(
    uuid: str, add: Collection[str], remove: Collection[str] | None, generation: int | None = None
) -> int:
    """`remove` is None for all the others. Such a write raises the generation only if it checks one."""
    with transaction(CONTROL):
        provider = lock_provider(uuid, generation, advance=remove is not None or generation is not None)
        rows = ProviderAggregate.objects.filter(provider_id=provider.id)
        (rows if remove is None else rows.filter(uuid__in=remove)).delete()
        joined = [ProviderAggregate(provider_id=provider.id, uuid=each) for each in add]
        ProviderAggregate.objects.bulk_create(joined, ignore_conflicts=True)
    return provider.generation


def change_traits(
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
