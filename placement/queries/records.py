"""Providers as the open transaction sees them. The snapshot of the cloud has only what is committed."""

from collections.abc import Collection
from dataclasses import dataclass, field

from placement.models import Allocation, Consumer
from placement.solver.cloud import Stock
from placement.store import sql


@dataclass(frozen=True, slots=True)
class Record:
    stock: dict[str, Stock] = field(default_factory=dict)
    """Only `total` and `reserved` are read."""
    traits: set[str] = field(default_factory=set)
    consumers: dict[str, str | None] = field(default_factory=dict)
    """The type of each that holds any of it."""


def records_of(uuids: Collection[str]) -> dict[str, Record]:
    """Of those that exist."""
    found: dict[str, Record] = {}
    for batch in sql.batches(list(uuids)):
        rows = sql.run(
            f"""SELECT p.uuid, t.name, resource_class, total, reserved, consumer_uuid, c.type
                FROM placement_resourceprovider p
                LEFT JOIN placement_providertrait t ON t.provider_id = p.id
                LEFT JOIN placement_inventory i ON i.provider_id = p.id
                LEFT JOIN placement_allocation ON inventory_id = i.id
                LEFT JOIN placement_consumer c ON c.uuid = consumer_uuid
                WHERE p.uuid IN ({sql.marks(batch)})""",
            batch,
        )
        for uuid, trait, resource_class, total, reserved, consumer, consumer_type in rows:
            record = found.setdefault(uuid, Record())
            if trait:
                record.traits.add(trait)
            if resource_class:
                record.stock[resource_class] = Stock(total, reserved)
            if consumer:
                record.consumers[consumer] = consumer_type
    return found


def members_of(aggregate: str, traits: Collection[str]) -> dict[str, set[str]]:
    """Each provider in the aggregate, and which of these traits it has."""
    rows = sql.run(
        f"""SELECT p.uuid, t.name FROM placement_provideraggregate a
            JOIN placement_resourceprovider p ON p.id = a.provider_id
            LEFT JOIN placement_providertrait t ON t.provider_id = p.id AND t.name IN ({sql.marks(traits)})
            WHERE a.uuid = %s""",
        [*traits, aggregate],
    )
    found: dict[str, set[str]] = {}
    for uuid, trait in rows:
        found.setdefault(uuid, set()).update([trait] if trait else ())
    return found


def claimed_by_other_types(resource_class: str, consumer_type: str) -> list[str]:
    """The providers on which a consumer of any other type holds some of this class."""
    theirs = Allocation.objects.filter(inventory__resource_class=resource_class).exclude(
        consumer_uuid__in=Consumer.objects.filter(type=consumer_type).values("uuid")
    )
    return list(theirs.values_list("inventory__provider__uuid", flat=True))
