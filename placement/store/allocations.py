"""Writes of consumers' allocations. Nothing else changes them. Call them inside a transaction.

A write locks its consumers and then every provider that it joins or leaves, each in a fixed order,
and only then looks at generations and capacity. So writers queue where Placement's would collide:
there is no deadlock, no second winner, and no refusal of a claim that fits. A refusal raises, and
the rollback takes with it everything done so far, a new consumer's record included.

Claims on one host wait for each other, so the providers' locks are held for only two round trips.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cloudsite.core.errors import BadRequest
from placement.claims import ANY_GENERATION, Claim
from placement.errors import DoesNotFit, GenerationConflict
from placement.models import Allocation, Consumer
from placement.solver.cloud import Stock
from placement.store import names, sql
from placement.store.locks import locking


class Entry(NamedTuple):
    """An allocation that a write replaces."""

    consumer: str
    provider: str
    inventory_id: int
    amount: int


class _Inventory(NamedTuple):
    inventory_id: int
    stock: Stock


_Inventories = dict[tuple[str, str], _Inventory]  # by provider and resource class


def write(claims: Sequence[Claim], *, advance_providers: bool = True) -> list[Entry]:
    """Replace the consumers' allocations, all or none. Returns what they held before."""
    before = lock_consumers(claims)
    replace(claims, before, advance_providers=advance_providers)
    return before


def holders_of(providers: Collection[str]) -> set[tuple[str, str]]:
    """The (consumer, provider) pairs of the allocations on these providers."""
    rows = Allocation.objects.filter(inventory__provider__uuid__in=providers)
    return set(rows.values_list("consumer_uuid", "inventory__provider__uuid"))


def lock_existing(consumers: Collection[str]) -> None:
    """Lock the records that these consumers have, before a read that a write will depend on."""
    list(Consumer.objects.filter(uuid__in=consumers).order_by("uuid").select_for_update().values_list("uuid"))


def lock_consumers(claims: Sequence[Claim]) -> list[Entry]:
    """Create or advance each consumer's record, check its generation, and read what it holds."""
    in_order = sorted(claims, key=lambda claim: claim.consumer)
    consumers = [claim.consumer for claim in in_order]
    read = f"""SELECT CAST(c.uuid AS text), CASE WHEN c.updated_at IS NOT NULL THEN c.generation - 1 END,
                   (SELECT CAST(uuid AS text) FROM placement_resourceprovider WHERE id =
                       (SELECT provider_id FROM placement_inventory WHERE id = inventory_id)),
                   inventory_id, amount
               FROM placement_consumer c LEFT JOIN placement_allocation ON consumer_uuid = c.uuid
               WHERE c.uuid IN ({sql.marks(consumers)})"""
    rows = sql.run_together(
        [*map(_consumer_upsert, in_order), _generation_carry_over(consumers), (read, consumers)]
    )
    had = {consumer: generation for consumer, generation, *_ in rows}
    for claim in in_order:
        _check_generation(claim, had[claim.consumer])
    return [Entry(consumer, provider, *held) for consumer, _, provider, *held in rows if provider]


def replace(
    claims: Sequence[Claim], before: Sequence[Entry], *, advance_providers: bool = True, strict: bool = False
) -> None:
    """The second half of a write, for consumers that `lock_consumers` has locked.

    An operator may have tightened an inventory under its consumers. Unless `strict`, a write that makes
    nothing worse is allowed all the same, or nobody could shrink or move off such a provider.
    """
    joined = {provider for claim in claims for provider in claim.allocations}
    emptied = {claim.consumer for claim in claims if not claim.allocations}
    # As in Placement, a provider that a consumer merely moves away from keeps its generation.
    advanced = joined | {entry.provider for entry in before if entry.consumer in emptied}
    lock = locking(joined | {entry.provider for entry in before}, advanced if advance_providers else ())
    inventories = _lock_and_read(lock, joined)
    after = _entries(claims, inventories)
    changes: Counter[int] = Counter()
    for sign, entries in ((-1, before), (1, after)):
        for entry in entries:
            changes[entry.inventory_id] += sign * entry.amount
    _check_fit(inventories, after, changes, excused=() if strict else before)
    sql.run_together([*_allocation_writes(before, after, changes), *_consumer_deletes(emptied)])


def _consumer_upsert(claim: Claim) -> sql.Statement:
    """Locks the record, making it if need be. Only one that it has just made has no `updated_at`."""
    owner = claim.owner
    return (
        """INSERT INTO placement_consumer AS c
                (uuid, project_id, user_id, type, generation, created_at)
            VALUES (%s, %s, %s, %s, 1, CURRENT_TIMESTAMP)
            ON CONFLICT (uuid) DO UPDATE SET
                project_id = excluded.project_id, user_id = excluded.user_id,
                type = COALESCE(excluded.type, c.type),
                generation = c.generation + 1, updated_at = CURRENT_TIMESTAMP""",
        [claim.consumer, owner.project_id, owner.user_id, owner.consumer_type],
    )


def _generation_carry_over(consumers: Sequence[str]) -> sql.Statement:
    """A new record goes on from the consumer's last, so that a writer who read that one is refused.

    It is a statement of its own, and so sees a deletion that `_consumer_upsert` has had to wait for.
    """
    return (
        f"""UPDATE placement_consumer AS c SET generation = former.generation + 1
            FROM placement_formerconsumer former
            WHERE former.uuid = c.uuid AND c.updated_at IS NULL AND c.uuid IN ({sql.marks(consumers)})""",
        [*consumers],
    )


