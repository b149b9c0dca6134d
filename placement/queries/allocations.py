"""Who holds what, and the sums by project."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cloudsite.core.db.router import open_transaction
from cloudsite.core.db.statements import Reused
from cloudsite.core.policy import Caller
from placement import policies
from placement.claims import Holding, Owner
from placement.data_migrations import CreateIncompleteConsumers
from placement.errors import NoSuchProvider
from placement.store import sql


@dataclass(frozen=True, slots=True)
class Share:
    """What one consumer holds of one provider."""

    consumer_generation: int | None
    resources: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Usage:
    consumers: int
    resources: dict[str, int] = field(default_factory=dict)


def of_consumer(caller: Caller, consumer: str) -> Holding:
    holding = of_consumers(caller, [consumer]).get(consumer, Holding())
    if holding.allocations and holding.owner is None and open_transaction() is None:
        CreateIncompleteConsumers.on_access([consumer])
        return of_consumers(caller, [consumer]).get(consumer, Holding())
    return holding


def of_consumers(caller: Caller, consumers: Iterable[str]) -> dict[str, Holding]:
    """The holdings of those that hold anything, each read at one moment with its generation."""
    caller.require(policies.LIST_ALLOCATIONS)
    holdings: dict[str, Holding] = {}
    for batch in sql.batches(list(set(consumers))):
        rows = sql.run(
            f"""SELECT consumer_uuid, p.uuid, p.generation, resource_class, amount,
                    c.generation, project_id, user_id, type
                FROM placement_allocation
                JOIN placement_inventory i ON i.id = inventory_id
                JOIN placement_resourceprovider p ON p.id = provider_id
                LEFT JOIN placement_consumer c ON c.uuid = consumer_uuid
                WHERE consumer_uuid IN ({sql.marks(batch)})""",
            batch,
        )
        for consumer, provider, provider_generation, name, amount, generation, *owner in rows:
            if consumer not in holdings:
                recorded = None if generation is None else Owner(*owner)
                holdings[consumer] = Holding(owner=recorded, generation=generation)
            holdings[consumer].allocations.setdefault(provider, {})[name] = amount
            holdings[consumer].provider_generations[provider] = provider_generation
    return holdings


def on_provider(caller: Caller, uuid: str) -> tuple[int, dict[str, Share]]:
    """The provider's generation, and each consumer's share of it."""
    caller.require(policies.LIST_PROVIDER_ALLOCATIONS)
    rows = sql.run(
        """SELECT p.generation, consumer_uuid, c.generation, resource_class, amount
            FROM placement_resourceprovider p
            LEFT JOIN placement_inventory i ON provider_id = p.id
            LEFT JOIN placement_allocation ON inventory_id = i.id
            LEFT JOIN placement_consumer c ON c.uuid = consumer_uuid
            WHERE p.uuid = %s""",
        [uuid],
    )
    if not rows:
        raise NoSuchProvider(uuid)
    shares: dict[str, Share] = {}
    for _, consumer, generation, name, amount in rows:
        if consumer:
            shares.setdefault(consumer, Share(generation)).resources[name] = amount
    return rows[0][0], shares


def of_project(caller: Caller, project_id: str, user_id: str | None = None) -> dict[str | None, Usage]:
    """A project's usage by consumer type, where None is the type of those that have none."""
    caller.require(policies.PROJECT_USAGES, project_id=project_id)
    whose = "project_id = %s" + (" AND user_id = %s" if user_id else "")
    query = f"""WITH theirs AS (SELECT uuid, CAST(type AS text) AS type FROM placement_consumer WHERE {whose})
                SELECT type, NULL, COUNT(*) FROM theirs GROUP BY type
                UNION ALL SELECT type, CAST(resource_class AS text), SUM(amount) FROM theirs
                    JOIN placement_allocation ON consumer_uuid = uuid
                    JOIN placement_inventory i ON i.id = inventory_id
                    GROUP BY type, resource_class"""
    rows = sql.run(Reused(query), [project_id, user_id] if user_id else [project_id])
    usages = {kind: Usage(int(count)) for kind, name, count in rows if name is None}
    for kind, name, amount in rows:
        if name is not None:
            usages[kind].resources[name] = int(amount)
    return usages
