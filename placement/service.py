"""All that another app, such as Compute's scheduler, may call of Placement.

These functions act for the cloud itself, so the service authorises its own user first. UUIDs are
lower-case strings with dashes. Every write joins the caller's control-database transaction if
there is one, and a refusal rolls back only itself, so a scheduler can try the next host:

    request = Request.of({"VCPU": 2, "MEMORY_MB": 4096}, root_traits=Filter.of(forbidden=[...]))
    for candidate in find_hosts(request, limit=10):
        try:
            claim(Claim(server_uuid, candidate.allocations, Owner(project, user, "INSTANCE")))
        except DoesNotFit:
            continue  # Someone took the room since the search.
        return candidate.tree.root.uuid
    raise NoValidHost(explain(request).summary)

A write holds its providers' locks until that transaction ends. To stay free of deadlocks, make one
successful write in a transaction, as late in it as you can.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.policy import SYSTEM
from placement.actions import allocations, inventories, labels
from placement.claims import Allocations, Claim, Holding, Owner, merged
from placement.errors import DoesNotFit, GenerationConflict, NoSuchProvider, ProviderInUse
from placement.models import Allocation, Consumer
from placement.queries import allocations as holdings
from placement.queries.records import Record, claimed_by_other_types, members_of, records_of
from placement.solver import count, search
from placement.solver import explain as explaining
from placement.solver.cloud import Cloud, Provider, Stock, Tree
from placement.solver.explain import Explanation
from placement.solver.request import Filter, Group, Request
from placement.solver.search import Candidate, Order
from placement.store import names, providers, snapshot
from placement.store.allocations import holders_of, lock_existing
from placement.store.inventories import Inventories
from placement.store.providers import existing_providers, first_name_taken

MERGE_ATTEMPTS = 5
INSTANCE, MIGRATION = "INSTANCE", "MIGRATION"
"""Types of consumer."""


class NothingToMove(Conflict):
    """The consumer holds nothing on the source, perhaps because it was just deleted."""


def ensure_provider(
    uuid: str,
    name: str,
    stock: Inventories,
    *,
    traits: Collection[str] = (),
    aggregates: Collection[str] = (),
    parent: str | None = None,
) -> None:
    """Make a provider if it is missing, and give it these inventories, traits and aggregates.

    Those of other classes and names, which an operator may have added, stay.
    """
    with transaction(CONTROL, savepoint=True):
        _ensure_names(traits, stock)
        if not existing_providers([uuid]):
            providers.create(uuid, name, parent)
        inventories.merge_inventories(SYSTEM, uuid, stock)
        if traits:
            labels.change_traits(SYSTEM, uuid, traits)
        if aggregates:
            labels.change_aggregates(SYSTEM, uuid, aggregates)


def replace_provider(uuid: str, name: str, stock: Inventories, traits: Collection[str]) -> None:
    """Make a provider if it is missing, with these inventories and traits and no others."""
    with transaction(CONTROL, savepoint=True):
        _ensure_names(traits, stock)
        if not existing_providers([uuid]):
            providers.create(uuid, name, None)
        inventories.set_inventories(SYSTEM, uuid, stock)
        labels.set_traits(SYSTEM, uuid, traits)


def change_traits(uuid: str, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
    with transaction(CONTROL, savepoint=True):
        _ensure_names(add, ())
        labels.change_traits(SYSTEM, uuid, add, remove)


def change_aggregates(uuid: str, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
    with transaction(CONTROL, savepoint=True):
        labels.change_aggregates(SYSTEM, uuid, add, remove)


def delete_provider(uuid: str) -> None:
    """Delete a provider and all below it, or raise ProviderInUse. Safe to repeat."""
    with transaction(CONTROL, savepoint=True):
        for child in providers.children(uuid):
            delete_provider(child)
        with suppress(NoSuchProvider), transaction(CONTROL, savepoint=True):
            providers.delete(uuid)


def cloud() -> Cloud:
    """Every provider now, for one cheap query: `cloud().provider(uuid).stock["VCPU"].used`."""
    return snapshot.current()


def find_hosts(request: Request, *, limit: int, order: Order = Order.EMPTIEST) -> list[Candidate]:
    """One candidate on each of the first `limit` hosts that fit.

    Hosts are kept in order of free memory, so the cost follows `limit` and not the cloud's size.
    `candidate.tree.root` is the host, and `candidate.tree.free("VCPU")` its room.
    """
    now = cloud().without(request.replacing)
    return search.search(now, request, limit=limit, order=order, one_per_tree=True).candidates


def explain(request: Request, *, without_nodes: bool = False) -> Explanation:
    """Why hosts do not fit. Its `summary` names no host; `dataclasses.asdict` gives JSON."""
    now = cloud().without(request.replacing)
    hosts = {tree for tree in now.oldest_first if not (without_nodes and _is_bare_metal(tree))}
    oldest, emptiest = (
        [tree for tree in each if tree in hosts] for each in (now.oldest_first, now.emptiest_first)
    )
    return explaining.explain(replace(now, oldest_first=oldest, emptiest_first=emptiest), request)


def how_many_fit(requests: Iterable[Request]) -> list[int]:
    """For each request alone, how many more consumers could claim it."""
    now = cloud()
    return [count.how_many_fit(now, request) for request in requests]


def holding(consumer: str) -> Holding:
    return holdings.of_consumer(SYSTEM, consumer)


def holdings_of(consumers: Iterable[str]) -> dict[str, Holding]:
    """The holdings of those that hold anything."""
    return holdings.of_consumers(SYSTEM, consumers)


def consumers_on(provider: str) -> dict[str, dict[str, int]]:
    """What each consumer holds of one provider."""
    _, shares = holdings.on_provider(SYSTEM, provider)
    return {consumer: share.resources for consumer, share in shares.items()}


def every_allocation() -> list[tuple[str, str, str, int]]:
    """The consumer, provider, resource class and amount of each."""
    columns = ("consumer_uuid", "inventory__provider__uuid", "inventory__resource_class", "amount")
    return list(Allocation.objects.values_list(*columns))


def consumers(only: Collection[str] | None = None, **matching: str) -> list[tuple[str, str | None, int]]:
    """The UUID, type and generation of each."""
    rows = Consumer.objects.filter(**matching)
    rows = rows if only is None else rows.filter(uuid__in=only)
    return list(rows.values_list("uuid", "type", "generation"))


def claim(*claims: Claim) -> None:
    """Replace these consumers' allocations, all or none. Raises DoesNotFit, GenerationConflict."""
    with transaction(CONTROL, savepoint=True):
        allocations.set_many_allocations(SYSTEM, claims)