def _check_generation(claim: Claim, actual: int | None) -> None:
    if claim.generation is not ANY_GENERATION and claim.generation != actual:
        has, given = ("null" if each is None else each for each in (actual, claim.generation))
        raise GenerationConflict(
            f"consumer generation conflict - expected {has} but got {given}. "
            f"Read the allocations of {claim.consumer} again and merge your change."
        )


def _lock_and_read(lock: sql.Statement, uuids: Collection[str]) -> _Inventories:
    """The read is a statement of its own, and so sees what the lock's last holder wrote."""
    read = f"""SELECT CAST(uuid AS text), CAST(resource_class AS text), i.id,
                   total, reserved, min_unit, max_unit, step_size, allocation_ratio, used
               FROM placement_resourceprovider p LEFT JOIN placement_inventory i ON provider_id = p.id
               WHERE uuid IN ({sql.marks(uuids)})"""
    rows = sql.run_together([lock, (read, [*uuids])])
    if missing := set(uuids).difference(row[0] for row in rows):
        raise BadRequest(f"Allocation for resource provider '{min(missing)}' that does not exist.")
    return {(uuid, name): _Inventory(number, Stock(*stock)) for uuid, name, number, *stock in rows if name}


def _entries(claims: Sequence[Claim], inventories: _Inventories) -> list[Entry]:
    entries = []
    for claim in claims:
        for provider, resources in claim.allocations.items():
            for name, amount in resources.items():
                if (provider, name) not in inventories:
                    raise _no_inventory(claim, provider, name)
                entries.append(
                    Entry(claim.consumer, provider, inventories[provider, name].inventory_id, amount)
                )
    return entries


def _check_fit(
    inventories: _Inventories, after: Sequence[Entry], changes: Counter[int], excused: Sequence[Entry]
) -> None:
    asked, granted = _amounts(after), _amounts(excused)
    for (provider, name), (number, stock) in inventories.items():
        change = changes[number]
        had = granted[number] if change <= 0 else set()
        for amount in asked[number] - had:
            shrinks = stock.max_unit < amount < max(had, default=0) and not amount % stock.step_size
            if not (stock.allows(amount) or shrinks):
                rule = f"{stock.min_unit} to {stock.max_unit} in steps of {stock.step_size}"
                raise _refusal(provider, name, f"would violate inventory constraints: {rule}")
        if asked[number] and not had and stock.used + change > stock.capacity:
            raise _refusal(
                provider, name, f"would exceed the capacity: {change} more asked, {stock.free} free"
            )


def _amounts(entries: Sequence[Entry]) -> dict[int, set[int]]:
    amounts = defaultdict(set)
    for entry in entries:
        amounts[entry.inventory_id].add(entry.amount)
    return amounts


def _no_inventory(claim: Claim, provider: str, name: str) -> Exception:
    if names.unknown(names.RESOURCE_CLASS, [name]):
        return BadRequest(
            f"Unable to allocate inventory for consumer {claim.consumer}: No such resource class {name}."
        )
    return DoesNotFit(
        f"Unable to allocate inventory: Inventory for '{name}' on resource provider "
        f"'{provider}' invalid. The provider has none."
    )


def _refusal(provider: str, name: str, reason: str) -> DoesNotFit:
    return DoesNotFit(
        f"Unable to allocate inventory: Unable to create allocation for '{name}' on resource "
        f"provider '{provider}'. The requested amount {reason}."
    )


def _allocation_writes(
    before: Sequence[Entry], after: Sequence[Entry], changes: Counter[int]
) -> Iterator[sql.Statement]:
    if holders := list({entry.consumer for entry in before}):
        yield f"DELETE FROM placement_allocation WHERE consumer_uuid IN ({sql.marks(holders)})", holders
    for entries in sql.batches(after):
        yield (
            f"""INSERT INTO placement_allocation (consumer_uuid, inventory_id, amount)
                VALUES {sql.marks(entries, "(%s, %s, %s)")}""",
            [value for entry in entries for value in (entry.consumer, entry.inventory_id, entry.amount)],
        )
    for numbers in sql.batches([number for number, change in changes.items() if change]):
        cases = "WHEN %s THEN CAST(%s AS bigint) " * len(numbers)
        yield (
            f"""UPDATE placement_inventory SET used = used + CASE id {cases} END
                WHERE id IN ({sql.marks(numbers)})""",
            [*(value for number in numbers for value in (number, changes[number])), *numbers],
        )


def _consumer_deletes(consumers: Collection[str]) -> Iterator[sql.Statement]:
    if consumers:
        yield (
            f"""INSERT INTO placement_formerconsumer AS former (uuid, generation)
                SELECT uuid, generation FROM placement_consumer
                WHERE updated_at IS NOT NULL AND uuid IN ({sql.marks(consumers)})
                ON CONFLICT (uuid) DO UPDATE SET generation = excluded.generation
                WHERE excluded.generation > former.generation""",
            [*consumers],
        )
        yield f"DELETE FROM placement_consumer WHERE uuid IN ({sql.marks(consumers)})", [*consumers]
