"""The history of moves, and one server's live migration in progress."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Q

from cloudsite.core.db import filters
from cloudsite.core.db.ordering import Ordering, SortKey
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import InvalidField, NotFound
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from compute.models import Flavor, Migration, MigrationType, Server
from compute.policies import migrations as policies
from compute.queries import hosts, servers
from compute.queries.markers import unknown_record
from compute.store.hosts import identified_by
from compute.store.migrations import IN_PROGRESS, live_in

_NEWEST_FIRST = Ordering(Migration, [SortKey("created_at", descending=True)], tie_break="uuid")


def _of_server(name: str, texts: Sequence[str]) -> Q:
    if not looks_like_uuid(texts[-1]):
        raise InvalidField(name, "It must be a UUID.")
    return Q(server_id=texts[-1])


_FILTERS: dict[str, filters.Filter] = {
    **{name: filters.equal(name) for name in ("status", "user_id", "project_id")},
    "source_compute": filters.equal("source"),
    "migration_type": filters.equal("type"),
    "host": lambda name, texts: Q(source=texts[-1]) | Q(destination=texts[-1]),
    "instance_uuid": _of_server,
    "hidden": lambda name, texts: filters.NOTHING,  # Nova hides some of its records. None here is hidden.
}


def matching(asked: filters.Parameters) -> Q:
    """A condition for `page`, by Nova's parameters."""
    return filters.matching(_FILTERS, asked)


def page(
    caller: Caller, conditions: Sequence[Q] = (), *, marker: str | None = None, limit: int | None = None
) -> list[Migration]:
    """Of every type and from every cell that answers, newest first. `marker` is a migration's UUID."""
    caller.require(policies.LIST_ALL)
    after = _position_of(marker) if marker else None

    def ask(cell: str) -> list[Migration]:
        return list(_NEWEST_FIRST.apply(Migration.objects.filter(*conditions), after)[:limit])

    return _NEWEST_FIRST.merge(scatter(hosts.cells_with_hosts(), ask).available().values())[:limit]


def count(caller: Caller, conditions: Sequence[Q] = ()) -> int:
    """In the cells that answer."""
    caller.require(policies.LIST_ALL)
    gathered = scatter(hosts.cells_with_hosts(), lambda _: Migration.objects.filter(*conditions).count())
    return sum(gathered.available().values())


def flavor_numbers(migrations: Iterable[Migration]) -> dict[str, int]:
    """The row ids of their flavors, by flavor id. A deleted flavor has none."""
    named = {flavor["flavorid"] for each in migrations for flavor in (each.old_flavor, each.new_flavor)}
    return dict(Flavor.objects.filter(flavorid__in=named).values_list("flavorid", "pk"))


def of_server(caller: Caller, server_id: str) -> list[Migration]:
    """Its live migrations in progress."""
    cell = servers.locate(caller, server_id, policies.LIST).cell
    return list(live_in(cell).filter(server_id=servers.get(caller, server_id, policies.LIST).uuid))


def show(caller: Caller, server_id: str, migration_id: str) -> Migration:
    cell = servers.locate(caller, server_id, policies.SHOW).cell
    migration = find(cell, servers.get(caller, server_id, policies.SHOW), migration_id)
    if migration.type != MigrationType.LIVE:
        raise NotFound(f"Migration {migration.pk} for server {server_id} is not live-migration.")
    if migration.status not in IN_PROGRESS:
        raise NotFound(f"Live migration {migration.pk} for server {server_id} is not in progress.")
    return migration


def find(cell: str, server: Server, migration_id: str) -> Migration:
    """By its number or its UUID. The caller has authorised."""
    theirs = Migration.objects.using(cell).filter(server_id=server.uuid)
    if migration := theirs.filter(identified_by(migration_id, "uuid")).first():
        return migration
    raise NotFound(f"Migration {migration_id[:64]} not found for instance {server.uuid}")


def _position_of(marker: str) -> Sequence[Any]:
    def ask(cell: str) -> Sequence[Any] | None:
        return Migration.objects.filter(uuid=marker).values_list(*_NEWEST_FIRST.fields).first()

    if looks_like_uuid(marker):
        found = scatter(hosts.cells_with_hosts(), ask)
        for position in filter(None, found.answers.values()):
            return position
        found.complete()  # It may be in a cell that is down.
    raise unknown_record(marker)