def amend(
    consumer: str, owner: Owner, *, add: Allocations | None = None, remove: Allocations | None = None
) -> None:
    """Change a consumer's allocations, and keep whatever other services have added to them."""

    def decide(held: Holding) -> list[Claim]:
        wanted = merged(held.allocations, add or {}, remove or {})
        return [Claim(consumer, wanted, owner, held.generation)]

    _read_and_merge([consumer], decide)


def move(
    consumer: str, migration: str, owner: Owner, *, source: Allocations, destination: Allocations
) -> None:
    """Hand `source` over to a migration and claim `destination` in its place, in one write.

    Finish with `release(migration)`, or go back with `undo_move`. Safe to repeat.
    """

    def decide(server: Holding, moving: Holding) -> list[Claim]:
        if moving.allocations:
            return []
        handed_over = merged(server.allocations, {}, merged(server.allocations, {}, source))
        if not handed_over:
            raise NothingToMove(f"Consumer {consumer} holds nothing on its source.")
        mover = Owner(owner.project_id, owner.user_id, MIGRATION)
        wanted = merged(server.allocations, destination, source)
        return [
            Claim(consumer, wanted, owner, server.generation),
            Claim(migration, handed_over, mover, moving.generation),
        ]

    _read_and_merge([consumer, migration], decide)


def undo_move(consumer: str, migration: str, owner: Owner, *, destination: Allocations) -> None:
    """Give up `destination` and take the source back from the migration. Safe to repeat.

    A consumer that has been released meanwhile stays released.
    """

    def decide(server: Holding, moving: Holding) -> list[Claim]:
        if not moving.allocations:
            return []
        claims = [Claim(migration, {}, owner, moving.generation)]
        if server.allocations:
            wanted = merged(server.allocations, moving.allocations, destination)
            claims.append(Claim(consumer, wanted, owner, server.generation))
        return claims

    _read_and_merge([consumer, migration], decide)


def release(consumer: str) -> bool:
    """Free all that a consumer holds. Returns whether it held anything."""
    try:
        with transaction(CONTROL, savepoint=True):
            allocations.delete_allocations(SYSTEM, consumer)
    except NotFound:
        return False
    return True


def _read_and_merge(uuids: Sequence[str], decide: Callable[..., list[Claim]]) -> None:
    """Write what `decide` makes of the consumers' holdings, and start over on a conflict.

    Existing records are locked before they are read, so only a race to create one conflicts.
    """
    for attempts_left in reversed(range(MERGE_ATTEMPTS)):
        try:
            with transaction(CONTROL, savepoint=True):
                lock_existing(uuids)
                held = holdings_of(uuids)
                if claims := decide(*(held.get(consumer, Holding()) for consumer in uuids)):
                    allocations.set_many_allocations(SYSTEM, claims)
                return
        except GenerationConflict:
            if not attempts_left:
                raise


def _is_bare_metal(tree: Tree) -> bool:
    """As Nova and Cloudsite both make a node's provider: named by its UUID, with only a class of its own."""
    root = tree.root
    return (
        root.name == root.uuid
        and all(map(names.CUSTOM_NAME.fullmatch, root.stock))
        and len(tree.members) == 1
    )


def _ensure_names(traits: Iterable[str], resource_classes: Iterable[str]) -> None:
    for name in sorted(filter(names.CUSTOM_NAME.fullmatch, resource_classes)):
        names.ensure(names.RESOURCE_CLASS, name)
    for name in sorted(filter(names.CUSTOM_NAME.fullmatch, traits)):
        names.ensure(names.TRAIT, name)
